package delivery_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/registry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// waitCountsAndRows waits until a SyncedObject's status has these counts, and `tenderctl status` has a row for each cluster counted.
func (f *fleet) waitCountsAndRows(name string, want fleetv1.ClusterCounts) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		var report struct {
			Counts   fleetv1.ClusterCounts
			Clusters []struct{ State string }
		}
		text := f.Hub.Tenderctl(f.t, "", "status", "-n", f.Fleet, "syncedobject/"+name, "-o", "json").OK(f.t)
		harness.Must(f.t, json.Unmarshal([]byte(text), &report))
		states := map[string]int32{}
		for _, row := range report.Clusters {
			states[row.State]++
		}
		rows := fleetv1.ClusterCounts{
			Targeted: int32(len(report.Clusters)),
			Applied:  states["Applied"], Pending: states["Pending"], Offline: states["Offline"], Failed: states["Failed"], Held: states["Held"],
		}
		if diff := cmp.Diff(want, report.Counts) + cmp.Diff(want, rows); diff != "" {
			return fmt.Errorf("%s\n%s", diff, text)
		}
		return nil
	})
}

// restartAndReconcile restarts the manager, and waits until that many SyncedObjects are reconciled. A status write is
// followed by one more reconcile, which could hide a missing watch. After a restart, no such reconcile is left in the queue.
func (f *fleet) restartAndReconcile(syncedObjects float64) {
	f.t.Helper()
	f.Stop()
	f.Start(f.t)
	harness.Eventually(f.t, func() error {
		count, err := f.Metric("controller_runtime_reconcile_total", `controller="syncedObject"`, `result="success"`)
		if err == nil && count < syncedObjects {
			err = fmt.Errorf("only %v SyncedObjects are reconciled", count)
		}
		return err
	})
}

func TestAClusterThatCannotApplyItsIndexIsFailedInEveryView(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m, so := f.join("store"), f.sync("pos", build.ConfigMaps("1", "a"))
	m.waitReleases("pos:Pending")
	index, err := m.Head()
	harness.Must(t, err)
	_, err = m.Post(m.EventsURL(), simulated.Failed("", index, "forbidden"))
	harness.Must(t, err)
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "cannot apply its index")
	f.wait(m.object, fleetv1.AppliedCondition, no, fleetv1.IndexFailedReason)

	if out := f.Hub.Tenderctl(t, "", "status", "-n", f.Fleet, "clusters", "--state", "failed").OK(t); !strings.Contains(out, "cannot apply its index") {
		t.Fatalf("--state failed finds:\n%s", out)
	}
	f.waitCountsAndRows("pos", fleetv1.ClusterCounts{Targeted: 1, Failed: 1})
}

func TestAFailureStaysVisibleOnceItsSyncedObjectIsPaused(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	good, bad := f.join("good"), f.join("bad")
	so := f.sync("pos", build.ConfigMaps("1", "a"))
	good.converge("a=1")
	bad.converge("a=1")
	bad.Failure = "no room"
	f.edit(so, build.ConfigMaps("2", "a"))
	f.wantSyncOutcome(f.startSyncWait("pos"), []*member{good, bad}, 1, "bad: Failed: no room")

	f.Hub.MergePatch(t, so, `{"spec":{"paused":true}}`)
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.SyncPausedReason, "failed on 1 of 2 clusters", "bad: no room")
	f.wait(bad.object, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "paused")
	f.waitCountsAndRows("pos", fleetv1.ClusterCounts{Targeted: 2, Failed: 1, Held: 1})
	for state, wanted := range map[string][]string{"failed": {"\nbad ", "\npos "}, "held": {"\nbad ", "\ngood ", "\npos "}} {
		out := f.Hub.Tenderctl(t, "", "status", "-n", f.Fleet, "--state", state, "-o", "wide").OK(t)
		for _, part := range append(wanted, "no room", "is paused") {
			if !strings.Contains(out, part) {
				t.Errorf("--state %s lacks %q:\n%s", state, part, out)
			}
		}
	}
}

