//go:build linux

package kubelet_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tenderfleet/tender/test/harness"
)

const (
	currentVersion = "v0.1.0"
	nextVersion    = "v0.2.0"
	// repository is never dialled: its images are imported, and pods never pull.
	repository   = "registry.example.com/tender"
	pauseImage   = "registry.example.com/pause:test"
	pauseTarball = "pause.tar"
)

// release is what `make release` and `make image` left in a folder.
type release struct{ dir, version string }

func (r release) file(name string) string { return filepath.Join(r.dir, r.version, name) }
func (r release) tarball() string         { return filepath.Join(r.dir, "tender-"+r.version+".tar") }
func (r release) image() string           { return repository + ":" + r.version }

// tenderctl runs the release's own, from a folder outside the checkout.
func (r release) tenderctl(t harness.T, n *node, args ...string) harness.Output {
	t.Helper()
	env := []string{"KUBECONFIG=" + n.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}
	return harness.Run(t, env, "", "env", append([]string{"--chdir=" + t.TempDir(), r.file("tenderctl-linux-" + runtime.GOARCH)}, args...)...)
}

// buildReleases makes two releases from a copy of the source, which it then
// deletes, so that they cannot lean on any file of it. The second has a new
// field and a changed default.
func buildReleases(t harness.T, work string) {
	source := filepath.Join(work, "source")
	copySource(t, source)
	run := func(command ...string) {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Dir = source
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, out)
		}
	}
	build := func(version string) {
		run("make", "--jobs=2", "image", "release", "VERSION="+version, "REPOSITORY="+repository, "DIST="+work, "PLATFORMS=linux/"+runtime.GOARCH)
	}
	pause := filepath.Join(work, "pause")
	run("env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-o", pause, "./test/e2e/kubelet/testdata/pause")
	run("go", "run", "./hack/image", "--name="+pauseImage, "--tarball="+filepath.Join(work, pauseTarball), "linux/"+runtime.GOARCH+"="+pause)
	build(currentVersion)

	types := filepath.Join(source, "apis", "config", "v1beta1", "types.go")
	replaceInFile(t, types, `json:"syncTimeout" default:"2m"`, `json:"syncTimeout" default:"3m"`)
	replaceInFile(t, types, "type Cache struct {\n", "type Cache struct {\n\tShards int32 `json:\"shards\" default:\"4\"`\n")
	build(nextVersion)
	harness.Must(t, os.RemoveAll(source))
}

// copySource copies what a fresh clone would hold once the checkout's changes are committed.
func copySource(t harness.T, to string) {
	files := harness.Run(t, nil, "", "git", "-C", harness.Root(), "ls-files", "-z", "--cached", "--others", "--exclude-standard").OK(t)
	for name := range strings.SplitSeq(strings.TrimSuffix(files, "\x00"), "\x00") {
		data, err := os.ReadFile(filepath.Join(harness.Root(), name))
		if os.IsNotExist(err) {
			continue
		}
		harness.Must(t, err)
		harness.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(to, name)), 0o755))
		harness.Must(t, os.WriteFile(filepath.Join(to, name), data, 0o755))
	}
}

func replaceInFile(t harness.T, path, old, replacement string) {
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	if !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s no longer holds %q, from which the test makes the next release", path, old)
	}
	harness.Must(t, os.WriteFile(path, bytes.Replace(data, []byte(old), []byte(replacement), 1), 0o600))
}
