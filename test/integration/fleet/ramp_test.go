package fleet_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/test/harness"
)

// sheetOf gives each of a runningFleet's clusters the same value.
func sheetOf(value string) string {
	return fmt.Sprintf("name,value:till\nlab,%[1]s\nnorth,%[1]s\nsouth,%[1]s\n", value)
}

// stoppedRamp reads a release's ramp, which must have stopped after one cluster.
func (f fleet) stoppedRamp(name string) view.Ramp {
	f.t.Helper()
	var report struct{ Ramp view.Ramp }
	harness.Must(f.t, json.Unmarshal([]byte(f.ok("", "rollout status -o json "+name)), &report))
	if ramp := report.Ramp; !ramp.Stopped || len(ramp.Failures) != 1 || ramp.Waiting != 2 {
		f.t.Fatalf("the ramp is %+v", ramp)
	}
	return report.Ramp
}

func TestAWrongValueIsPreviewedStoppedExplainedAndCorrected(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(sheetOf("first"), "cluster import -")
	f.strategy("shops", "{maxConcurrent: 2}")
	pos := note("pos", "till-${cluster.values.till}")
	f.ok(pos, "sync pos -f - --all --substitute --rollout-strategy shops --wait")
	f.ok(note("menu", "menu"), "sync menu -f - -l ring=shop --wait")
	f.ok(note("sign", "${cluster.labels.ring}"), "sync sign -f - --all --substitute --wait")

	const byRamp = "Release pos changes on 3 clusters by a ramp, in about 2 rounds, at most 2 at a time.\n"
	mustHave(t, f.ok("name,label:ring\nnorth,lab\n", "cluster import - --dry-run"),
		"Release menu stops selecting 1 cluster, where its objects stay: north\n", "Release sign changes on 1 cluster at once.\n")
	mustHave(t, f.ok(sheetOf(harness.Unhealthy), "cluster import - --dry-run"), byRamp)
	const file = "{apiVersion: tenderfleet.io/v1alpha1, kind: Cluster, metadata: {name: lab}, spec: {type: edge, values: {till: other}}}"
	mustHave(t, f.ok(file, "diff -f -"), "Release pos changes on 1 cluster by a ramp, in about 1 round.\n")
	edit := f.ok(pos+note("more", ""), "sync pos -f - --dry-run -o yaml")
	mustHave(t, f.ok(edit, "diff -f -"), "Release pos changes on 3 clusters in the stages of the RolloutStrategy shops, at most 2 at a time.\n")

	mustHave(t, f.ok(sheetOf(harness.Unhealthy), "cluster import -"), byRamp)
	const stopped = "the ramp of a change of values has stopped: 1 failed, 2 waiting; "
	f.refuses("", "rollout status pos --watch", stopped, "tenderctl rollout approve")
	f.refuses(pos, "sync pos -f - --wait", stopped)
	f.WaitCondition(t, f.syncedObject("pos"), fleetv1.AppliedCondition, "False", fleetv1.RampStoppedReason)
	f.shows("rollout status pos", "shops (at most 2 clusters at a time)", "Ramp: | "+stopped, "tenderctl rollout approve -n")
	failure := f.stoppedRamp("pos").Failures[0]
	f.waitOn("till-"+harness.Unhealthy, failure.Cluster)
	waiting := slices.DeleteFunc([]string{"lab", "north"}, func(name string) bool { return name == failure.Cluster })[0]
	f.shows("explain cluster/"+waiting, "It waits for pos", stopped+failure.Cluster+": "+failure.Message)
	f.shows("status cluster/"+failure.Cluster, "CHANGED INPUT", "Failed | Values\n", "a change of values: ")
	f.shows("status --summary", "pos | "+stopped)
	f.refuses("", "status --summary --exit-code")
	if value, err := f.manager.Metric("tender_ramp_stopped", `release="pos"`); value != 1 {
		t.Errorf("the metric is %v: %v", value, err)
	}

	f.ok(sheetOf("second"), "cluster import -")
	f.ok("", "rollout status pos --watch")
	for name, cluster := range f.clusters {
		if !cluster.Has("till-second") {
			t.Errorf("the watch ended before %s had the correction", name)
		}
	}
}

