package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func summary(release plan.Goal) string {
	text := release.Release + " from " + release.SyncedObject
	if release.Empty {
		text += " removing"
	}
	for _, object := range release.Objects {
		if object.Keep {
			text += " keeps " + object.Name
		}
	}
	if release.Hold.Holds() {
		text += " held: " + release.Hold.Message
	}
	return text
}

func TestPlan(t *testing.T) {
	type sources = []*render.Source
	had := func(syncedObject string, state fleetv1.ReleaseState) []fleetv1.ReleaseStatus {
		return []fleetv1.ReleaseStatus{{Name: "pos", SyncedObject: syncedObject, State: state}}
	}
	applied, removing := had("pos", fleetv1.ReleaseApplied), had("pos", fleetv1.ReleaseRemoving)
	canary, elsewhere, broken := build.Release("pos", 10), build.Selecting("ring=other"), fixture.WithManifests("{")
	const bareNamespace, fullNamespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}, spec: {}}",
		"{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {a: b}}}"

	for name, test := range map[string]struct {
		sources  sources
		previous []fleetv1.ReleaseStatus
		paused   bool
		// want has a summary of each release, or its start if it ends in "...".
		want []string
	}{
		"the highest priority wins": {sources: sources{fixture.Source("pos"), fixture.Source("z", canary)}, want: []string{"pos from z"}},
		"then the first by name":    {sources: sources{fixture.Source("z", canary), fixture.Source("b", canary)}, want: []string{"pos from b"}},
		"a canary for others":       {sources: sources{fixture.Source("pos"), fixture.Source("z", canary, elsewhere)}, want: []string{"pos from pos"}},
		"a deleted canary is taken over": {sources: sources{fixture.Source("pos"), fixture.Source("z", canary, build.Removing, build.Deleted)},
			previous: had("z", fleetv1.ReleaseApplied), want: []string{"pos from pos"}},
		"an invalid canary holds": {sources: sources{fixture.Source("pos"), fixture.Source("z", canary, broken)},
			want: []string{"pos from z held: the SyncedObject is invalid: spec.manifests..."}},
		"an invalid edit deselects nobody": {sources: sources{fixture.Source("pos"), fixture.Source("z", canary, broken, elsewhere, build.Removing)},
			previous: had("z", fleetv1.ReleaseApplied),
			want:     []string{"pos from z held: the SyncedObject is invalid..."}},
		"a paused edit deselects nobody": {sources: sources{fixture.Source("pos", build.Paused, elsewhere, build.Removing)}, previous: applied,
			want: []string{"pos from pos held: the SyncedObject is paused..."}},
		"an unreadable selector holds a cluster with no record": {sources: sources{fixture.Source("pos"),
			fixture.Source("z", canary, build.Selecting("not a key=x"))},
			want: []string{"pos from z held: the SyncedObject is invalid: spec.clusterSelector..."}},
		"and not one that is known to be on stable": {sources: sources{fixture.Source("pos"),
			fixture.Source("z", canary, build.Selecting("not a key=x"))}, previous: applied, want: []string{"pos from pos"}},

		"lost":                    {previous: applied},
		"deselected under Orphan": {sources: sources{fixture.Source("pos", elsewhere)}, previous: applied},
		"deleted under Orphan":    {sources: sources{fixture.Source("pos", build.Deleted)}, previous: applied},
		"deselected under Delete": {sources: sources{fixture.Source("pos", elsewhere, build.Removing)}, previous: applied,
			want: []string{"pos from pos removing"}},
		"never selected under Delete":   {sources: sources{fixture.Source("pos", elsewhere, build.Removing, build.Deleted)}},
		"deleted, with the record lost": {sources: sources{fixture.Source("pos", build.Removing, build.Deleted)}, want: []string{"pos from pos removing"}},
		"a removal outlives its object": {previous: removing, want: []string{"pos from pos removing"}},
		"a removal is taken back":       {sources: sources{fixture.Source("pos", elsewhere)}, previous: removing},
		"a removal is overtaken":        {sources: sources{fixture.Source("pos")}, previous: removing, want: []string{"pos from pos"}},
		"a paused Cluster holds all": {sources: sources{fixture.Source("a")}, previous: applied, paused: true,
			want: []string{"a from a held: the Cluster is paused...", "pos from pos held: the Cluster is paused..."}},
		"a paused Cluster holds removal": {previous: removing, paused: true, want: []string{"pos from pos removing held: the Cluster is paused..."}},

		"a dependency": {sources: sources{fixture.Source("a", build.DependingOn("b")), fixture.Source("b")}, want: []string{"a from a", "b from b"}},
		"a dependency elsewhere": {sources: sources{fixture.Source("a", build.DependingOn("b")), fixture.Source("b", elsewhere)},
			want: []string{"a from a held: it depends on the release b, which this cluster does not get..."}},
		"a cycle": {sources: sources{fixture.Source("a", build.DependingOn("b")), fixture.Source("b", build.DependingOn("a")),
			fixture.Source("c", build.DependingOn("a"))},
			want: []string{"a from a held: dependsOn has a cycle, a -> b -> a...", "b from b held: dependsOn has a cycle, b -> a -> b...",
				"c from c held: it waits for the release a, which is held: dependsOn has a cycle..."}},

		"an equal object is shared": {sources: sources{fixture.Source("a", fixture.WithManifests(build.ConfigMaps("1", "m", "a"))),
			fixture.Source("b", fixture.WithManifests(build.ConfigMaps("1", "m")))},
			want: []string{"a from a keeps m", "b from b keeps m"}},
		"a different one holds both": {sources: sources{fixture.Source("a", fixture.WithManifests(build.ConfigMaps("1", "m"))),
			fixture.Source("b", fixture.WithManifests(build.ConfigMaps("2", "m"))), fixture.Source("c")},
			want: []string{"a from a keeps m held: the release b has a different ConfigMap default/m...",
				"b from b keeps m held: the release a has...", "c from c"}},
		"a bare Namespace never conflicts": {sources: sources{fixture.Source("a", fixture.WithManifests(bareNamespace)),
			fixture.Source("b", fixture.WithManifests(fullNamespace))}, want: []string{"a from a keeps shop", "b from b keeps shop"}},
		"what holds data is kept unless it says otherwise": {sources: sources{fixture.Source("a", fixture.WithManifests(`
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim}}
---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: scratch, annotations: {tenderfleet.io/prune: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system, annotations: {tenderfleet.io/prune: "true"}}}`))},
			want: []string{"a from a keeps claim keeps crd keeps flux-system"}},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := build.Cluster("stores", "store-1", "ring=canary")
			cluster.Spec.Paused = test.paused
			for range 2 { // The order of the Sources must not matter.
				var got []string
				for _, release := range plan.Goals(plan.Input{Cluster: cluster, Sources: test.sources, Previous: test.previous}) {
					got = append(got, summary(release))
				}
				if !slices.EqualFunc(got, test.want, func(got, want string) bool {
					start, open := strings.CutSuffix(want, "...")
					return got == want || open && strings.HasPrefix(got, start)
				}) {
					t.Fatalf("got %q, want %q", got, test.want)
				}
				slices.Reverse(test.sources)
			}
		})
	}
}

