// Package image_test pushes the manager's image to a real registry.
package image_test

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"k8s.io/client-go/util/cert"

	"github.com/tenderfleet/tender/test/harness"
)

func TestThePushedImageIsStaticAndHasRoots(t *testing.T) {
	dir, address := t.TempDir(), harness.StartDistribution(t, harness.DistributionOptions{})

	// Not harness.Run, whose patience a cold build would outlast.
	push := exec.Command("make", "-C", harness.Root(), "image", "PUSH=1", "VERSION=v1.2.3", "REPOSITORY="+address+"/tender",
		"IMAGE_PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dir)
	harness.WriteFile(t, dir, "config.json", []byte("{}"))
	push.Env = append(push.Environ(), "DOCKER_CONFIG="+dir) // So that the user's own logins are not read.
	if out, err := push.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	tag, err := name.NewTag(address + "/tender:v1.2.3")
	harness.Must(t, err)
	image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	harness.Must(t, err)
	config, err := image.ConfigFile()
	harness.Must(t, err)
	if config.Config.User != "65532:65532" || !slices.Equal(config.Config.Entrypoint, []string{"/tender"}) {
		t.Errorf("it runs %v as %q", config.Config.Entrypoint, config.Config.User)
	}

	files := map[string][]byte{}
	for reader := tar.NewReader(mutate.Extract(image)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		harness.Must(t, err)
		files[header.Name], err = io.ReadAll(reader)
		harness.Must(t, err)
	}
	if roots, err := cert.ParseCertsPEM(files["etc/ssl/certs/ca-certificates.crt"]); len(roots) < 50 {
		t.Errorf("it has %d CA roots: %v", len(roots), err)
	}
	binary, err := elf.NewFile(bytes.NewReader(files["tender"]))
	harness.Must(t, err)
	if slices.ContainsFunc(binary.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic loader, which the image lacks")
	}
}

func TestMakeRefusesABadName(t *testing.T) {
	for want, args := range map[string][]string{
		"Name the version":        {"release"},
		"write it as v1.2.3":      {"release", "VERSION=1.2"},
		"PUSH needs a REPOSITORY": {"image", "PUSH=1"},
		"leave out the tag":       {"image", "REPOSITORY=registry.example.com/tender:v1"},
	} {
		out := harness.Run(t, nil, "", "make", append([]string{"-C", harness.Root(), "DIST=" + t.TempDir()}, args...)...)
		if out.Code == 0 || !strings.Contains(out.Stderr, want) {
			t.Errorf("make %v: exit code %d, and no %q in:\n%s", args, out.Code, want, out.Stderr)
		}
	}
}
