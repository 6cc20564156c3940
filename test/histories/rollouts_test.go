package histories

import (
	"slices"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/simulated"
)

// These are the ways in which a change could go around a rollout. The first two shops are the lab.

func (w *world) editStrategy(edit func(*fleetv1.RolloutStrategySpec)) {
	apply(w, &fleetv1.RolloutStrategy{ObjectMeta: inFleet(strategyName)}, func(strategy *fleetv1.RolloutStrategy) { edit(&strategy.Spec) })
}

// want requires a phase of pos, and that so many of its clusters have ever been told to run an edit.
func (w *world) want(t *testing.T, phase fleetv1.RolloutPhase, edit, clusters int) {
	t.Helper()
	got := len(slices.DeleteFunc(slices.Concat(w.shops, w.deleted), func(s *shop) bool { return !s.had.Has(edit) }))
	if w.phase("pos") != phase || got != clusters {
		t.Errorf("the rollout is %s and has reached %d clusters, want %s and %d", w.phase("pos"), got, phase, clusters)
	}
}

// untilSoakEnds lets an edit soak until its next poll is the last before the end, and has its clusters report nothing by themselves from then on.
func (w *world) untilSoakEnds() {
	w.pass(2)
	for time.Until(w.now.apps["pos"].status.Stages[0].SoakStartedAt.Add(soak)) > tick {
		w.pass(1)
	}
	w.quiet = true
}

func TestACrashDuringASoakHalts(t *testing.T) {
	for _, how := range []string{"unreported", "reported to a manager that is killed"} {
		t.Run(how, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				id := w.edit("pos")
				w.untilSoakEnds()
				if how != "unreported" {
					lab := w.shops[0]
					w.receive(lab, simulated.Failed("pos", lab.pinned["pos"].digest, "it has crashed"))
					w.restart()
				}
				w.failing.Insert(id)
				w.pass(3)
				w.want(t, fleetv1.RolloutHalted, id, 2)
			})
		})
	}
}

func TestAHaltEndsOnlyForAReason(t *testing.T) {
	for name, disturb := range map[string]func(*world, *shop){
		"deleting and creating the cluster": (*world).recreateShop,
		"relabelling it":                    func(w *world, s *shop) { w.editCluster(s, func(c *cluster) { c.ring = "south" }) },
		"pausing it":                        func(w *world, s *shop) { w.editCluster(s, func(c *cluster) { c.paused = true }) },
		"a comment":                         func(w *world, _ *shop) { w.write("pos", edit{id: w.now.apps["pos"].edit.id, comment: w.next()}) },
	} {
		t.Run(name, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				id := w.edit("pos")
				w.failing.Insert(id)
				w.pass(2)
				for _, lab := range slices.Clone(w.shops[:2]) {
					disturb(w, lab)
				}
				w.pass(12)
				w.restart()
				w.pass(12)
				w.want(t, fleetv1.RolloutHalted, id, 2)
			})
		})
	}
}

func TestAStageKeepsItsMembers(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, approval: true}, func(t *testing.T, w *world) {
		id := w.edit("pos")
		w.pass(14)
		w.want(t, fleetv1.RolloutAwaitingApproval, id, secondUpTo)
		for _, name := range []string{"a", "b", "c", "d", "e", "f", "g", "h"} {
			w.addShop(name, "south")
		}
		w.pass(2)
		w.restart()
		for _, paused := range []bool{true, false} {
			w.setPaused("pos", paused)
			w.pass(4)
		}
		w.want(t, fleetv1.RolloutAwaitingApproval, id, secondUpTo)
	})
}