func TestSharingOnOneClusterLeavesTheSourceAlone(t *testing.T) {
	a, b := fixture.Source("a", fixture.WithManifests(build.ConfigMaps("1", "m"))), fixture.Source("b", fixture.WithManifests(build.ConfigMaps("1", "m")))
	plan.Goals(plan.Input{Cluster: build.Cluster("stores", "both"), Sources: []*render.Source{a, b}})
	if got := summary(fixture.Render(a)); got != "a from a" {
		t.Error(got)
	}
}

func TestOnlyNewcomersAreOverTheLimitOfReleases(t *testing.T) {
	in := plan.Input{Cluster: build.Cluster("stores", "store-1"), Sources: []*render.Source{fixture.Source("a-newcomer")}}
	for i := range plan.MaxReleases {
		name := fmt.Sprint("r", i)
		in.Sources, in.Previous = append(in.Sources, fixture.Source(name)), append(in.Previous, fleetv1.ReleaseStatus{Name: name, SyncedObject: name})
	}
	over := slices.DeleteFunc(plan.Goals(in), func(r plan.Goal) bool { return !r.Hold.Holds() })
	if len(over) != 1 || over[0].Release != "a-newcomer" || over[0].Hold.Reason != fleetv1.ReleaseOverLimit ||
		!strings.Contains(over[0].Hold.Message, "limit of 100 releases") {
		t.Errorf("got %+v", over)
	}
}

func TestAmongThousandsOfObjectsOnlyTheSharedAreKept(t *testing.T) {
	in := plan.Input{Cluster: build.Cluster("stores", "store")}
	for _, release := range []string{"a", "b"} {
		names := []string{"shared"}
		for i := range manifest.MaxObjects - 1 {
			names = append(names, fmt.Sprint(release, i))
		}
		in.Sources = append(in.Sources, fixture.Source(release, fixture.WithManifests(build.ConfigMaps("1", names...))))
	}
	var kept []string
	for _, release := range plan.Goals(in) {
		for _, object := range release.Objects {
			if object.Keep {
				kept = append(kept, release.Release+"/"+object.Name)
			}
		}
	}
	if got := strings.Join(kept, " "); got != "a/shared b/shared" {
		t.Errorf("kept %s", got)
	}
}
