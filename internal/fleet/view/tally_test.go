package view_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// tallyOf counts a cluster for each word, which is a release's state. A leading "-" means offline, and a trailing "!" means held.
func tallyOf(states string) *view.Tally {
	tally := &view.Tally{}
	for i, word := range strings.Fields(states) {
		word, offline := strings.CutPrefix(word, "-")
		word, held := strings.CutSuffix(word, "!")
		release := fleetv1.ReleaseStatus{State: fleetv1.ReleaseState(word)}
		if held {
			release.Held = "paused"
		}
		tally.Add(fmt.Sprint("store-", i), view.Delivery{Offline: offline}, release)
	}
	return tally
}

func TestTheAppliedCondition(t *testing.T) {
	for states, want := range map[string]string{
		"":                             "False NoCluster {0 0 0 0 0 0 0} []",
		"Applied -Pending -Failed":     "True Applied {3 1 0 2 0 0 0} [Offline Offline]",
		"-Applied":                     "False NoConnectedCluster {1 1 0 0 0 0 0} []",
		"Applied Pending":              "False Pending {2 1 1 0 0 0 0} []",
		"Applied Held":                 "False Held {2 1 0 0 0 1 0} [Held]",
		"Applied Waiting":              "False Waiting {2 1 0 0 0 0 1} []",
		"Applied -Waiting":             "True Applied {2 1 0 0 0 0 1} []",
		"Applied -Held -Held":          "False Held {3 1 0 0 0 2 0} [Held Held]",
		"Applied -Failed!":             "False Held {2 1 0 0 0 1 0} [Held]",
		"Applied Failed!":              "False Failed {2 1 0 0 1 0 0} [Failed]",
		"Held Failed!":                 "False Held {2 0 0 0 1 1 0} [Failed Held]",
		"-Pending Held Pending Failed": "False Failed {4 0 1 1 1 1 0} [Failed Held Offline]",
	} {
		tally := tallyOf(states)
		var problems []fleetv1.ProblemState
		for _, problem := range tally.Problems {
			problems = append(problems, problem.State)
		}
		applied := tally.Conditions(view.Obstacle{})[1]
		if diff := cmp.Diff(want, fmt.Sprintf("%s %s %v %v", applied.Status, applied.Reason, tally.Counts, problems)); diff != "" {
			t.Errorf("%s:\n%s", states, diff)
		}
	}
}

func TestAPauseDoesNotHideAFailure(t *testing.T) {
	applied := tallyOf("Held Failed!").Conditions(view.Obstacle{Reason: fleetv1.SyncPausedReason, Message: "paused"})[1]
	if applied.Reason != fleetv1.SyncPausedReason || !strings.HasPrefix(applied.Message, "paused; it has failed on 1 of 2 clusters; store-1") {
		t.Errorf("got %+v", applied)
	}
}

func TestFiveThousandFailuresStaySmall(t *testing.T) {
	tally := &view.Tally{}
	failed := fleetv1.ReleaseStatus{State: fleetv1.ReleaseFailed, Message: strings.Repeat("x", 512)}
	for i := 4999; i >= 0; i-- {
		tally.Add(fmt.Sprintf("store-%04d", i), view.Delivery{}, failed)
	}
	status := fleetv1.SyncedObjectStatus{Clusters: tally.Counts, Problems: tally.Problems, Conditions: tally.Conditions(view.Obstacle{})}
	text, _ := json.Marshal(status)
	if len(text) > 8<<10 || status.Clusters.Failed != 5000 || len(status.Problems) != 10 || status.Problems[9].Cluster != "store-0009" {
		t.Errorf("the status has %d bytes: %.2000s", len(text), text)
	}
}
