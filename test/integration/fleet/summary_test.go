package fleet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// standInForManager writes what a manager of the namespace leaves on the hub, for a test that writes the statuses itself.
func (f fleet) standInForManager() {
	f.t.Helper()
	config := configv1.Default()
	config.Cache.Namespaces = []string{f.namespace}
	text, err := yaml.Marshal(config)
	harness.Must(f.t, err)
	status := configstatus.Status{}
	harness.Must(f.t, status.SetReplica(configstatus.Replica{Name: "test", Release: "v1", Leader: true, State: configstatus.Applied}))
	status.SetLastGood("v1", string(text))
	f.MustCreate(f.t, &corev1.ConfigMap{ObjectMeta: f.meta(configstatus.ConfigMap), Data: status}, &coordinationv1.Lease{
		ObjectMeta: f.meta(config.LeaderElection.ResourceName),
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("test_1"), RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(3600))},
	})
}

func TestTheSummarysExitCodeSaysWhetherAPersonIsNeeded(t *testing.T) {
	f := newFleet(t)
	f.standInForManager()
	exitsWith := func(want int, flags string) string {
		t.Helper()
		out := f.run("", "status --summary "+flags)
		if out.Code != want {
			t.Errorf("with %s, the exit code is %d, want %d:\n%s%s", flags, out.Code, want, out.Stdout, out.Stderr)
		}
		return out.Stdout + out.Stderr
	}
	mustHave(t, exitsWith(2, "--exit-code"), "there is no Cluster to check")
	f.report(f.cluster("well", "ring=lab"), true, release("pos", fleetv1.ReleaseApplied, ""))
	mustHave(t, exitsWith(0, "--exit-code"), "1 cluster: 1 applied\n")

	f.report(f.cluster("silent", ""), false, release("pos", fleetv1.ReleaseApplied, ""))
	mustHave(t, exitsWith(1, "--exit-code"), "1 cluster offline: silent\n")
	exitsWith(0, "--exit-code --state failed,held")

	f.report(f.cluster("north", ""), true, release("pos", fleetv1.ReleaseFailed, "not ready after 2m0.1s"))
	f.report(f.cluster("south", ""), true, release("pos", fleetv1.ReleaseFailed, "not ready after 2m0.7s"))
	mustHave(t, exitsWith(0, ""), "4 clusters: 1 applied, 1 offline, 2 failed\n",
		"2 clusters failed, release pos: north, south\n  north: not ready after 2m0.1s\n")
	exitsWith(0, "--exit-code -l ring=lab")

	var report struct {
		Causes       []struct{ Clusters []string }
		NeedsAPerson bool
	}
	harness.Must(t, json.Unmarshal([]byte(exitsWith(1, "--exit-code --state failed -o json")), &report))
	if !report.NeedsAPerson || len(report.Causes) != 1 || len(report.Causes[0].Clusters) != 2 {
		t.Errorf("the report is %+v", report)
	}
}

func TestTheSummaryOfALargeFleetCountsEveryCluster(t *testing.T) {
	const size = 501 // From this size on, it is read from the API server's cache, which ignores a page's limit.
	f := newFleet(t)
	harness.Parallel(t, size, 8, func(i int) error { return f.Create(t.Context(), build.Cluster(f.namespace, fmt.Sprint("store-", i))) })
	f.report(f.cluster("north", ""), true, release("pos", fleetv1.ReleaseFailed, "not ready"))
	harness.Eventually(t, func() error {
		if got := f.ok("", "status --summary"); !strings.Contains(got, "502 clusters: ") || !strings.Contains(got, "1 cluster failed, release pos: north") {
			return fmt.Errorf("the summary is:\n%s", got)
		}
		return nil
	})
}

func TestExplainSaysWhyAClusterGetsWaitsForOrLacksEachSyncedObject(t *testing.T) {
	f := newRunningFleet(t)
	f.strategy("shops", labThenApproval)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	f.ok(note("pos", "two"), "sync pos -f - --rollout-strategy shops")
	f.ok(note("tools", "1"), "sync tools -f - --selector ring=lab")
	f.ok(note("till", "${cluster.values.tills}"), "sync till -f - --all --substitute")
	f.ok(note("menu", "1"), "sync menu -f - --all")
	f.ok(note("menu", "2"), "sync menu-north -f - --release menu --priority 10 --cluster north")
	f.shows("explain cluster/north",
		"It waits for pos:", "| waiting for revision 2 to reach the cluster's stage, shops",
		"It waits for till:", "the Cluster has no tills",
		"It gets menu-north (release menu):", "applied: it runs revision 1",
		"It does not get menu:", "It does not get tools:", "ring=lab")

	f.ok("", "unsync till")
	f.cluster("unborn", "")
	f.shows("explain unborn", "/unborn: never joined\n")
	f.refuses("", "explain cluster/nroth", "nroth")
	f.refuses("", "explain syncedobject/pos", "name one Cluster")
}
