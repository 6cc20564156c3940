package bundle_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/test/build"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s: %v\n%s", path, err, diff)
	}
}

func unpack(t *testing.T, artifact *bundle.Artifact) string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(artifact.Layer))
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("# %s\n# %s\n", artifact.Digest, artifact.Manifest)
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		text += fmt.Sprintf("## %s\n%s", header.Name, content)
	}
	return text
}

func credentials() bundle.Credentials {
	return bundle.Credentials{
		Username: "stores/store-1", Password: "2.token", Generation: 2, URL: "https://hub.example.com", CA: []byte("the hub's CA\n"), PollInterval: time.Minute,
	}
}

// The digests are in the golden file too: if they change, an upgrade makes the whole fleet pull everything again.
func TestArtifactsAreStable(t *testing.T) {
	releases := bundle.Plan(bundle.Input{
		Cluster: build.Cluster("stores", "store-1"),
		Sources: []*bundle.Source{
			source("base", with("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")),
			source("pos", build.DependingOn("base")),
			source("held", build.Paused),
		},
		Previous: []fleetv1.ReleaseStatus{{Name: "old", SyncedObject: "old", State: fleetv1.ReleaseRemoving}},
	})
	packed := bundle.NewBuilder().Build(releases, credentials(), true)
	text := unpack(t, packed.Index)
	for _, artifact := range packed.Releases {
		text += "\n" + unpack(t, artifact)
	}
	golden(t, "artifacts.golden", text)
}

func TestJoin(t *testing.T) {
	c := credentials()
	golden(t, "join.golden", string(c.Join(nil)))

	c.Registry, c.RegistryCA = "http://registry.example.com/fleet", []byte("the registry's CA\n")
	golden(t, "join-registry.golden", string(c.Join([]byte(`{"auths":{"registry.example.com":{}}}`))))

	read, err := bundle.ReadCredentials(&corev1.Secret{Data: c.Data()})
	if diff := cmp.Diff(c, read); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestEqualContentIsOneArtifact(t *testing.T) {
	builder := bundle.NewBuilder()
	artifact := func(source *bundle.Source, pairs ...string) *bundle.Artifact {
		release := render(source, pairs...)
		return builder.Release(&release)
	}
	byRegion := parse(build.ConfigMaps("${cluster.labels.region}", "a"), build.Substituting)
	emea := artifact(byRegion, "region=emea")
	if artifact(byRegion, "region=emea", "other=x") != emea || artifact(parse(build.ConfigMaps("emea", "a"))) != emea {
		t.Error("equal content was packed twice")
	}
	noWait := func(so *fleetv1.SyncedObject) { so.Spec.Wait = new(false) }
	if artifact(byRegion, "region=apac").Digest == emea.Digest || artifact(parse(build.ConfigMaps("emea", "a"), noWait)).Digest == emea.Digest {
		t.Error("the digest does not cover the content and the options")
	}
}

func BenchmarkBuild(b *testing.B) {
	in := bundle.Input{Sources: []*bundle.Source{source("values", with(build.ConfigMaps("${cluster.name}", "values")), build.Substituting)}}
	for i := range 19 {
		name := fmt.Sprint("release-", i)
		in.Sources = append(in.Sources, source(name, with(build.ConfigMaps(strings.Repeat("x", 500), name+"a", name+"b", name+"c", name+"d", name+"e"))))
	}
	builder := bundle.NewBuilder()
	var last bundle.Bundle
	for i := 0; b.Loop(); i++ {
		in.Cluster = build.Cluster("stores", fmt.Sprint("store-", i))
		last = builder.Build(bundle.Plan(in), credentials(), false)
	}
	b.ReportMetric(float64(len(last.Index.Layer)), "index-bytes")
}
