package histories

import (
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestOrphanThenDeleteCancelsARemoval(t *testing.T) {
	for _, how := range []string{"control", "at once", "hub down", "lag", "crash"} {
		t.Run(how, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				for _, s := range w.shops {
					s.offline = true
				}
				w.selectRing("pos", "typo")
				w.request("pos", "promote")
				w.pass(1)
				switch how {
				case "hub down":
					w.stop()
				case "lag":
					w.lag([]string{"SyncedObject"})
				}
				apply(w, syncedObject("pos"), func(so *fleetv1.SyncedObject) { so.Spec.DeletionPolicy = fleetv1.DeletionPolicyOrphan })
				if how == "control" {
					w.settle()
				}
				w.delete(syncedObject("pos"))
				delete(w.now.apps, "pos")
				if how == "crash" {
					w.wait(100 * time.Millisecond)
					w.restart()
				}
				w.pass(2)
				for _, s := range w.shops {
					s.offline = false
				}
				if w.pass(2); w.losses() > 0 {
					t.Errorf("the clusters lost %d objects", w.losses())
				}
			})
		})
	}
}

func TestARestoreKeepsACanaryWhoseEditHasNoEffectYet(t *testing.T) {
	for _, how := range []string{"paused", "awaiting approval"} {
		t.Run(how, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				north := w.shops[2]
				w.toggleCanary()
				w.request(canary, "promote")
				w.pass(4)
				before := north.pinned["pos"]
				if how == "paused" {
					w.setPaused(canary, true)
				} else {
					apply(w, &fleetv1.RolloutStrategy{ObjectMeta: inFleet(strategyName)}, func(s *fleetv1.RolloutStrategy) { s.Spec.Stages[1].Approval = true })
				}
				w.selectRing(canary, "typo")
				w.pass(2)
				w.restore()
				w.pass(4)
				if north.pinned["pos"].content != before.content {
					t.Errorf("the cluster went from %v to %v", before.content, north.pinned["pos"].content)
				}
			})
		})
	}
}

func TestAbortingAWiderCanaryGivesItsNewClustersBack(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab, south := w.shops[0], w.shops[5]
		w.toggleCanary()
		w.request(canary, "promote")
		w.pass(4)
		bad := edit{id: w.next()}
		w.write(canary, bad)
		w.pass(2)
		w.request(canary, "abort")
		w.pass(4)
		if lab.pinned["pos"].edit == bad.id {
			t.Error("the cluster keeps the aborted revision")
		}
		id := w.edit("pos")
		w.request("pos", "promote")
		w.pass(6)
		if south.pinned["pos"].edit != id {
			t.Error("a cluster that never had the canary gets no update of pos")
		}
	})
}

func TestDeletingACanaryRemovesNothingWhileTheStableRevisionIsLost(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.toggleCanary()
		w.request(canary, "promote")
		w.pass(4)
		w.delete(&fleetv1.SyncedObjectRevision{ObjectMeta: inFleet(fleetv1.RevisionName("pos", 1))})
		w.selectRing("pos", "typo")
		w.pass(1)
		w.toggleCanary()
		if w.pass(1); w.shops[2].pinned["pos"].app == "" {
			t.Errorf("the cluster lost %v", w.shops[2].lost)
		}
	})
}

func TestARestartRevivesNoOldPromotion(t *testing.T) {
	for _, how := range []string{"control", "restart"} {
		t.Run(how, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true, windows: true}, func(t *testing.T, w *world) {
				lab := w.shops[0]
				lab.broken = true
				w.pass(4)
				w.request("pos", "promote")
				w.pass(21)
				before := lab.pinned["pos"]
				w.editCluster(lab, func(c *cluster) { c.value = "1" })
				w.pass(1)
				if how == "restart" {
					w.restart()
				}
				if w.pass(1); lab.pinned["pos"] != before {
					t.Errorf("the cluster changed, and its window is open: %t", w.windowOpen(lab))
				}
			})
		})
	}
}

func TestAWindowThatOpensRemovesNothingByOldLabels(t *testing.T) {
	for _, how := range []string{"control", "another cluster pruned earlier"} {
		t.Run(how, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true, windows: true}, func(t *testing.T, w *world) {
				late, early := w.shops[0], w.shops[1] // Their windows open at a quarter past, and on the hour.
				w.selectRing("pos", "lab")
				w.request("pos", "promote")
				w.pass(6)
				w.editCluster(late, func(c *cluster) { c.ring = "north" })
				if how != "control" {
					w.editCluster(early, func(c *cluster) { c.ring = "north" })
				}
				w.pass(10)
				w.wait(time.Until(time.Date(2026, 3, 2, 1, 14, 59, 0, time.UTC)))
				w.lag([]string{"Cluster"})
				w.editCluster(late, func(c *cluster) { c.ring = "lab" })
				if w.pass(1); len(late.lost) > 0 {
					t.Errorf("the cluster lost %v", late.lost)
				}
			})
		})
	}
}

func TestDeletingACanaryDoesNotSkipAnInvalidOneBelowIt(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		middle := plain{release: "menu", ring: "lab", priority: 5, names: []string{"menu-b"}}
		w.writePlain("menu", plain{release: "menu", names: []string{"menu-a"}})
		w.writePlain("menu-middle", middle)
		w.writePlain("menu-canary", plain{release: "menu", ring: "lab", priority: 10, names: []string{"menu-b"}, value: 1, removes: true})
		w.pass(2)
		middle.ring, middle.fault = "typo", "syntax"
		w.writePlain("menu-middle", middle)
		w.pass(1)
		w.deletePlain("menu-canary")
		if w.pass(2); w.shops[0].flux.Objects["ConfigMap default/menu-b"].JSON == "" {
			t.Errorf("the cluster lost %v", w.shops[0].lost)
		}
	})
}
