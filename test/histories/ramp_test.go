package histories

import (
	"slices"
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// This file holds changes of the Clusters' values to their ramp.

// wrongImport is a value that every cluster has been given, and that fails on each. It is forgotten once a user does
// something that may let it go on.
type wrongImport struct {
	value string
	// takers are the shops that have taken it by itself, by release. sound says that the fleet was at rest and healthy before.
	takers map[string][]*shop
	sound  bool
	// healthy has the shops and releases that had reported a success when they took it, and stopped the releases on which one has failed.
	healthy sets.Set[delivered]
	stopped sets.Set[string]
}

// keepARampStopped are the actions after which a wrong value must go no further than before.
var keepARampStopped = sets.New("wait", "crash", "hub outage", "add", "delete", "recreate", "edit plain", "break plain", "delete plain", "lose plain")

// importValue gives every cluster a new value.
func (w *world) importValue(wrong bool) {
	value := strconv.Itoa(w.next())
	if w.settle(); wrong {
		sound := w.manager != nil && w.unfinished() == "" && !slices.ContainsFunc(w.shops, func(s *shop) bool { return s.broken || !w.reachable(s) })
		w.wrongValues.Insert(value)
		w.wrong = &wrongImport{
			value: value, takers: map[string][]*shop{}, sound: sound && len(w.failing)+len(w.cutting) == 0,
			healthy: sets.New[delivered](), stopped: sets.New[string](),
		}
	}
	for _, s := range w.shops {
		w.editCluster(s, func(c *cluster) { c.value = value })
	}
}

// checkRamp judges a change of a release that a cluster has just fetched.
func (w *world) checkRamp(s *shop, release string, from, to pin) {
	wrong := w.wrong
	if wrong == nil || to.value != wrong.value || from.value == to.value || to.revision() != from.revision() || s.fresh.Has(release) {
		return
	}
	w.seen["a wrong value"]++
	wrong.takers[release] = append(wrong.takers[release], s)
	present := slices.DeleteFunc(slices.Clone(wrong.takers[release]), func(taker *shop) bool { return !slices.Contains(w.shops, taker) })
	switch {
	case wrong.stopped.Has(release) && !w.wrongValues.Has(from.value):
		w.violate("%s gets a wrong value after its ramp has stopped", s.name)
	case wrong.sound && len(present) > 1:
		w.violate("%s is the second to get a wrong value", s.name)
	case s.told[release] == report{digest: from.digest} && !w.wrongValues.Has(from.value):
		wrong.healthy.Insert(delivered{s.name, release})
	}
}

// noteStops records the ramps that a manager at rest must have stopped.
func (w *world) noteStops() {
	if w.wrong == nil {
		return
	}
	for taken := range w.wrong.healthy {
		if s := w.shop(taken.cluster); s != nil && s.told[taken.release] == (report{digest: s.pinned[taken.release].digest, failed: true}) {
			w.wrong.stopped.Insert(taken.release)
		}
	}
}

// running counts the shops that have been told to run pos as it is today.
func (w *world) running() (count int) {
	for _, s := range w.shops {
		if s.pinned["pos"].content == w.now.today("pos", s) {
			count++
		}
	}
	return count
}

// wantRounds has the count after each round of polls. A success in a ramp counts at the poll after it.
func (w *world) wantRounds(t *testing.T, counts ...int) {
	t.Helper()
	for round, want := range counts {
		if w.pass(1); w.running() != want {
			t.Fatalf("after round %d, %d clusters have the change, want %d", round+1, w.running(), want)
		}
	}
}

func (w *world) release(s *shop) fleetv1.ReleaseStatus {
	return w.clusterOf(s).Status.Delivery.Releases[0]
}

func (w *world) clusterOf(s *shop) *fleetv1.Cluster {
	object := &fleetv1.Cluster{ObjectMeta: inFleet(s.name)}
	w.get(object)
	return object
}

func TestEachSuccessOfARampLetsTwoMoreIn(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		w.importValue(false)
		w.wantRounds(t, 1, 1, 3, 3, 6)
		history := w.clusterOf(w.shops[0]).Status.Delivery.History
		if last := history[len(history)-1]; last.State != fleetv1.ReleaseApplied || last.Input != fleetv1.ChangedValues {
			t.Errorf("the history ends with %+v", last)
		}
	})
}

func TestAStoppedRampGoesOnOnlyForAReason(t *testing.T) {
	for name, test := range map[string]struct {
		then func(w *world, failed *shop)
		want []int
	}{
		"a restart":   {func(w *world, _ *shop) { w.restart() }, []int{1, 1, 1, 1, 1, 1, 1, 1}},
		"a deletion":  {func(w *world, failed *shop) { w.deleteShop(failed) }, []int{0, 0, 0, 0, 0, 0, 0, 0}},
		"both":        {func(w *world, failed *shop) { w.deleteShop(failed); w.settle(); w.restart() }, []int{0, 0, 0, 0, 0, 0, 0, 0}},
		"it heals":    {func(w *world, _ *shop) { w.heal() }, []int{1, 1, 2, 2, 4, 4, 6}},
		"a new input": {func(w *world, _ *shop) { w.importValue(false) }, []int{1, 1, 2, 2, 4, 4, 6}},
		"an undo": {func(w *world, _ *shop) {
			for _, s := range w.shops {
				w.editCluster(s, func(c *cluster) { c.value = "0" })
			}
		}, []int{6}},
	} {
		t.Run(name, func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				w.importValue(true)
				w.wantRounds(t, 1, 1, 1)
				failed := w.wrong.takers["pos"][0]
				for _, s := range w.shops {
					if release := w.release(s); s == failed != release.StopsRamp || s != failed && release.Reason != fleetv1.ReleaseRampStopped {
						t.Errorf("%s has %+v", s.name, release)
					}
				}
				w.wrong = nil
				test.then(w, failed)
				w.wantRounds(t, test.want...)
			})
		})
	}
}

func TestAClusterThatIsOfflineHoldsNoPlaceInARamp(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		for _, s := range w.shops[:4] {
			s.offline = true
		}
		w.pass(6)
		w.importValue(false)
		w.wantRounds(t, 1, 1, 2)
	})
}

func TestMaxConcurrentLimitsAStageButNoRollback(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		apply(w, &fleetv1.RolloutStrategy{ObjectMeta: inFleet(strategyName)}, func(strategy *fleetv1.RolloutStrategy) {
			strategy.Spec.MaxConcurrent = new(intstr.FromInt(1))
		})
		stable := w.now.today("pos", w.shops[0])
		w.edit("pos")
		w.wantRounds(t, 1, 2)
		w.request("pos", "abort")
		if w.pass(1); w.shops[0].pinned["pos"].content != stable || w.shops[1].pinned["pos"].content != stable {
			t.Error("the rollback waits for turns")
		}
	})
}