func TestAClusterWhoseTokenIsRefusedIsOfflineWithTheCause(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m, so := f.join("store"), f.sync("pos", build.ConfigMaps("1", "a"))
	m.converge("a=1")
	f.Hub.MergePatch(t, m.object, `{"spec":{"token":{"generation":2,"revokeOlder":true}}}`)
	f.edit(so, build.ConfigMaps("2", "a"))
	harness.Eventually(t, func() error {
		_, _ = m.Head() // It is refused.
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(so), so))
		if problems := so.Status.Problems; len(problems) != 1 || !strings.Contains(problems[0].Message, "token is revoked") {
			return fmt.Errorf("the problems are %+v", problems)
		}
		return nil
	})
	f.waitCountsAndRows("pos", fleetv1.ClusterCounts{Targeted: 1, Offline: 1})
	if out := f.Hub.Tenderctl(t, "", "status", "-n", f.Fleet, "clusters", "--state", "offline").OK(t); !strings.Contains(out, "token is revoked") {
		t.Errorf("--state offline finds:\n%s", out)
	}
}

func TestSyncedObjectsCreatedWhileTheControllersStartAreAllReconciled(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	f.Stop()
	// The source cache parses these for a while after the cache has listed them.
	large := "{apiVersion: example.com/v1, kind: Inventory, metadata: {name: a, namespace: a}, spec: [" + strings.Repeat("{a: 1},", 100_000) + "]}"
	for i := range 3 {
		f.sync(fmt.Sprint("large-", i), large, build.Removing)
	}
	listing := make(chan struct{})
	announce := sync.OnceFunc(func() { close(listing) })
	f.Intercept(t, func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.HasSuffix(request.URL.Path, "/syncedobjects") {
				announce()
			}
			forward.ServeHTTP(w, request)
		})
	})
	f.Launch(t)
	select {
	case <-listing:
	case <-time.After(harness.Patience):
		t.Fatal("the manager has not listed the SyncedObjects")
	}
	for i := range 64 {
		f.sync(fmt.Sprint("small-", i), build.ConfigMaps("1", fmt.Sprint("a", i)), build.Removing)
	}

	harness.Eventually(t, func() error {
		var list fleetv1.SyncedObjectList
		harness.Must(t, f.Hub.List(t.Context(), &list, client.InNamespace(f.Fleet)))
		missed := slices.DeleteFunc(list.Items, func(so fleetv1.SyncedObject) bool {
			return so.Status.ObservedGeneration == so.Generation && slices.Contains(so.Finalizers, fleetv1.RemovalFinalizer)
		})
		if len(missed) > 0 {
			return fmt.Errorf("%d have no status or no finalizer, such as %s", len(missed), missed[0].Name)
		}
		return nil
	})
}

// startWithSwitchableRegistry starts a manager that pushes to a registry in memory, which answers 503 while down is set.
func startWithSwitchableRegistry(t *testing.T) (f *fleet, down *atomic.Bool) {
	down = &atomic.Bool{}
	storage := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		storage.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	return start(t, suite.Hub(), func(c *harness.Config) { c.Delivery.Registry.Repository = server.URL + "/fleet" }), down
}

func TestASyncedObjectsReadyFollowsTheRegistry(t *testing.T) {
	t.Parallel()
	f, down := startWithSwitchableRegistry(t)
	cluster := build.Cluster(f.Fleet, "store")
	f.Hub.MustCreate(t, cluster)
	stable := f.sync("pos", build.ConfigMaps("1", "a"))
	canary := f.sync("pos-canary", build.ConfigMaps("2", "a"), build.Release("pos", 10), build.Selecting("ring=canary"))
	north := f.sync("north", build.ConfigMaps("1", "b"), build.Selecting("region=north"))
	published := func(objects ...*fleetv1.SyncedObject) {
		t.Helper()
		for _, so := range objects {
			f.wait(so, fleetv1.ReadyCondition, yes, fleetv1.PublishedReason)
		}
	}
	unpublished := func(objects ...*fleetv1.SyncedObject) {
		t.Helper()
		for _, so := range objects {
			f.wait(so, fleetv1.ReadyCondition, no, fleetv1.PublishFailedReason, "503")
		}
	}
	f.wait(stable, fleetv1.AppliedCondition, no, fleetv1.NoConnectedClusterReason)
	published(stable, canary, north)
	f.wait(cluster, fleetv1.PublishedCondition, yes, fleetv1.PublishedReason)
	f.restartAndReconcile(3)

	t.Log("A cluster is labelled in during an outage, so its last index does not name these SyncedObjects.")
	down.Store(true)
	f.Hub.MergePatch(t, cluster, `{"metadata":{"labels":{"ring":"canary","region":"north"}}}`)
	unpublished(canary, north)
	f.wait(cluster, fleetv1.PublishedCondition, no, fleetv1.PublishFailedReason)
	f.waitCountsAndRows("north", fleetv1.ClusterCounts{Targeted: 1, Offline: 1})
	down.Store(false)
	published(stable, canary, north)
	f.wait(cluster, fleetv1.PublishedCondition, yes, fleetv1.PublishedReason)

	t.Log("An edit fails to publish. Then the SyncedObject that was outranked takes the cluster over.")
	down.Store(true)
	f.edit(stable, build.ConfigMaps("3", "a"))
	f.edit(canary, build.ConfigMaps("4", "a"))
	unpublished(canary)
	published(stable)
	f.delete(canary)
	unpublished(stable)
	down.Store(false)
	published(stable, north)
}

