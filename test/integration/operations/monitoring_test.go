package operations_test

import (
	"fmt"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

const labFirst = "stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}]"

func (f *fleet) waitMetric(want float64, name string, labels ...string) {
	f.t.Helper()
	f.eventually(func() error {
		got, err := f.Metric(name, labels...)
		if err == nil && got != want {
			err = fmt.Errorf("%s%v is %v, want %v", name, labels, got, want)
		}
		return err
	})
}

func (f *fleet) wantNoMetric(name string, labels ...string) {
	f.t.Helper()
	_, err := f.Metric(name, labels...)
	harness.Must(f.t, contains(fmt.Sprint(err), "there is no metric"))
}

func (f *fleet) events() string {
	f.t.Helper()
	return f.kubectl("", "get", "events", "--field-selector=involvedObject.kind=SyncedObject",
		"-o", `jsonpath={range .items[*]}{.type} {.reason}: {.message}{"\n"}{end}`).OK(f.t)
}

func TestMetricsAndEventsFollowARollout(t *testing.T) {
	t.Parallel()
	f := start(t)
	lab := f.join("lab", "ring=lab")
	f.join("shop")
	so := f.sync("1")
	f.waitValues("1 1")
	f.waitRollout(so, "Complete")
	f.wantNoMetric("tender_rollout_phase")
	harness.Must(t, equal(f.events(), ""))
	reaches := func(phase, reason, event string) {
		t.Helper()
		f.waitRollout(so, reason)
		f.waitMetric(1, "tender_rollout_phase", `synced_object="pos"`, `phase="`+phase+`"`, `reason="`+reason+`"`)
		f.waitMetric(1, "tender_rollout_phase")
		f.eventually(func() error { return contains(f.events(), event) })
	}

	f.Hub.WaitCondition(t, so, fleetv1.AppliedCondition, "True", "", "2 of 2")
	f.edit(so, "2", "shops")
	reaches("Progressing", "StrategyMissing", "Warning StrategyMissing: the release is held, because the RolloutStrategy shops does not exist")

	lab.Failure = "the till does not start"
	f.applyStrategy("shops", "stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: all, upTo: 100%, approval: true}]")
	reaches("Halted", "Halted", "Warning Halted: revision 2 is halted, because it failed on 1 of the 1 clusters")
	f.waitMetric(1, "tender_rollout_clusters", `stage="lab"`, `state="failed"`)
	f.waitMetric(1, "tender_rollout_clusters", `stage="all"`, `state="remaining"`)
	f.waitMetric(2, "tender_rollout_clusters")
	// The alert TenderReleaseNotRunning counts Held, so a cluster that only waits must not be in that state.
	f.waitMetric(1, "tender_delivery_releases", `state="Waiting"`)
	f.wantNoMetric("tender_delivery_releases", `state="Held"`)

	lab.Failure = ""
	f.Hub.Steer(t, so, fleetv1.ActionAbort)
	reaches("RolledBack", "RolledBack", "Warning RolledBack: revision 2 was rolled back")

	f.edit(so, "3", "shops")
	reaches("AwaitingApproval", "AwaitingApproval", "Normal AwaitingApproval: the stage all needs approval before it gets revision 3")
	f.eventually(func() error { return contains(f.events(), "Normal Progressing: revision 3 is in the stage lab") })
	f.Hub.Steer(t, so, fleetv1.ActionApprove)
	reaches("Complete", "Complete", "Normal Complete: revision 3 has passed every stage")
	f.wantNoMetric("tender_rollout_clusters")

	f.kubectl("", "patch", "tcl/lab", "--type=merge", "-p", `{"spec": {"paused": true}}`).OK(t)
	f.waitHeld("lab", "paused")
	f.edit(so, "4", "shops")
	reaches("Progressing", "Stalled", "Warning Stalled: revision 4 is in the stage lab: all of its clusters (1) are paused")
}
