package fleet_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestRenderTellsWhatAClusterIsOfferedFromWhatItRuns(t *testing.T) {
	f := newRunningFleet(t)
	f.cluster("slow", "till=7")
	slow := f.JoinSimulated(t, f.namespace, "slow")
	f.ok(note("pos", "one at ${cluster.labels.till:-0}"), "sync pos -f - --all --substitute")
	harness.Eventually(t, func() error {
		if err := slow.Poll(); err != nil || slow.Releases["pos"] != nil {
			return err
		}
		return errors.New("the cluster does not have the release")
	})
	f.shows("cluster render slow --running", "text: one at 7")
	mustLack(t, f.run("", "cluster render slow").Stderr, "warning")

	f.ok(note("pos", "two"), "sync pos -f -")
	f.ok(note("menu", "new"), "sync menu -f - --all")
	f.shows("cluster render slow", "# This is what the cluster is offered.\n", "text: two",
		"it has not applied menu, pos (it last applied revision 1): add --running")
	f.shows("cluster render slow --running", "from SyncedObject pos, revision 1\n# This is what the cluster runs.\n", "text: one at 7",
		"release menu is left out", "with today's values")
	f.shows("cluster render north --running", "text: two", "text: new")
	f.refuses("", "cluster render slow --running --newest", "newest running")
}

func TestRenderLeavesOutARolledBackRevisionDuringARestore(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	f.strategy("shops", labThenApproval)
	f.ok(note("pos", "two"), "sync pos -f - --rollout-strategy shops")
	f.waitOn("two", "lab")
	f.ok("", "rollout abort pos")
	harness.Eventually(t, func() error {
		var aborted fleetv1.SyncedObjectRevision
		key := client.ObjectKey{Namespace: f.namespace, Name: fleetv1.RevisionName("pos", 2)}
		if err := f.Get(t.Context(), key, &aborted); err != nil || aborted.Outcome() == fleetv1.RolloutRolledBack {
			return err
		}
		return errors.New("the outcome is not recorded")
	})

	restored := fleet{APIServer: f.APIServer, t: t, namespace: f.NewNamespace(t, "restored")}
	backup, err := os.ReadFile(f.BackUpAsDocumented(t, f.namespace))
	harness.Must(t, err)
	restored.kubectl(strings.ReplaceAll(string(backup), f.namespace, restored.namespace), "apply --server-side -f -")
	restored.shows("cluster render north", "text: one", "revision 2 of SyncedObject pos was rolled back")
	restored.refuses("", "cluster render north --running", "the hub does not know yet what north runs")
}
