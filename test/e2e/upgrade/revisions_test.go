package upgrade_test

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

var fleetSize = flag.Int("fleet", 20, "how many simulated clusters the manager is upgraded under")

// firstRevision describes the revisions of a SyncedObject that has only one, with that outcome.
func firstRevision(outcome fleetv1.RolloutPhase) map[int32]fleetv1.RolloutPhase {
	return map[int32]fleetv1.RolloutPhase{1: outcome}
}

// waitRevisions waits until the namespace has exactly these revisions: their outcomes by SyncedObject and number.
func (h *hub) waitRevisions(want map[string]map[int32]fleetv1.RolloutPhase) {
	h.t.Helper()
	harness.Eventually(h.t, func() error {
		var revisions fleetv1.SyncedObjectRevisionList
		if err := h.List(h.t.Context(), &revisions, client.InNamespace(fleetNamespace)); err != nil {
			return err
		}
		got := map[string]map[int32]fleetv1.RolloutPhase{}
		for _, revision := range revisions.Items {
			if got[revision.Spec.SyncedObject] == nil {
				got[revision.Spec.SyncedObject] = map[int32]fleetv1.RolloutPhase{}
			}
			got[revision.Spec.SyncedObject][revision.Spec.Number] = revision.Outcome()
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return fmt.Errorf("the revisions differ (-want +got):\n%s", diff)
		}
		return nil
	})
}

// waitFleetRevisions checks the revisions of testdata/fleet.yaml, and of the SyncedObject that the test adds after the upgrade.
// The SyncedObjects that Tender generates for each Cluster have none.
func (h *hub) waitFleetRevisions(ofBanner fleetv1.RolloutPhase) {
	h.t.Helper()
	complete, banner := firstRevision(fleetv1.RolloutComplete), firstRevision(ofBanner)
	prices := firstRevision("")            // Its only cluster is paused, so it has never run.
	if h.release != harness.FirstRelease { // It recorded the revision from before the pause, and completed one that had not run.
		prices = complete
		banner = map[int32]fleetv1.RolloutPhase{1: fleetv1.RolloutComplete, 2: ofBanner}
	}
	h.waitRevisions(map[string]map[int32]fleetv1.RolloutPhase{
		"migrate": complete, "till": complete, "prices": prices, "prices-canary": complete, "added": complete, "banner": banner,
	})
}

func TestAnUpgradeUnderASettledFleetChangesNoneOfTheUsersObjects(t *testing.T) {
	t.Parallel()
	forEachRelease(t, testAnUpgradeUnderASettledFleet)
}

func testAnUpgradeUnderASettledFleet(t *testing.T, release harness.Release) {
	const workers = 8
	patience := harness.Patience + time.Duration(*fleetSize)*100*time.Millisecond
	h := install(t, release, "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\ndelivery: {pollInterval: 1h}\n"+
		patientLease)
	h.startEarlierManager()
	h.Kubectl(t, "", "create", "namespace", fleetNamespace).OK(t)
	h.MustCreate(t,
		build.SyncedObject(fleetNamespace, "shared", build.ConfigMaps("the same", "shared"), build.Removing),
		build.SyncedObject(fleetNamespace, "own", build.ConfigMaps("${cluster.name}", "own"), build.Substituting, build.DependingOn("shared")))
	members := make([]*simulated.Cluster, *fleetSize)
	name := func(i int) string { return fmt.Sprint("store-", i) }
	harness.Parallel(t, len(members), workers, func(i int) error { return h.Create(t.Context(), build.Cluster(fleetNamespace, name(i))) })
	harness.Parallel(t, len(members), workers, func(i int) error {
		members[i] = h.JoinSimulated(t, fleetNamespace, name(i))
		harness.EventuallyWithin(t, patience, func() error {
			if err := members[i].Poll(); err != nil || len(members[i].Active()) == 3 {
				return err
			}
			return fmt.Errorf("%s has the releases %q", name(i), members[i].Active())
		})
		return nil
	})
	h.waitAllApplied(patience, map[harness.Release]int32{harness.FirstRelease: 0, harness.Baseline: 1}[release])

	h.upgradeObjects()
	upgraded := time.Now()
	h.replaceManager()
	h.waitRevisions(map[string]map[int32]fleetv1.RolloutPhase{"shared": firstRevision(fleetv1.RolloutComplete), "own": firstRevision(fleetv1.RolloutComplete)})
	waitCurrent := func() {
		h.waitAllApplied(patience, 1)
		h.WaitCondition(t, syncedObject("own"), fleetv1.AppliedCondition, metav1.ConditionTrue, "", fmt.Sprintf("%[1]d of %[1]d", len(members)))
	}
	// The first release packed a release with a cluster's values in another way, so its clusters pull that once more.
	if release != harness.FirstRelease {
		waitCurrent() // No cluster has been heard from yet, and each is known to run the first revision.
		t.Logf("Every status was current %s after the upgrade.", time.Since(upgraded).Round(time.Second))
	}

	harness.Parallel(t, len(members), workers, func(i int) error {
		member := members[i]
		delivered := func() [2]string {
			return [2]string{member.Objects["ConfigMap default/shared"].JSON, member.Objects["ConfigMap default/own"].JSON}
		}
		before := delivered()
		harness.EventuallyWithin(t, patience, member.Poll) // The new manager may not have built this index yet.
		if before[0] == "" || delivered() != before || len(member.Pruned) > 0 {
			return fmt.Errorf("%s had %q and has %q, and pruned %v", name(i), before, delivered(), member.Pruned)
		}
		return nil
	})
	waitCurrent()
}

// waitAllApplied waits until every Cluster's status shows the user's two releases as applied, at that revision.
// Fluent Bit's configuration is Tender's own, and may change with an upgrade.
func (h *hub) waitAllApplied(patience time.Duration, revision int32) {
	h.t.Helper()
	harness.EventuallyWithin(h.t, patience, func() error {
		time.Sleep(time.Duration(*fleetSize) * time.Millisecond) // Listing a large fleet takes time from the status writes.
		var clusters fleetv1.ClusterList
		if err := h.List(h.t.Context(), &clusters); err != nil {
			return err
		}
		for _, cluster := range clusters.Items {
			settled := 0
			for _, release := range cluster.Status.Delivery.Releases {
				if release.State == fleetv1.ReleaseApplied && release.Running == revision && release.Name != fleetv1.FluentBitRelease {
					settled++
				}
			}
			if settled != 2 {
				return fmt.Errorf("%s has the releases %+v", cluster.Name, cluster.Status.Delivery.Releases)
			}
		}
		return nil
	})
}
