package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// startSyncWait runs `tenderctl sync NAME --wait` in the background.
func (f *fleet) startSyncWait(name string, flags ...string) *harness.Process {
	f.t.Helper()
	args := append([]string{"sync", name, "--wait", "--timeout", harness.Patience.String(), "--namespace", f.Fleet}, flags...)
	return harness.Start(f.t, []string{"KUBECONFIG=" + f.Hub.Kubeconfig}, harness.Binary(f.t, "tenderctl"), args...)
}

// wantSyncOutcome lets the members poll until the command ends, and checks its exit code and its output.
func (f *fleet) wantSyncOutcome(command *harness.Process, members []*member, code int, parts ...string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		for _, m := range members {
			_ = m.Poll() // A poll fails while the manager starts.
		}
		if !command.Exited() {
			return fmt.Errorf("the command still runs:\n%s", command.Log())
		}
		return nil
	})
	ok := command.ExitCode() == code
	for _, part := range parts {
		ok = ok && strings.Contains(command.Log(), part)
	}
	if !ok {
		f.t.Errorf("want exit code %d and %q, got %d:\n%s", code, parts, command.ExitCode(), command.Log())
	}
}

// Each change is made while the manager is stopped, so the command is sure to find a status from before it.
func TestSyncWaitIgnoresAStatusFromBeforeTheClustersChanged(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	good, bad := f.join("good", "ring=canary", "id=1"), f.join("bad", "id=2")
	members := []*member{good, bad}
	bad.Failure = "no room"
	f.sync("canary", build.ConfigMaps("${cluster.values.id}", "a"), build.Release("pos", 10), build.Selecting("ring=canary"), build.Substituting)
	pinned := build.SyncedObject(f.Fleet, "pinned", build.ConfigMaps("0", "a"), build.Release("pos", 100), build.Selecting("id=2"))
	f.wantSyncOutcome(f.startSyncWait("canary"), members, 0, "1 of 1 applied")
	f.wait(bad.object, fleetv1.ConnectedCondition, yes, "")

	label := func(m *member, ring string) {
		f.Hub.MergePatch(t, m.object, fmt.Sprintf(`{"metadata":{"labels":{"ring":%q}}}`, ring))
	}
	for _, step := range []struct {
		name   string
		change func()
		code   int
		output string
	}{
		{"a cluster that fails is labelled in", func() { label(bad, "canary") }, 1, "bad: Failed: no room"},
		{"another SyncedObject takes that cluster", func() { f.Hub.MustCreate(t, pinned) }, 0, "1 of 1 applied"},
		{"the clusters change, and their number does not", func() { f.delete(pinned); label(good, "stable") }, 1, "bad: Failed: no room"},
		{"the cluster that fails is labelled out", func() { label(good, "canary"); label(bad, "stable") }, 0, "1 of 1 applied"},
		{"a value is removed", func() { f.Hub.MergePatch(t, good.object, `{"spec":{"values":null}}`) }, 1, "good: Held"},
	} {
		t.Log(step.name)
		// A manager forgets a report that it has not written when it stops, and a member, unlike Flux, reports a success only once.
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(good.object), good.object))
		if good.object.Labels["ring"] == "canary" {
			good.waitReleases("pos:Applied")
		}
		f.Stop()
		step.change()
		command := f.startSyncWait("canary")
		harness.Eventually(t, func() error {
			if !command.Exited() && !strings.Contains(command.Log(), "waiting for the hub") {
				return fmt.Errorf("the command has printed:\n%s", command.Log())
			}
			return nil
		})
		f.Start(t)
		f.wantSyncOutcome(command, members, step.code, step.output)
	}
}

func TestSyncWaitLeavesOutTheClustersOfAnotherManager(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Cache.WatchFilter = "east" })
	ours := f.join("ours", fleetv1.WatchFilterLabel+"=east")
	f.Hub.MustCreate(t, build.Cluster(f.Fleet, "theirs", fleetv1.WatchFilterLabel+"=west"), build.Cluster(f.Fleet, "nobodys"))
	f.sync("pos", build.ConfigMaps("1", "a"))
	f.wantSyncOutcome(f.startSyncWait("pos"), []*member{ours}, 0, "1 of 1 applied")
}

func TestHeldClustersCountThoughTheyAreOffline(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	for i := range 58 {
		f.Hub.MustCreate(t, build.Cluster(f.Fleet, fmt.Sprintf("store-%02d", i)))
	}
	online := f.join("online", "id=1")
	so := f.sync("pos", build.ConfigMaps("${cluster.values.id}", "a"), build.Substituting)
	online.converge("a=1")
	online.waitReleases("pos:Applied")
	f.wantSyncOutcome(f.startSyncWait("pos"), nil, 1, "not running on 58 clusters", "store-00: Held")
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.HeldReason, "held on 58 of 59 clusters")
}

func TestSyncWaitSucceedsWhereOnlyCanariesAreConnected(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	canary := f.join("canary", "ring=canary")
	f.sync("pos", build.ConfigMaps("1", "a"))
	f.sync("pos-canary", build.ConfigMaps("2", "a"), build.Release("pos", 10), build.Selecting("ring=canary"))
	canary.converge("a=2")
	f.wait(canary.object, fleetv1.ConnectedCondition, yes, fleetv1.ConnectedReason)
	f.wantSyncOutcome(f.startSyncWait("pos"), nil, 0, "every connected cluster", "pos-canary")

	f.Hub.MustCreate(t, build.Cluster(f.Fleet, "offline"))
	f.wantSyncOutcome(f.startSyncWait("pos"), nil, 0, "every connected cluster", "pos-canary", "1 offline")

	t.Log("A SyncedObject that loses everywhere by its name alone lacks a priority.")
	f.sync("pos-next", build.ConfigMaps("3", "a"), build.Release("pos", 10), build.Selecting("ring=canary"))
	f.wantSyncOutcome(f.startSyncWait("pos-next"), nil, 1, "raise --priority")
}
