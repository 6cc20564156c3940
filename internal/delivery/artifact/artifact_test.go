package artifact_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func unpack(t *testing.T, artifact *artifact.Artifact) string {
	t.Helper()
	unzipped, err := gzip.NewReader(bytes.NewReader(artifact.Layer()))
	if err != nil {
		t.Fatal(err)
	}
	text := fmt.Sprintf("# %s\n# %s\n", artifact.Digest, artifact.Manifest())
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		content, _ := io.ReadAll(archive)
		text += fmt.Sprintf("## %s\n%s", header.Name, content)
	}
	return text
}

// The digests are in the golden file too: if they change, an upgrade makes the whole fleet pull everything again.
func TestArtifactsAreStable(t *testing.T) {
	releases := fixture.Decide(plan.Input{
		Cluster: build.Cluster("stores", "store-1"),
		Sources: []*render.Source{
			fixture.Source("base", fixture.WithManifests("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")),
			fixture.Source("pos", build.DependingOn("base")),
			fixture.Source("held", build.Paused),
		},
		Previous: []fleetv1.ReleaseStatus{{Name: "old", SyncedObject: "old", State: fleetv1.ReleaseRemoving}},
	})
	index := fixture.Index(releases, fixture.Credentials(), true)
	text := unpack(t, artifact.NewBuilder().Index(index)) + "\n" + unpack(t, artifact.WakeUp(index.Link, time.Unix(1e9, 0)))
	for _, artifact := range index.Releases {
		text += "\n" + unpack(t, artifact)
	}
	fixture.Golden(t, "artifacts.golden", text)
}

func TestEqualContentIsOneArtifact(t *testing.T) {
	builder := artifact.NewBuilder()
	artifact := func(source *render.Source, pairs ...string) *artifact.Artifact {
		release := fixture.Render(source, pairs...)
		return builder.Release(&release.Content)
	}
	byRegion := fixture.Parse(build.ConfigMaps("${cluster.labels.region}", "a"), build.Substituting)
	emea := artifact(byRegion, "region=emea")
	literal := artifact(fixture.Parse(build.ConfigMaps("emea", "a")))
	if artifact(byRegion, "region=emea", "other=x") != emea || artifact(fixture.Parse(build.ConfigMaps("emea", "a"))) != literal {
		t.Error("equal content was packed twice")
	}
	noWait := func(so *fleetv1.SyncedObject) { so.Spec.Wait = new(false) }
	if artifact(byRegion, "region=apac").Digest == emea.Digest || artifact(fixture.Parse(build.ConfigMaps("emea", "a"), noWait)).Digest == literal.Digest {
		t.Error("the digest does not cover the content and the options")
	}
}

func BenchmarkBuild(b *testing.B) {
	in := plan.Input{Sources: []*render.Source{fixture.Source("values", fixture.WithManifests(build.ConfigMaps("${cluster.name}", "values")),
		build.Substituting)}}
	for i := range 19 {
		name := fmt.Sprint("release-", i)
		in.Sources = append(in.Sources,
			fixture.Source(name, fixture.WithManifests(build.ConfigMaps(strings.Repeat("x", 500), name+"a", name+"b", name+"c", name+"d", name+"e"))))
	}
	builder := artifact.NewBuilder()
	index := fixture.Index(nil, fixture.Credentials(), false)
	index.Reporting = slices.Repeat([]flux.Reporting{{Role: flux.RoleSettled, Watched: true}}, len(in.Sources))
	var last *artifact.Artifact
	for i := 0; b.Loop(); i++ {
		in.Cluster = build.Cluster("stores", fmt.Sprint("store-", i))
		index.Decisions = fixture.Decide(in)
		index.Releases = builder.Releases(index.Decisions)
		last = builder.Index(index)
	}
	b.ReportMetric(float64(len(last.Layer())), "index-bytes")
}
