package histories

import (
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestAnEditThatIsReportedSoonCostsOneStatusWrite(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		menu := plain{release: "menu", names: []string{"menu-a"}}
		w.writePlain("menu", menu)
		w.pass(2)

		since, prompt, slow := w.observed, w.shops[0], w.shops[1]
		menu.value++
		// In a large fleet, some clusters are planned before the edit has its number, and again only seconds later.
		w.lag([]string{fleetv1.SyncedObjectRevisionKind})
		w.writePlain("menu", menu)
		w.wait(4 * time.Second)
		w.api.hold()
		w.wait(4 * time.Second)
		w.runFlux(prompt, false)
		w.wait(4 * time.Second)
		w.pass(2)
		for s, want := range map[*shop]int{prompt: 1, slow: 2} {
			if got := w.statusWrites(s, since); got != want {
				t.Errorf("the status of %s was written %d times, want %d", s.name, got, want)
			}
		}
	})
}

// statusWrites counts the writes of a Cluster that follow a resourceVersion.
func (w *world) statusWrites(s *shop, since int) (count int) {
	for _, c := range w.api.changesAfter(since) {
		if c.kind == fleetv1.ClusterKind && c.Name == s.name {
			count++
		}
	}
	return count
}