func TestAStageThatTestsNothingDoesNotPass(t *testing.T) {
	for name, change := range map[string]func(*world) int{
		"the revision selects none of it": func(w *world) int {
			narrowed := edit{id: w.next(), ring: "north"}
			w.write("pos", narrowed)
			return narrowed.id
		},
		"its clusters are deleted": func(w *world) int {
			id := w.edit("pos")
			w.settle()
			w.deleteShop(w.shops[0])
			w.deleteShop(w.shops[0])
			return id
		},
	} {
		t.Run(name, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				id := change(w)
				w.pass(20)
				w.want(t, fleetv1.RolloutProgressing, id, 0)
			})
		})
	}
}

func TestARevisionThatIsApprovedInAFreezeCanStillHalt(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.editStrategy(func(spec *fleetv1.RolloutStrategySpec) {
			spec.Freezes = []fleetv1.Freeze{{From: "2026-03-01", Until: "2026-03-02T07:00"}}
		})
		id := w.edit("pos")
		for range 5 {
			w.request("pos", "approve")
		}
		if status := w.now.apps["pos"].status; status.Stable != 1 || !started(&status, fleetv1.RestStage) {
			t.Errorf("the status is %+v", status)
		}
		w.failing.Insert(id)
		if w.pass(60); w.phase("pos") != fleetv1.RolloutHalted {
			t.Error("the rollout is not halted")
		}
	})
}

func TestARollbackWithNoStableRevisionReturnsToWhatRan(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, rollback: true}, func(t *testing.T, w *world) {
		w.addApp("till", "till")
		w.pass(2)
		ran := w.now.today("till", w.shops[0])
		w.failing.Insert(w.edit("till"))
		w.pass(8)
		if w.shops[0].pinned["till"].content != ran || w.shops[2].pinned["till"].app != "" {
			t.Errorf("the lab has %v, and another cluster %v", w.shops[0].pinned["till"].content, w.shops[2].pinned["till"].content)
		}
	})
}

func TestALateEventAfterARestartTakesNoClusterBack(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		late := lab.flux.Marked(simulated.Succeeded("pos", lab.pinned["pos"].digest))
		id := w.edit("pos")
		w.pass(2)
		w.editCluster(lab, func(c *cluster) { c.ring = "south" })
		w.edit("pos")
		w.pass(1)
		w.restart()
		w.settle()
		w.manager.report(lab.key(), late)
		w.editCluster(lab, func(c *cluster) { c.value = "1" })
		if w.pass(4); lab.pinned["pos"].edit != id || lab.pinned["pos"].value != "1" {
			t.Errorf("the cluster has %v", lab.pinned["pos"].content)
		}
	})
}

func TestAnOfferIsWithdrawnWhileTheAPIServerDoesNotAnswer(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, windows: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		for !w.now.windowOpen(lab) {
			w.pass(1)
			w.now.at = time.Now()
		}
		lab.offline = true
		id := w.edit("pos")
		w.settle()
		w.api.down.Store(true)
		w.wait(windowLength)
		lab.offline = false
		if w.runFlux(lab, false); lab.had.Has(id) {
			t.Error("the cluster changed outside its window")
		}
	})
}

func TestAnAbortSaysThatItWaitsForAHealthCheck(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		w.edit("pos")
		w.settle()
		w.manager.poll(lab.key())
		w.request("pos", "abort")
		if release := w.release(lab); release.State != fleetv1.ReleasePending || !strings.Contains(release.Message, "health check") {
			t.Errorf("the release is %+v", release)
		}
		if release := w.release(w.shops[1]); release.State != fleetv1.ReleaseApplied {
			t.Errorf("a cluster that never fetched the revision has %+v", release)
		}
	})
}

func TestAHaltEndsWhenAClusterThatWentSilentReturnsUnharmed(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		lab := w.shops[0]
		id := w.edit("pos")
		w.settle()
		w.manager.poll(lab.key()) // Its link fails before it has the index.
		lab.offline = true
		w.pass(6)
		w.want(t, fleetv1.RolloutHalted, id, 1)
		lab.offline = false
		w.pass(4)
		w.want(t, fleetv1.RolloutProgressing, id, 2)
	})
}
