package syncedobject

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/feedback"
	"github.com/tenderfleet/tender/test/build"
)

func statusFor(t *tally) fleetv1.SyncedObjectStatus {
	so := build.SyncedObject("stores", "pos", build.ConfigMaps("1", "a"))
	return statusOf(so, bundle.Parse(so), t, true)
}

func TestTheAppliedCondition(t *testing.T) {
	// A leading "-" is a cluster that is not connected.
	for states, want := range map[string]string{
		"":                             "False NoCluster {0 0 0 0 0 0} []",
		"Applied -Pending -Failed":     "True Applied {3 1 0 2 0 0} [Offline Offline]",
		"-Applied":                     "False NoConnectedCluster {1 1 0 0 0 0} []",
		"Applied Pending":              "False Pending {2 1 1 0 0 0} []",
		"Applied Held":                 "False Held {2 1 0 0 0 1} [Held]",
		"-Pending Held Pending Failed": "False Failed {4 0 1 1 1 1} [Failed Held Offline]",
	} {
		sum := &tally{}
		for i, word := range strings.Fields(states) {
			record := &feedback.Record{Connection: fleetv1.ConnectedReason}
			state, offline := strings.CutPrefix(word, "-")
			if offline {
				record.Connection = fleetv1.DisconnectedReason
			}
			sum.count(fmt.Sprint("store-", i), record, fleetv1.ReleaseStatus{State: fleetv1.ReleaseState(state)})
		}
		status := statusFor(sum)
		var problems []fleetv1.ProblemState
		for _, problem := range status.Problems {
			problems = append(problems, problem.State)
		}
		applied := status.Conditions[1]
		if diff := cmp.Diff(want, fmt.Sprintf("%s %s %v %v", applied.Status, applied.Reason, status.Clusters, problems)); diff != "" {
			t.Errorf("%s:\n%s", states, diff)
		}
	}
}

func TestFiveThousandFailuresStaySmall(t *testing.T) {
	sum, record := &tally{}, &feedback.Record{Connection: fleetv1.ConnectedReason}
	message := feedback.Printable(strings.Repeat("x", 10<<10))
	for i := 4999; i >= 0; i-- {
		sum.count(fmt.Sprintf("store-%04d", i), record, fleetv1.ReleaseStatus{State: fleetv1.ReleaseFailed, Message: message})
	}
	status := statusFor(sum)
	text, _ := json.Marshal(status)
	if len(text) > 8<<10 || status.Clusters.Failed != 5000 || len(status.Problems) != maxProblems || status.Problems[9].Cluster != "store-0009" {
		t.Errorf("the status has %d bytes: %.2000s", len(text), text)
	}
}