func TestTheStatusOfAGeneratedReleaseShowsItsRamp(t *testing.T) {
	f := newFleet(t)
	clusters := []*fleetv1.Cluster{f.cluster("a", ""), f.cluster("b", ""), f.cluster("c", "")}
	report := func(first, others fleetv1.ReleaseStatus) {
		for _, cluster := range clusters {
			first.Name, first.SyncedObject = fleetv1.FluentBitRelease, fleetv1.SyncedObjectName(cluster.Name, fleetv1.FluentBitRelease)
			if first.State != fleetv1.ReleaseApplied {
				first.ChangedInput = fleetv1.ChangedSettings
			}
			f.report(cluster, true, first)
			first = others
		}
	}
	waitsFor := func(reason fleetv1.ReleaseReason) fleetv1.ReleaseStatus {
		return fleetv1.ReleaseStatus{State: fleetv1.ReleaseWaiting, Reason: reason, Message: "waiting"}
	}
	report(fleetv1.ReleaseStatus{State: fleetv1.ReleasePending}, waitsFor(fleetv1.ReleaseAwaitingTurn))
	f.shows("rollout status fluent-bit", "a change of settings ramps up: 1 trying, 2 waiting", "The ramp goes on by itself.")
	f.refuses("", "rollout status fluent-bat", `there is no SyncedObject "fluent-bat"`)
	watch := f.start("rollout status fluent-bit --watch")
	waitPrinted(t, watch, "ramps up")

	report(fleetv1.ReleaseStatus{State: fleetv1.ReleaseFailed, StopsRamp: true, Message: "no such\x1b host"}, waitsFor(fleetv1.ReleaseRampStopped))
	exits(t, watch, 1, "release fluent-bit: the ramp of a change of settings has stopped: 1 failed, 2 waiting; a: no such")
	if ramp := f.stoppedRamp("fluent-bit"); strings.Contains(watch.Log()+ramp.Message+ramp.Failures[0].Message, "\x1b") {
		t.Error("a cluster's message can steer the terminal")
	}

	t.Log("The ramp stays stopped when the cluster that failed is deleted.")
	harness.Must(t, f.Delete(t.Context(), clusters[0]))
	f.shows("status --summary", "a change of settings does not reach 2 clusters")

	for _, cluster := range clusters[1:] {
		f.report(cluster, false, fleetv1.ReleaseStatus{Name: "logs", State: fleetv1.ReleasePending, ChangedInput: fleetv1.ChangedValues})
	}
	f.shows("rollout status logs", "a change of values has yet to reach 2 clusters: each is offline, and gets it when it returns")

	t.Log("No manager keeps these statuses up to date, so they are no evidence that a change has arrived.")
	clusters = clusters[1:]
	report(fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied}, fleetv1.ReleaseStatus{State: fleetv1.ReleaseApplied})
	f.timesOut("rollout status fluent-bit --watch", "none is under way", "2 of 2 applied", "the status is stale")
}

func TestARevisionThatFailsEverywhereNeedsAPerson(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	f.refuses(note("pos", harness.Unhealthy), "sync pos -f - --wait", "it is not running on 3 clusters")
	f.shows("rollout status pos", "2 (not stable until a cluster has applied it; the stable one is 1)", "Failed: revision 2 fails",
		"lab | Failed | health check failed", "tenderctl rollout undo -n")
	f.shows("status --summary", "pos | 2 | Failed")
}

func TestAGeneratedReleaseIsNotCalledSettledJustAfterAnEditOfItsSettings(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("logs", "one"), "sync logs -f - --all --release fluent-bit --wait")
	f.shows("rollout status fluent-bit", "none is under way")
	f.manager.Edit(t, func(c *harness.Config) {
		c.Controllers.Cluster.FluentBit.ClusterSelector.MatchLabels = map[string]string{"logs": "all"}
	})
	f.shows("rollout status fluent-bit", "a recent edit of the configuration may yet start one")
}

func TestARampIsFollowedAfterARollback(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(sheetOf("first"), "cluster import -")
	f.ok(note("pos", "till-${cluster.values.till}"), "sync pos -f - --all --substitute --wait")
	f.strategy("shops", "{maxConcurrent: 2, stages: [{name: all, upTo: 100%, approval: true}]}")
	f.ok("", "sync pos --rollout-strategy shops")
	f.shows("rollout status pos", "Strategy: | shops (at most 2 clusters at a time), from the next change on")
	f.ok(note("pos", "two"), "sync pos -f -")
	f.ok("", "rollout abort pos")
	f.shows("rollout status pos", "Clusters: | 3 of 3 on revision 1\n", "Strategy: | shops (at most 2 clusters at a time)\n")
	f.shows("status syncedobject/pos", "Clusters: | 3 of 3 on revision 1\n")

	f.ok(sheetOf(harness.Unhealthy), "cluster import -")
	f.shows("rollout status pos", "has stopped: 1 failed, 2 waiting")
	f.refuses("", "rollout status pos --watch", "revision 2 was rolled back", "the ramp of a change of values has stopped")
}

func TestAFailureWithinMaxFailedIsNoStopWhileClustersAwaitTheirWindow(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(sheetOf("first"), "cluster import -")
	f.ok(note("pos", "till-${cluster.values.till}"), "sync pos -f - --all --substitute --wait")
	const shopsAreFrozen = `freezes: [{from: "2000-01-01", until: "2999-12-31", clusterSelector: {matchLabels: {ring: shop}}}]`
	f.strategy("shops", "{maxFailed: 1, "+shopsAreFrozen+"}")
	f.ok("", "sync pos --rollout-strategy shops --wait")

	f.ok(sheetOf(harness.Unhealthy), "cluster import -")
	f.shows("rollout status pos", "a change of values has yet to reach 2 clusters", "within maxFailed", "lab: health check failed")
	f.refuses("", "rollout approve pos", "there is nothing to approve")

	t.Log("Past maxFailed, the same failure is a stop.")
	f.strategy("shops", "{maxFailed: 0, "+shopsAreFrozen+"}")
	f.shows("rollout status pos", "the ramp of a change of values has stopped: 1 failed, 2 waiting")
}