func TestTenderctlPlansASecretAsTheHubDoesWithARegistry(t *testing.T) {
	t.Parallel()
	f, _ := startWithSwitchableRegistry(t)
	cluster := build.Cluster(f.Fleet, "store")
	f.Hub.MustCreate(t, cluster)
	f.wait(cluster, fleetv1.PublishedCondition, yes, fleetv1.PublishedReason)
	const (
		secret = "{apiVersion: v1, kind: Secret, metadata: {name: pay}, stringData: {key: value}}"
		held   = "would be readable by whoever can read the registry"
	)
	waitForPreview := func(want string) {
		t.Helper()
		harness.Eventually(t, func() error {
			if out := f.Hub.Tenderctl(t, secret, "sync", "-n", f.Fleet, "other", "-f", "-", "--all", "--dry-run").OK(t); !strings.Contains(out, want) {
				return fmt.Errorf("want %q in:\n%s", want, out)
			}
			return nil
		})
	}
	waitForPreview(held)

	so := f.sync("pay", secret)
	f.wait(so, fleetv1.ReadyCondition, no, fleetv1.HeldReason, held)
	f.wait(cluster, fleetv1.AppliedCondition, no, fleetv1.HeldReason)
	if out := f.Hub.Tenderctl(t, "", "cluster", "render", "-n", f.Fleet, "store"); out.OK(t) != "" || !strings.Contains(out.Stderr, held) {
		t.Errorf("render prints %+v", out)
	}

	t.Log("Someone who may not read the manager's configuration gets the same plan.")
	f.Hub.Kubectl(t, "", "create", "role", "reader", "-n", f.Fleet, "--verb=get,list",
		"--resource=clusters.tenderfleet.io,syncedobjects.tenderfleet.io").OK(t)
	f.Hub.Kubectl(t, "", "create", "rolebinding", "reader", "-n", f.Fleet, "--role=reader", "--user=reader").OK(t)
	harness.Eventually(t, func() error {
		out := f.Hub.Tenderctl(t, "", "cluster", "render", "-n", f.Fleet, "store", "--as", "reader")
		if out.Code != 0 || out.Stdout != "" || !strings.Contains(out.Stderr, held) {
			return fmt.Errorf("render prints %+v", out)
		}
		return nil
	})

	f.Edit(t, func(c *harness.Config) { c.Delivery.Registry.AllowSecrets = true })
	f.wait(so, fleetv1.ReadyCondition, yes, fleetv1.PublishedReason)
	waitForPreview("+ Secret default/pay")
}

func TestRaisingTheVerbosityMakesSettledSyncedObjectsExplainThemselves(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	f.wait(f.sync("pos", build.ConfigMaps("1", "a")), fleetv1.AppliedCondition, no, fleetv1.NoClusterReason)
	f.restartAndReconcile(1)

	f.Hub.Tenderctl(t, "", "log-level", "4", "--controller", "syncedObject", "-n", f.Namespace).OK(t)
	harness.Eventually(t, func() error {
		for line := range strings.Lines(f.Log()) {
			if strings.Contains(line, `"syncedObject":"`+f.Fleet+`/pos"`) && strings.Contains(line, `"v":4`) {
				return nil
			}
		}
		return fmt.Errorf("the log has no line of level 4 about pos:\n%s", f.Log())
	})
}
