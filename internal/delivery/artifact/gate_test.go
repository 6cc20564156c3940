package artifact_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

// indexOrdering describes each Kustomization of an index that takes part in ordering, by name.
// It names the release whose digest a gate waits for.
func indexOrdering(t *testing.T, in plan.Input) map[string]string {
	t.Helper()
	releases := fixture.Decide(in)
	packed := fixture.Index(releases, fixture.Credentials(), false)
	objects, _, _ := strings.Cut(unpack(t, artifact.NewBuilder().Index(packed)), "## kustomization.yaml")
	ordering := map[string]string{}
	for _, document := range strings.Split(objects, "---\n")[1:] {
		var object struct {
			Kind     string
			Metadata struct{ Name string }
			Spec     struct {
				Suspend   bool
				DependsOn []struct{ Name string }
			}
		}
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			t.Fatal(err)
		}
		name := object.Metadata.Name
		switch isGate := strings.HasPrefix(name, flux.GatePrefix); {
		case object.Kind != "Kustomization":
		case isGate && object.Spec.Suspend:
			ordering[name] = "placeholder"
		case isGate:
			digest := regexp.MustCompile(`sha256:\w+`).FindString(document)
			at := slices.IndexFunc(packed.Releases, func(artifact *artifact.Artifact) bool { return artifact != nil && artifact.Digest == digest })
			ordering[name] = "digest of " + releases[at].Release
		default:
			for _, dependency := range object.Spec.DependsOn {
				ordering[name] = strings.TrimSpace(ordering[name] + " " + dependency.Name)
			}
		}
	}
	return ordering
}

func TestTheIndexHasAGateForEachDependency(t *testing.T) {
	type sources = []*render.Source
	migrate, api, web := fixture.Source("migrate"), fixture.Source("api", build.DependingOn("migrate")), fixture.Source("web", build.DependingOn("api"))
	for name, test := range map[string]struct {
		sources sources
		want    map[string]string
	}{
		"none without dependsOn": {sources{migrate, fixture.Source("api", build.Paused), fixture.Source("web", fixture.WithManifests("{"))},
			map[string]string{}},
		"a chain": {sources{migrate, api, web}, map[string]string{
			"tender.migrate": "digest of migrate", "tender.api": "digest of api",
			"tender-api": "tender.migrate tender-migrate", "tender-web": "tender.api tender-api tender.migrate tender-migrate",
		}},
		"a held dependency keeps its gate, and is not waited for by digest": {sources{fixture.Source("migrate", build.Paused), api}, map[string]string{
			"tender.migrate": "placeholder", "tender-api": "tender-migrate",
		}},
		"a held dependent still needs the gate": {sources{migrate, fixture.Source("api", build.DependingOn("migrate"), fixture.WithManifests("{"))},
			map[string]string{
				"tender.migrate": "digest of migrate",
			}},
		"one whose dependsOn was not read may need any": {sources{migrate, fixture.Source("api", build.Selecting("not a key=x"))}, map[string]string{
			"tender.migrate": "placeholder", "tender.api": "placeholder",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := plan.Input{Cluster: build.Cluster("stores", "store-1"), Sources: test.sources, Previous: fixture.AppliedStatus(migrate, api)}
			in.DigestOf = artifact.NewBuilder().DigestOf
			if diff := cmp.Diff(test.want, indexOrdering(t, in)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
