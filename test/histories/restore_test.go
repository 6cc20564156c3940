package histories

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// The other judges follow what users ask for, which an older backup takes back. So these histories end with one, and have one promise.

// forwards are actions after which every edit, value and Secret has a higher number than before.
var forwards = []string{"edit", "edit", "approve", "promote", "value", "import", "secret", "outage", "crash", "edit plain", "relabel"}

func TestNoRestoreMovesAClusterBack(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		random := rand.New(rand.NewPCG(seed, 3))
		flip := func() bool { return random.IntN(2) == 0 }
		w := inWorld(t, settings{embedded: flip(), windows: flip(), dependsOn: flip()}, seen, func(_ *testing.T, w *world) {
			live := func() {
				for range 5 {
					w.random = rand.New(rand.NewPCG(random.Uint64(), 2))
					w.act(pick(random, forwards...))
					w.pass(pick(random, 0, 1, 4, 12))
				}
				w.pass(2)
			}
			live()
			backup := w.api.snapshot()
			live()
			w.restoreOlder(backup, flip())
		})
		if w.violation != "" {
			t.Fatalf("seed %d:\n%s", seed, strings.Join(w.log, "\n"))
		}
	}
	if seen["a cluster that is ahead of the hub"] == 0 && *seeds >= defaultSeeds {
		t.Error("the histories are too tame: no cluster is ahead of its hub")
	}
}

// restoreOlder puts the hub back as it was, from a snapshot of etcd or from a backup that has no statuses, and watches the clusters.
func (w *world) restoreOlder(backup []client.Object, statuses bool) {
	w.stop()
	w.logf("RESTORE from an older backup, statuses=%t", statuses)
	w.api, w.rewound = newAPIServer(), true
	for _, object := range backup {
		if status := field(object, "Status"); status.IsValid() && !statuses {
			status.SetZero()
		}
		w.api.store(keyOf(object), object)
	}
	if statuses {
		w.restoredAt = time.Now()
	}
	for _, s := range w.shops {
		s.offline = w.random.IntN(3) == 0
	}
	w.restart()
	for range 3 {
		w.pass(8)
		w.crash()
		pick(w.random, w.shops...).offline = false
	}
	for _, s := range w.shops {
		if slices.ContainsFunc(w.clusterOf(s).Status.Delivery.Releases, func(r fleetv1.ReleaseStatus) bool { return r.Reason == fleetv1.ReleaseUnexplained }) {
			w.seen["a cluster that is ahead of the hub"]++
		}
	}
}

// checkForwards judges a change that a hub makes after it was put back.
func (w *world) checkForwards(s *shop, from, to pin) {
	number := func(text string) int { return must(strconv.Atoi("0" + text)) }
	if to.edit < from.edit || number(to.value) < number(from.value) || number(to.plainSecret()) < number(from.plainSecret()) {
		w.violate("a restore moves %s back", s.name)
	}
}

// snapshot returns a copy of every object.
func (a *apiServer) snapshot() (objects []client.Object) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, object := range a.sorted(func(objectKey, client.Object) bool { return true }) {
		objects = append(objects, clone(object))
	}
	return objects
}
