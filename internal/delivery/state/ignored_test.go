package state_test

import (
	"strings"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestAnIgnoredEventHasAReason(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=2")
	latest := atVersion(simulated.Succeeded("a", "2"), 20)
	if counted, why := h.Report(store, 1, latest); !counted || why != "" {
		t.Fatalf("the current report was ignored: %s", why)
	}
	h.now = h.now.Add(time.Second)
	for _, test := range []struct {
		event *state.Event
		want  string
	}{
		{simulated.Progressed("a", "2"), "no outcome"},
		{simulated.Succeeded("b", "2"), "no such release"},
		{simulated.Succeeded("a", "1"), "a revision that the cluster is not offered"},
		{simulated.Succeeded("", "older index"), "a revision that the cluster is not offered"},
		{atVersion(simulated.Failed("a", "2", "no"), 10), "already has a later"},
	} {
		if counted, why := h.Report(store, 1, test.event); counted || !strings.Contains(why, test.want) {
			t.Errorf("%+v: counted is %t with the reason %q, want %q", test.event, counted, why, test.want)
		}
	}
}
