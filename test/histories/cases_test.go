package histories

import (
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// These are histories that random ones seldom produce. They run in the same world, under the same judges.

func inCalmWorld(t *testing.T, settings settings, do func(*testing.T, *world)) {
	settings.calm = true
	inWorld(t, settings, map[string]int{}, func(t *testing.T, w *world) {
		do(t, w)
		if w.violation != "" || t.Failed() {
			t.Error(strings.Join(w.log, "\n"))
		}
	})
}

func (w *world) phase(name string) fleetv1.RolloutPhase { return w.now.apps[name].status.Phase }

func TestAPromotionOutlastsTheWaitForADependency(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, windows: true, dependsOn: true}, func(t *testing.T, w *world) {
		for _, name := range w.appNames() {
			w.edit(name)
			w.request(name, "promote")
		}
		// The windows of the clusters in UTC stay closed all this time.
		if w.pass(5); w.unfinished() != "" {
			t.Error(w.unfinished())
		}
	})
}

func TestACutLinkIsNotForgotten(t *testing.T) {
	for name, disturb := range map[string]func(*world){
		"a pause": func(w *world) {
			for _, paused := range []bool{true, false} {
				w.setPaused("pos", paused)
				w.settle()
			}
		},
		"a new value": func(w *world) { w.importValue(false) },
	} {
		t.Run(name, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				w.cutting.Insert(w.edit("pos"))
				if w.pass(2); name == "a pause" {
					disturb(w)
				}
				w.pass(5)
				disturb(w)
				if w.pass(2); w.phase("pos") != fleetv1.RolloutHalted {
					t.Error("the rollout is not halted")
				}
			})
		})
	}
}

func TestANewMachineGetsAnOvertakenRevisionAfterARestore(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		w.edit("pos")
		w.pass(2)
		ran := w.now.today("pos", lab)
		w.setPaused("pos", true)
		w.edit("pos")
		w.restore()
		w.pass(4)
		lab.replace()
		if w.pass(1); lab.pinned["pos"].content != ran || lab.flux.Releases["pos"].Applied == "" {
			t.Errorf("it got %v, want %v", lab.pinned["pos"].content, ran)
		}
	})
}

func TestAnUndoWaitsForTheWindowOfAClusterThatMayHaveTheUndoneRevision(t *testing.T) {
	inCalmWorld(t, settings{windows: true}, func(t *testing.T, w *world) {
		lab, good := w.shops[0], w.now.apps["pos"].edit
		w.cutting.Insert(w.edit("pos"))
		for !w.cutting.Has(lab.pinned["pos"].edit) && w.violation == "" {
			w.pass(1)
		}
		w.write("pos", good)
		for w.pass(1); w.windowOpen(lab) && w.violation == ""; {
			w.pass(1)
		}
		w.heal()
		if w.pass(1); lab.pinned["pos"].edit == good.id {
			t.Error("the cluster changed outside its window")
		}
	})
}

func TestAPauseStopsARemovalThatWasNotFetched(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		lab.offline = true
		w.selectRing("pos", "typo")
		w.pass(2)
		w.setPaused("pos", true)
		lab.offline = false
		if w.pass(2); len(lab.lost) > 0 {
			t.Errorf("the cluster lost %v", lab.lost)
		}
	})
}

func TestDeletingACanaryThatDeliveredNothingOpensNoWindow(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, windows: true}, func(t *testing.T, w *world) {
		north := w.shops[2]
		w.pass(10) // Its window has just closed.
		before := north.pinned["pos"]
		w.editCluster(north, func(c *cluster) { c.value = "1" })
		for range 2 {
			w.toggleCanary()
			w.pass(1)
		}
		if north.pinned["pos"] != before {
			t.Errorf("the cluster changed to %v", north.pinned["pos"])
		}
	})
}

func TestADependantThatBeginsToShareAnObjectDoesNotWaitForEver(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, dependsOn: true}, func(t *testing.T, w *world) {
		// The edit 100 lacks the object that the others share.
		for _, id := range []int{100, 101} {
			w.write("till", edit{id: id})
			if w.pass(30); w.unfinished() != "" {
				t.Error(w.unfinished())
			}
		}
	})
}

func TestARollbackDoesNotMistakeAClusterThatTheStableRevisionLeavesOut(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		w.selectRing("pos", "north")
		w.request("pos", "promote")
		w.pass(4)
		w.edit("pos")
		w.pass(2)
		took := w.now.today("pos", lab)
		w.request("pos", "abort")
		w.restore()
		if w.pass(12); lab.pinned["pos"].content != took {
			t.Errorf("the cluster has %v, want %v", lab.pinned["pos"].content, took)
		}
	})
}

func TestAClusterThatReturnsAfterAHaltNeverSeesTheRevision(t *testing.T) {
	for _, embedded := range []bool{true, false} {
		inCalmWorld(t, settings{embedded: embedded}, func(t *testing.T, w *world) {
			lab := w.shops[0]
			lab.offline = true
			bad := w.edit("pos")
			w.failing.Insert(bad)
			w.pass(3)
			lab.offline = false
			if w.pass(6); lab.had.Has(bad) || w.phase("pos") != fleetv1.RolloutHalted {
				t.Errorf("the cluster has %v, and the rollout is %s", lab.pinned["pos"].content, w.phase("pos"))
			}
		})
	}
}

func TestDeletingACanaryRemovesNothingThatATypoHasNotReached(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, windows: true}, func(t *testing.T, w *world) {
		w.toggleCanary()
		w.selectRing("pos", "typo")
		w.pass(1)
		w.toggleCanary()
		if w.pass(1); len(w.shops[2].lost) > 0 {
			t.Errorf("the cluster lost %v", w.shops[2].lost)
		}
	})
}

func TestAClusterThatHasJustLeftAStageLosesNothingInIt(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.lag([]string{"Cluster"})
		w.editCluster(w.shops[1], func(c *cluster) { c.ring = "north" })
		w.selectRing("pos", "typo")
		if w.pass(1); len(w.shops[1].lost) > 0 {
			t.Errorf("the cluster lost %v", w.shops[1].lost)
		}
	})
}
