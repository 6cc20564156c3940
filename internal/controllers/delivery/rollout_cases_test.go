package delivery

import (
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
)

// These are histories that random ones seldom produce. They run in the same world as TestRolloutsKeepTheirPromises, under the same checks.

func newCalmWorld(t *testing.T, settings settings) *world {
	settings.calm = true
	w := newWorld(settings, artifact.NewBuilder(), map[string]int{})
	t.Cleanup(func() {
		if w.violation != "" || t.Failed() {
			t.Error(strings.Join(w.log, "\n"))
		}
	})
	return w
}

func TestAPromotionOutlastsTheWaitForADependency(t *testing.T) {
	w := newCalmWorld(t, settings{embedded: true, windows: true, dependsOn: true})
	for _, a := range w.apps {
		w.actOnSyncedObject("edit", a)
		w.request(a, "promote")
	}
	// The windows of the clusters in UTC stay closed all this time.
	if w.pass(5); w.unfinished() != "" {
		t.Error(w.unfinished())
	}
}

func TestACutLinkIsNotForgotten(t *testing.T) {
	for name, disturb := range map[string]func(*world){
		"a pause": func(w *world) {
			for range 2 {
				w.actOnSyncedObject("pause", w.apps[0])
				w.settle()
			}
		},
		"a new Secret": (*world).setSecret,
	} {
		t.Run(name, func(t *testing.T) {
			w := newCalmWorld(t, settings{embedded: true})
			w.actOnSyncedObject("cutting edit", w.apps[0])
			if w.pass(2); name == "a pause" {
				disturb(w)
			}
			w.pass(5)
			disturb(w)
			if w.pass(2); w.apps[0].object.Status.Rollout.Phase != fleetv1.RolloutHalted {
				t.Errorf("the rollout is not halted: %s", w.apps[0].message)
			}
		})
	}
}

func TestANewMachineGetsAnOvertakenRevisionAfterARestore(t *testing.T) {
	w := newCalmWorld(t, settings{embedded: true})
	pos, lab := w.apps[0], w.shops[0]
	w.actOnSyncedObject("edit", pos)
	w.pass(2)
	ran := w.today(pos, lab)
	w.actOnSyncedObject("pause", pos)
	w.actOnSyncedObject("edit", pos)
	w.actOnFleet("restore", lab, "")
	w.pass(4)
	w.actOnClusters("replace", lab)
	if w.pass(1); lab.pinned["pos"].content != ran || lab.flux.Releases["pos"].Applied == "" {
		t.Errorf("it got %v, want %v", lab.pinned["pos"].content, ran)
	}
}

func TestAnUndoWaitsForTheWindowOfAClusterThatMayHaveTheUndoneRevision(t *testing.T) {
	w := newCalmWorld(t, settings{windows: true})
	pos, lab := w.apps[0], w.shops[0]
	good := pos.edit
	w.actOnSyncedObject("cutting edit", pos)
	for !w.cutting.Has(lab.pinned["pos"].edit) && w.violation == "" {
		w.pass(1)
	}
	w.write(pos, good)
	for w.pass(1); w.windowOpen(lab) && w.violation == ""; {
		w.pass(1)
	}
	w.actOnClusters("heal", nil)
	if w.pass(1); lab.pinned["pos"].edit == good.id {
		t.Error("the cluster changed outside its window")
	}
}

func TestAPauseStopsARemovalThatWasNotFetched(t *testing.T) {
	w := newCalmWorld(t, settings{embedded: true})
	pos, lab := w.apps[0], w.shops[0]
	lab.offline = true
	w.actOnSyncedObject("typo", pos)
	w.pass(2)
	w.actOnSyncedObject("pause", pos)
	lab.offline = false
	if w.pass(2); len(lab.flux.Pruned) > 0 {
		t.Errorf("the cluster lost %v", lab.flux.Pruned)
	}
}

func TestDeletingACanaryThatDeliveredNothingOpensNoWindow(t *testing.T) {
	w := newCalmWorld(t, settings{embedded: true, windows: true})
	north := w.shops[2]
	w.pass(10) // Its window has just closed.
	before := north.pinned["pos"]
	w.actOnFleet("value", north, "")
	for range 2 {
		w.actOnSyncedObject("canary", w.apps[0]) // The second call deletes it.
		w.pass(1)
	}
	if north.pinned["pos"] != before {
		t.Errorf("the cluster changed to %v", north.pinned["pos"])
	}
}

func TestADependantThatBeginsToShareAnObjectDoesNotWaitForEver(t *testing.T) {
	w := newCalmWorld(t, settings{embedded: true, dependsOn: true})
	// The edit 100 lacks the object that the others share.
	for _, id := range []int{100, 101} {
		w.write(w.app("till"), edit{id: id})
		if w.pass(30); w.unfinished() != "" {
			t.Fatal(w.unfinished())
		}
	}
}

func TestARollbackDoesNotMistakeAClusterThatTheStableRevisionLeavesOut(t *testing.T) {
	w := newCalmWorld(t, settings{embedded: true})
	pos, lab := w.apps[0], w.shops[0]
	w.actOnSyncedObject("typo", pos)
	w.pass(30)
	w.actOnSyncedObject("edit", pos)
	w.pass(2)
	took := w.today(pos, lab)
	w.request(pos, "abort")
	w.actOnFleet("restore", lab, "")
	if w.pass(12); lab.pinned["pos"].content != took {
		t.Errorf("the cluster has %v, want %v", lab.pinned["pos"].content, took)
	}
}

func TestAClusterThatReturnsAfterAHaltNeverSeesTheRevision(t *testing.T) {
	for _, embedded := range []bool{true, false} {
		w := newCalmWorld(t, settings{embedded: embedded})
		pos, lab := w.apps[0], w.shops[0]
		lab.offline = true
		w.actOnSyncedObject("bad edit", pos)
		w.pass(3)
		lab.offline = false
		if w.pass(6); lab.had.Has(pos.edit.id) || pos.object.Status.Rollout.Phase != fleetv1.RolloutHalted {
			t.Errorf("the cluster has %v, and %s", lab.pinned["pos"].content, pos.message)
		}
	}
}
