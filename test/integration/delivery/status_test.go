package delivery_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestStatusSaysWhereItIsNotRunningAndWhy(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	good, bad, short := f.join("good", "id=1"), f.join("bad", "id=2"), f.join("short")
	f.join("unjoined", "id=3")
	so := f.sync("pos", build.ConfigMaps("${cluster.values.id}", "a"), build.Substituting)
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.NoConnectedClusterReason)

	bad.Failure = "\x1b[2Jno matches\nfor kind " + strings.Repeat("x", 10<<10)
	good.converge("a=1")
	bad.converge("")
	short.converge("")
	f.wait(bad.object, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "pos: [2Jno matches for kind")
	f.wait(short.object, fleetv1.AppliedCondition, no, fleetv1.HeldReason, "no id in spec.values")
	f.wait(good.object, fleetv1.AppliedCondition, yes, fleetv1.AppliedReason)
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "failed on 1 of 4 clusters; bad: [2Jno matches")

	var problems []string
	for _, problem := range so.Status.Problems {
		problems = append(problems, fmt.Sprintf("%s %s %.22s", problem.Cluster, problem.State, problem.Message))
	}
	if diff := cmp.Diff([]string{"bad Failed [2Jno matches for kind", "short Held the Cluster has no id ", "unjoined Offline the cluster has not jo"},
		problems); diff != "" {
		t.Error(diff)
	}
	if want := (fleetv1.ClusterCounts{Targeted: 4, Applied: 1, Offline: 1, Failed: 1, Held: 1}); so.Status.Clusters != want {
		t.Errorf("got %+v", so.Status.Clusters)
	}
	if status, _ := json.Marshal(bad.object.Status); len(status) > 3<<10 {
		t.Errorf("a long message made a status of %d bytes", len(status))
	}
	for state, want := range map[string]float64{"Applied": 1, "Failed": 1, "Held": 1, "Pending": 1} {
		if got, err := f.Metric("tender_delivery_releases", `release="pos"`, `state="`+state+`"`); got != want {
			t.Errorf("the metric has %v %s: %v", got, state, err)
		}
	}

	unjoined := func() error {
		_, err := f.Metric("tender_delivery_clusters", `cluster="unjoined"`, `connection="NeverConnected"`)
		return err
	}
	if unjoined() == nil {
		t.Error("a metric names a cluster by default")
	}
	f.Edit(t, func(c *harness.Config) { c.Metrics.PerCluster = true })
	harness.Eventually(t, unjoined)
}

func TestAppliedIsNeverAboutAnOlderGeneration(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m, so := f.join("store"), f.sync("pos", build.ConfigMaps("0", "a"))
	m.converge("a=0")
	wait := func(timeout string) harness.Output {
		return f.Hub.Kubectl(t, "", "wait", "-n", f.Fleet, "syncedobject/pos", "--for=condition=Applied", "--timeout="+timeout)
	}
	wait("2m").OK(t)

	old := m.Releases["pos"].Applied
	for i := 1; i <= 100; i++ {
		f.edit(so, build.ConfigMaps(fmt.Sprint(i), "a"))
	}
	if output := wait("0"); output.Code == 0 {
		t.Fatal("kubectl wait is satisfied straight after an edit")
	}
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyPendingReason)
	_, err := m.Post(m.EventsURL(), simulated.Succeeded("pos", old))
	harness.Must(t, err)
	if output := wait("2s"); output.Code == 0 {
		t.Fatal("kubectl wait is satisfied by a report on the old revision")
	}
	m.converge("a=100")
	wait("2m").OK(t)
}

func TestConnectedFollowsThePolls(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Delivery.PollInterval.Duration = time.Second })
	m := f.join("store")
	f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.NeverConnectedReason, "tenderctl cluster join store")
	m.converge("")
	f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.DisconnectedReason, "silent since 2")

	before := m.Index
	f.Edit(t, func(c *harness.Config) { c.Delivery.PollInterval.Duration = time.Hour })
	harness.Eventually(t, func() error {
		if err := m.Poll(); err != nil || m.Index != before {
			return err
		}
		return errors.New("the index does not carry the new interval")
	})
	f.wait(m.object, fleetv1.ConnectedCondition, yes, fleetv1.ConnectedReason)
}

func TestAFleetAtRestCostsNoWriteEvenOverARestart(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	good, bad := f.join("good", "ring=a"), f.join("bad")
	pos := f.sync("pos", build.ConfigMaps("1", "a"), build.Removing)
	held := f.sync("held", "{", build.Selecting("ring=a"))
	bad.Failure = "failed after 30.1s"
	good.converge("a=1")
	good.waitReleases("held:Held pos:Applied")
	bad.converge("")
	bad.waitReleases("pos:Failed")
	f.wait(pos, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason)
	f.wait(held, fleetv1.ReadyCondition, no, fleetv1.InvalidReason, "document 1, line 1")

	writes := func() (all []harness.Write) {
		for _, write := range f.Hub.Writes(t, f.Namespace) {
			if write.ObjectRef.Name != "tender-config-status" {
				all = append(all, write)
			}
		}
		return all
	}

	harness.Eventually(t, func() error { // The Events of those transitions trail behind.
		events := f.Hub.Kubectl(t, "", "get", "events", "-n", f.Fleet).OK(t)
		if !strings.Contains(events, "Invalid") || !strings.Contains(events, "Failed") {
			return fmt.Errorf("the Events are:\n%s", events)
		}
		return nil
	})
	f.waitCountsAndRows("pos", fleetv1.ClusterCounts{Targeted: 2, Applied: 1, Failed: 1})
	f.waitCountsAndRows("held", fleetv1.ClusterCounts{Targeted: 1, Held: 1})
	good.waitStored(isUsed)
	bad.waitStored(isUsed)
	f.AwaitNoWrites(t, 2*time.Second)
	f.Stop()
	settled := len(writes())
	f.Start(t)
	bad.Failure = "failed after 30.25s"
	good.converge("a=1")
	bad.converge("")
	harness.Consistently(t, 4*time.Second, func() error {
		if more := writes()[settled:]; len(more) > 0 {
			return fmt.Errorf("it wrote %+v", more)
		}
		return errors.Join(good.Poll(), good.Repeat(), bad.Poll())
	})
}
