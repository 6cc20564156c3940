package histories

import (
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/test/build"
)

// These are the ways in which a wrong input could go around its ramp.

// inOwnWorld runs a case with strategies or releases that the judges do not know, so it has to judge for itself.
func inOwnWorld(t *testing.T, settings settings, do func(*testing.T, *world)) {
	settings.unjudged = true
	inCalmWorld(t, settings, do)
}

// count counts the shops, deleted ones too, for which something holds.
func (w *world) count(holds func(*shop) bool) int {
	return len(slices.DeleteFunc(slices.Concat(w.shops, w.deleted), func(s *shop) bool { return !holds(s) }))
}

func (w *world) withWrongValue(release string) int {
	return w.count(func(s *shop) bool { return w.wrongValues.Has(s.pinned[release].value) })
}

func (w *world) setStages(stages ...fleetv1.Stage) {
	w.editStrategy(func(spec *fleetv1.RolloutStrategySpec) { spec.Stages = stages })
}

func (w *world) setOffline(offline bool, shops []*shop) {
	for _, s := range shops {
		s.offline = offline
	}
}

func (w *world) relabel(ring string, shops []*shop) {
	for _, s := range shops {
		w.editCluster(s, func(c *cluster) { c.ring = ring })
	}
}

func (w *world) deleteTheFailed() {
	w.deleteShop(w.wrong.takers["pos"][0])
	w.pass(1)
}

func upTo(name string, count int) fleetv1.Stage {
	return fleetv1.Stage{Name: name, UpTo: new(intstr.FromInt(count))}
}

func TestAWrongValueReachesOneCluster(t *testing.T) {
	nothing := func(*world) {}
	for name, test := range map[string]struct{ before, after func(*world) }{
		"though it halts a rollout, which is rolled back": {func(w *world) {
			w.setStages(upTo("most", 5), fleetv1.Stage{Name: "all", UpTo: new(intstr.FromInt(6)), Approval: true})
			w.edit("pos")
			w.pass(5)
		}, nothing},
		"though a stage has just opened": {func(w *world) {
			w.setStages(upTo("first", 1))
			w.edit("pos")
			for w.settle(); !started(new(w.now.apps["pos"].status), fleetv1.RestStage); {
				w.pass(1)
			}
		}, nothing},
		"though clusters return that have missed a revision": {func(w *world) {
			w.editStrategy(func(spec *fleetv1.RolloutStrategySpec) { spec.Stages, spec.MinApplied = nil, new(intstr.FromInt(1)) })
			w.setOffline(true, w.shops[2:])
			w.pass(6)
			w.edit("pos")
			w.pass(6)
		}, func(w *world) { w.setOffline(false, w.shops) }},
		"though a canary is deleted": {func(w *world) {
			w.relabel("north", w.shops[2:])
			w.toggleCanary()
			w.pass(20)
		}, (*world).toggleCanary},
		"though a comment is added": {nothing, func(w *world) { w.write("pos", edit{id: w.now.apps["pos"].edit.id, comment: 1}) }},
		"though a Secret changes":   {nothing, (*world).setSecret},
		"though that is deleted, and the hub is down for long": {nothing, func(w *world) {
			w.deleteTheFailed()
			w.stop()
			w.downUntil = time.Now().Add(5 * tick)
		}},
		"though that is deleted, and windows close": {nothing, func(w *world) {
			w.deleteTheFailed()
			w.windows = true
			w.setStrategy()
		}},
		"though that is deleted, and the release is paused": {nothing, func(w *world) {
			w.deleteTheFailed()
			w.setPaused("pos", true)
			w.pass(1)
			w.setPaused("pos", false)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inOwnWorld(t, settings{embedded: true, rollback: true}, func(t *testing.T, w *world) {
				test.before(w)
				w.importValue(true)
				w.pass(3)
				test.after(w)
				if w.pass(30); w.withWrongValue("pos") != 1 {
					t.Errorf("it has reached %d", w.withWrongValue("pos"))
				}
			})
		})
	}
}

func TestAValueThatCutsTheLinkAfterItsSuccessReachesOneCluster(t *testing.T) {
	inOwnWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.importValue(false)
		w.cuttingValue = w.now.clusters[w.shops[0].name].value
		w.wantRounds(t, 1, 1, 1, 1, 1, 1, 1, 1)
		if stopped := w.count(func(s *shop) bool { return w.release(s).Reason == fleetv1.ReleaseRampStopped }); stopped != 5 {
			t.Errorf("%d clusters wait for a ramp that has stopped, want 5", stopped)
		}
	})
}

func TestFailuresThatComeOneByOneUseUpTheBudget(t *testing.T) {
	inOwnWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.editStrategy(func(spec *fleetv1.RolloutStrategySpec) { spec.MaxFailed = new(intstr.FromInt(1)) })
		w.setOffline(true, w.shops[1:])
		w.pass(6)
		w.importValue(true)
		for _, s := range w.shops {
			s.offline = false
			w.pass(3)
		}
		if got := w.withWrongValue("pos"); got != 2 {
			t.Errorf("it has reached %d clusters", got)
		}
	})
}

