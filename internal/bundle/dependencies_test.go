package bundle_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/test/build"
)

// appliedStatus is the status of a cluster that has applied what those Sources supply.
func appliedStatus(sources ...*bundle.Source) []fleetv1.ReleaseStatus {
	var statuses []fleetv1.ReleaseStatus
	builder := bundle.NewBuilder()
	for _, release := range bundle.Plan(bundle.Input{Cluster: build.Cluster("stores", "store-1"), Sources: sources}) {
		statuses = append(statuses, fleetv1.ReleaseStatus{
			Name: release.Name, SyncedObject: release.SyncedObject, State: fleetv1.ReleaseApplied, Revision: builder.Release(&release).Digest,
		})
	}
	return statuses
}

func TestAHeldUpdateHoldsTheUpdatesThatDependOnIt(t *testing.T) {
	type sources = []*bundle.Source
	edited := func(name string) build.Option { return with(build.ConfigMaps("edited", name)) }
	migrate, api, web := source("migrate"), source("api", build.DependingOn("migrate")), source("web", build.DependingOn("api"))
	newAPI, newWeb := source("api", build.DependingOn("migrate"), edited("api")), source("web", build.DependingOn("api"), edited("web"))
	pausedEdit := source("migrate", build.Paused, edited("migrate"))
	applied := appliedStatus(migrate, api, web)
	inState := func(state fleetv1.ReleaseState) []fleetv1.ReleaseStatus {
		statuses := slices.Clone(applied)
		statuses[1].State = state // That of migrate.
		return statuses
	}

	for name, test := range map[string]struct {
		sources  sources
		previous []fleetv1.ReleaseStatus
		waiting  []string
	}{
		"nothing is held":                        {sources{source("migrate", edited("migrate")), newAPI, newWeb}, applied, nil},
		"paused at what the cluster runs":        {sources{source("migrate", build.Paused), newAPI, newWeb}, applied, nil},
		"and still so once the status says Held": {sources{source("migrate", build.Paused), newAPI, newWeb}, inState(fleetv1.ReleaseHeld), nil},
		"paused before the cluster applied it":   {sources{source("migrate", build.Paused), newAPI, web}, inState(fleetv1.ReleasePending), []string{"api"}},
		"paused after it failed":                 {sources{source("migrate", build.Paused), newAPI, web}, inState(fleetv1.ReleaseFailed), []string{"api"}},
		"paused with an edit":                    {sources{pausedEdit, newAPI, newWeb}, applied, []string{"api", "web"}},
		"invalid":                                {sources{source("migrate", with("{")), newAPI, web}, applied, []string{"api"}},
		"unchanged dependents are not held":      {sources{pausedEdit, api, web}, applied, nil},
		"through an unchanged release":           {sources{pausedEdit, api, newWeb}, applied, []string{"web"}},
		"with no record of the cluster":          {sources{source("migrate", build.Paused), api, web}, nil, []string{"api", "web"}},
	} {
		t.Run(name, func(t *testing.T) {
			var waiting []string
			for _, release := range bundle.Plan(bundle.Input{Cluster: build.Cluster("stores", "store-1"), Sources: test.sources, Previous: test.previous}) {
				if release.Name == "migrate" || release.Held == "" {
					continue
				}
				waiting = append(waiting, release.Name)
				if !strings.HasPrefix(release.Held, "it waits for the release migrate, which is held: the SyncedObject is") {
					t.Errorf("%s is held: %s", release.Name, release.Held)
				}
			}
			if !slices.Equal(waiting, test.waiting) {
				t.Errorf("want %q held, got %q", test.waiting, waiting)
			}
		})
	}
}

// indexOrdering describes each Kustomization of an index that takes part in ordering, by name.
// It names the release whose digest a gate waits for.
func indexOrdering(t *testing.T, in bundle.Input) map[string]string {
	t.Helper()
	releases := bundle.Plan(in)
	packed := bundle.NewBuilder().Build(releases, credentials(), false)
	objects, _, _ := strings.Cut(unpack(t, packed.Index), "## kustomization.yaml")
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
		switch isGate := strings.HasPrefix(name, bundle.GatePrefix); {
		case object.Kind != "Kustomization":
		case isGate && object.Spec.Suspend:
			ordering[name] = "placeholder"
		case isGate:
			digest := regexp.MustCompile(`sha256:\w+`).FindString(document)
			at := slices.IndexFunc(packed.Releases, func(artifact *bundle.Artifact) bool { return artifact != nil && artifact.Digest == digest })
			ordering[name] = "digest of " + releases[at].Name
		default:
			for _, dependency := range object.Spec.DependsOn {
				ordering[name] = strings.TrimSpace(ordering[name] + " " + dependency.Name)
			}
		}
	}
	return ordering
}

func TestTheIndexHasAGateForEachDependency(t *testing.T) {
	type sources = []*bundle.Source
	migrate, api, web := source("migrate"), source("api", build.DependingOn("migrate")), source("web", build.DependingOn("api"))
	for name, test := range map[string]struct {
		sources sources
		want    map[string]string
	}{
		"none without dependsOn": {sources{migrate, source("api", build.Paused), source("web", with("{"))}, map[string]string{}},
		"a chain": {sources{migrate, api, web}, map[string]string{
			"tender.migrate": "digest of migrate", "tender.api": "digest of api",
			"tender-api": "tender.migrate tender-migrate", "tender-web": "tender.api tender-api tender.migrate tender-migrate",
		}},
		"a held dependency keeps its gate, and is not waited for by digest": {sources{source("migrate", build.Paused), api}, map[string]string{
			"tender.migrate": "placeholder", "tender-api": "tender-migrate",
		}},
		"a held dependent still needs the gate": {sources{migrate, source("api", build.DependingOn("migrate"), with("{"))}, map[string]string{
			"tender.migrate": "digest of migrate",
		}},
		"one whose dependsOn was not read may need any": {sources{migrate, source("api", build.Selecting("not a key=x"))}, map[string]string{
			"tender.migrate": "placeholder", "tender.api": "placeholder",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			in := bundle.Input{Cluster: build.Cluster("stores", "store-1"), Sources: test.sources, Previous: appliedStatus(migrate, api)}
			if diff := cmp.Diff(test.want, indexOrdering(t, in)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
