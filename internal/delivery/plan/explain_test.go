package plan_test

import (
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestExplainSaysWhyEachSyncedObjectSelectsTheClusterOrNot(t *testing.T) {
	naming := func(cluster string) build.Option {
		return func(so *fleetv1.SyncedObject) { so.Spec.AllClusters, so.Spec.ClusterName = false, cluster }
	}
	tests := []struct {
		source            *render.Source
		selects, supplies bool
		reason            string
	}{
		{fixture.Source("a"), true, true, "spec.allClusters is true"},
		{fixture.Source("b", naming("store-1")), true, true, "names this Cluster"},
		{fixture.Source("c", naming("store-2")), false, false, "names another Cluster, store-2"},
		{fixture.Source("d", build.Selecting("ring=stable")), true, true, "match the selector ring=stable"},
		{fixture.Source("e", build.Selecting("ring=canary")), false, false, "requires ring=canary, but the Cluster has the label ring=stable"},
		{fixture.Source("f", build.Selecting("ring=stable", "region=emea")), false, false, "requires region=emea, but the Cluster has no label region"},
		{fixture.Source("g", build.Selecting("not a key=x")), false, false, "its selector is invalid"},
		{fixture.Source("h", build.Release("a", 0)), true, false, "a supplies the release instead, because it has the same priority"},
		{fixture.Source("i", build.Release("a", -1)), true, false, "its priority 0 is higher than -1"},
		{fixture.Source("j", build.Deleted), true, false, "is being deleted"},
		{fixture.Source("k", build.Selecting("ring=canary"), build.Paused), false, true, "holds the release on this cluster"},
	}
	in := plan.Input{
		Cluster:  build.Cluster("stores", "store-1", "ring=stable"),
		Previous: []fleetv1.ReleaseStatus{{Name: "k", SyncedObject: "k", State: fleetv1.ReleaseApplied}},
	}
	for _, test := range tests {
		in.Sources = append([]*render.Source{test.source}, in.Sources...)
	}
	selections := plan.Explain(in)
	if len(selections) != len(tests) {
		t.Fatalf("got %+v", selections)
	}
	for i, want := range tests {
		got := selections[i]
		if got.SyncedObject != want.source.Name || got.Selects != want.selects || got.Supplies != want.supplies || !strings.Contains(got.Reason, want.reason) {
			t.Errorf("%s: got %+v, want selects %t, supplies %t and %q", want.source.Name, got, want.selects, want.supplies, want.reason)
		}
	}
}