func TestARampThatEndsWithinItsBudgetIsNotShownAsStopped(t *testing.T) {
	for name, disturb := range map[string]func(*world){
		"a cluster is paused, and another fails": func(w *world) {
			w.editCluster(w.shops[0], func(c *cluster) { c.paused = true })
			w.importValue(false)
			w.shops[1].broken = true
		},
		"a cluster goes silent on the change": func(w *world) {
			w.importValue(false)
			w.settle()
			w.editCluster(w.shops[0], func(c *cluster) { c.value = "999" })
			w.cuttingValue = "999"
		},
	} {
		t.Run(name, func(t *testing.T) {
			inOwnWorld(t, settings{embedded: true, quiet: true}, func(t *testing.T, w *world) {
				w.editStrategy(func(spec *fleetv1.RolloutStrategySpec) { spec.MaxFailed = new(intstr.FromInt(1)) })
				disturb(w)
				w.pass(30)
				var clusters []fleetv1.Cluster
				for _, s := range w.shops {
					clusters = append(clusters, *w.clusterOf(s))
				}
				if ramp := view.RampOf("pos", clusters); w.running() < 5 || ramp != nil && ramp.Stopped {
					t.Errorf("%d clusters have the change, and the ramp is %+v", w.running(), ramp)
				}
			})
		})
	}
}

func TestLabelsThatTakeAReleaseAwayRampUp(t *testing.T) {
	inOwnWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.relabel("lab", w.shops)
		w.selectRing("pos", "lab")
		w.pass(20)
		w.relabel("typo", w.shops)
		for _, want := range []int{1, 3, 6} {
			if w.pass(1); w.count(func(s *shop) bool { return len(s.lost) > 0 }) != want {
				t.Fatalf("want %d clusters to have lost it", want)
			}
		}
	})
}

func TestLabelsThatMoveClustersToACanaryRampUp(t *testing.T) {
	inOwnWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.toggleCanary()
		w.pass(20)
		w.relabel("north", w.shops)
		for _, want := range []int{3, 5, 6} {
			if w.pass(2); w.count(func(s *shop) bool { return s.pinned["pos"].app == canary }) != want {
				t.Fatalf("want %d clusters on the canary", want)
			}
		}
	})
}

func TestASharedObjectStaysBehindAStoppedRamp(t *testing.T) {
	inOwnWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.setStages()
		for _, name := range []string{"till", "menu"} {
			so := build.SyncedObject(namespace, name, build.ConfigMaps("both/0/${cluster.values.till}", "both"), build.Substituting)
			so.Spec.RolloutStrategy = strategyName
			w.create(so)
		}
		w.pass(8)
		w.importValue(true)
		w.pass(10)
		for _, s := range w.shops {
			if menu, till := w.contentOf(s.flux.Releases["menu"].Digest), w.contentOf(s.flux.Releases["till"].Digest); menu != till {
				t.Errorf("%s applies two copies of one object, %v and %v", s.name, menu, till)
			}
		}
	})
}

// generate writes a generated release for each shop. It is named till, so that the shops can fail on it.
func (w *world) generate(setting string) {
	for _, s := range w.shops {
		apply(w, syncedObject("till-"+s.name), func(so *fleetv1.SyncedObject) {
			so.Labels = map[string]string{fleetv1.ComponentLabel: "fluentbit", fleetv1.ClusterLabel: s.name}
			so.Spec = build.SyncedObject(namespace, "", build.ConfigMaps("generated/0/"+setting, "generated"), build.Release("till", 0)).Spec
			so.Spec.AllClusters, so.Spec.ClusterSelector, so.Spec.ClusterName = false, nil, s.name
		})
	}
}

func TestAWrongSettingReachesOneClusterAndTheHubRests(t *testing.T) {
	const wrong = "666"
	for name, change := range map[string]func(*world){
		"by itself": func(w *world) { w.generate(wrong) },
		"with restarts during its turn": func(w *world) {
			w.generate(wrong)
			for range 3 {
				w.settle()
				w.restart()
			}
		},
		"while the hub is down for long": func(w *world) {
			w.stop()
			w.generate(wrong)
			w.downUntil = time.Now().Add(5 * tick)
		},
		"just after a restore": func(w *world) {
			w.restore()
			w.settle()
			w.generate(wrong)
		},
	} {
		for _, embedded := range []bool{true, false} {
			t.Run(name, func(t *testing.T) {
				inOwnWorld(t, settings{embedded: embedded}, func(t *testing.T, w *world) {
					w.generate("1")
					w.pass(8)
					w.wrongValues.Insert(wrong)
					change(w)
					w.pass(20)
					since := w.observed
					w.restart()
					if w.pass(10); w.withWrongValue("till") != 1 || w.observed != since {
						t.Errorf("it has reached %d clusters, and the hub has written %d more times", w.withWrongValue("till"), w.observed-since)
					}
				})
			})
		}
	}
}

func TestMaxConcurrentLimitsRemovalsAndFirstDeliveries(t *testing.T) {
	for _, change := range []string{"removal", "first delivery", "removal with restarts", "first delivery with restarts"} {
		t.Run(change, func(t *testing.T) {
			inOwnWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				w.editStrategy(func(spec *fleetv1.RolloutStrategySpec) { spec.Stages, spec.MaxConcurrent = nil, new(intstr.FromInt(1)) })
				w.pass(1)
				done, want := func(s *shop) bool { return s.pinned["till"].app != "" }, 6
				if strings.HasPrefix(change, "removal") {
					done, want = func(s *shop) bool { return len(s.lost) > 0 }, 4
					w.selectRing("pos", "lab")
				} else {
					w.addApp("till", "till")
				}
				for round := range 25 {
					before := w.count(done)
					if w.pass(1); w.count(done) > before+1 {
						t.Errorf("%d clusters change at once", w.count(done)-before)
					}
					if round < 2 && strings.HasSuffix(change, "restarts") {
						w.restart()
					}
				}
				if w.count(done) != want {
					t.Errorf("%d clusters have changed, want %d", w.count(done), want)
				}
			})
		})
	}
}
