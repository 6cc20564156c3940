package view

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// offeredEverywhere returns a SyncedObject whose rollout of revision 2 is complete.
func offeredEverywhere(stable int32, reason string, counts fleetv1.ClusterCounts) *fleetv1.SyncedObject {
	so := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Name: "pos"}}
	so.Status.Rollout = &fleetv1.RolloutStatus{Revision: 2, Stable: stable, Hash: revision.Hash(&so.Spec), Phase: fleetv1.RolloutComplete}
	so.Status.Conditions = []metav1.Condition{{Type: fleetv1.RolledOutCondition, Reason: reason}}
	so.Status.Clusters = counts
	return so
}

func TestACompleteRolloutIsSummedUpByItsClusters(t *testing.T) {
	type counts = fleetv1.ClusterCounts
	for _, c := range []struct {
		so                *fleetv1.SyncedObject
		ramp              *Ramp
		headline, outcome string
	}{
		{offeredEverywhere(2, "Complete", counts{Applied: 2, Offline: 1}), nil, "Complete", "Complete"},
		{offeredEverywhere(1, "Complete", counts{Pending: 3}), nil, NotAppliedYet, "Progressing"},
		{offeredEverywhere(1, "Failed", counts{Failed: 3}), nil, "Failed", "Failed"},
		{offeredEverywhere(2, "Complete", counts{Failed: 3}), nil, "Failed", "Complete"},
		{offeredEverywhere(2, "Complete", counts{Applied: 2, Failed: 1}), nil, PartlyFailed, "Complete"},
		{offeredEverywhere(2, "Complete", counts{Held: 3}), nil, "Held", "Complete"},
		{offeredEverywhere(2, "Complete", counts{Waiting: 3}), &Ramp{Waiting: 3}, RampingUp, "Complete"},
		{offeredEverywhere(2, "Complete", counts{Failed: 1, Waiting: 2}), &Ramp{Stopped: true}, RampStopped, "Complete"},
	} {
		headline, _ := HeadlineOf(c.so, c.ramp)
		outcome := Revisions{SyncedObject: c.so}.Outcome(&fleetv1.SyncedObjectRevision{Spec: fleetv1.SyncedObjectRevisionSpec{Number: 2}})
		if headline != c.headline || outcome != c.outcome {
			t.Errorf("%+v is %s with the outcome %s, want %s and %s", c.so.Status.Clusters, headline, outcome, c.headline, c.outcome)
		}
	}
}

func TestAReleasesCausesIncludeTheShopsThatAreOffline(t *testing.T) {
	silent := fleetv1.ReleaseStatus{SyncedObject: "pos", State: fleetv1.ReleasePending, WentSilentOn: 2}
	failed := fleetv1.ReleaseStatus{SyncedObject: "pos", State: fleetv1.ReleaseFailed, Message: "exceeded quota"}
	causes := ReleaseCauses(offeredEverywhere(1, "Halted", fleetv1.ClusterCounts{}), []fleetv1.Cluster{
		*shopWith("closed", "", fleetv1.DisconnectedReason, fleetv1.ReleaseStatus{SyncedObject: "pos", State: fleetv1.ReleaseApplied}),
		*shopWith("failed", "", fleetv1.DisconnectedReason, failed),
		*shopWith("north", "", fleetv1.DisconnectedReason, silent),
		*shopWith("south", "", fleetv1.DisconnectedReason, silent),
	})
	if len(causes) != 2 || !slices.Equal(causes[0].Clusters, []string{"north", "south"}) || !slices.Equal(causes[1].Clusters, []string{"failed"}) {
		t.Errorf("got %+v", causes)
	}
}
