package fleet_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// writeStatus writes a SyncedObject's status as the hub would.
func (f fleet) writeStatus(name string, counts fleetv1.ClusterCounts, problems ...fleetv1.Problem) {
	f.t.Helper()
	obj := f.syncedObject(name)
	applied := counts.Applied > 0 && counts.Applied+counts.Offline == counts.Targeted
	obj.Status = fleetv1.SyncedObjectStatus{ObservedGeneration: obj.Generation, Clusters: counts, Problems: problems, Conditions: []metav1.Condition{
		condition(obj, fleetv1.ReadyCondition, true, ""), condition(obj, fleetv1.AppliedCondition, applied, "as counted"),
	}}
	harness.Must(f.t, f.Status().Update(f.t.Context(), obj))
}

func TestWaitIsNotSatisfiedByAnOlderGeneration(t *testing.T) {
	f := newFleet(t)
	f.ok(note("a", "1"), "sync pos -f - --all")
	f.writeStatus("pos", fleetv1.ClusterCounts{Targeted: 3, Applied: 3})

	sync := f.start("sync pos --priority 1 --wait")
	waitPrinted(t, sync, "waiting for the hub\n")
	f.writeStatus("pos", fleetv1.ClusterCounts{Targeted: 3, Applied: 1, Pending: 1, Offline: 1})
	waitPrinted(t, sync, "1 of 3 applied, 1 pending, 1 offline\n")
	f.writeStatus("pos", fleetv1.ClusterCounts{Targeted: 3, Applied: 2, Offline: 1})
	if code := sync.ExitCode(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, sync.Log())
	}
	mustHave(t, sync.Log(), "2 of 3 applied, 1 offline\n")
	mustLack(t, sync.Log(), "\r", "\x1b")
}

func TestWaitFailsWithTheCause(t *testing.T) {
	f := newFleet(t)
	f.ok(note("a", "1"), "sync pos -f - --all")
	f.refuses("", "sync pos --wait --timeout 1s", "not applied after 1s", "has not acted")

	f.writeStatus("pos", fleetv1.ClusterCounts{})
	f.refuses("", "sync pos --wait", "has no such Cluster")

	one := f.cluster("one", "")
	f.ok(note("a", "2"), "sync pinned -f - --all --release pos --priority 1")
	f.refuses("", "sync pos --wait", "from another, such as pinned")

	f.writeStatus("pos", fleetv1.ClusterCounts{Targeted: 1, Offline: 1})
	f.timesOut("sync pos --wait", "not applied after TIMEOUT", "1 offline: waiting for one to connect")
	f.report(one, true)
	mustHave(t, f.ok("", "sync pos --wait"), "every connected cluster", "such as pinned")

	f.writeStatus("pos", fleetv1.ClusterCounts{Targeted: 2, Applied: 1, Failed: 1},
		fleetv1.Problem{Cluster: "one", State: "Failed", Message: "no\x1b[2J\nroom"})
	f.refuses("", "sync pos --wait", "not running on 1 cluster\n  one: Failed: no\ufffd[2J room\n")

	sync := f.start("sync pos --priority 2 --wait")
	waitPrinted(t, sync, "waiting for the hub")
	f.ok("", "sync pos --priority 3")
	if code := sync.ExitCode(); code != 1 {
		t.Errorf("exit code %d", code)
	}
	mustHave(t, sync.Log(), "someone has edited it meanwhile")
}
