package state_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestAReportSaysWhichRevisionItIsAbout(t *testing.T) {
	var history revision.History
	for i, hash := range []string{"first", "second", "first"} {
		history = append(history, &fleetv1.SyncedObjectRevision{Spec: fleetv1.SyncedObjectRevisionSpec{Number: int32(i + 1), Hash: hash}})
	}
	mark := func(number int32, hash, digest string) string {
		return flux.Mark{SyncedObject: "a", Number: number, Hash: hash}.Text(digest)
	}
	for name, test := range map[string]struct {
		mark string
		want int32
	}{
		"by its number":                       {mark(1, "first", "digest"), 1},
		"by its hash, if numbers were reused": {mark(1, "second", "digest"), 2},
		"a revision that the hub has lost":    {mark(2, "other", "digest"), 0},
		"the mark of the next digest":         {mark(2, "second", "next"), 0},
		"no mark":                             {"", 0},
	} {
		h := newHub(t)
		h.IdentifyWith(func(types.NamespacedName) *rollout.Rollout {
			return rollout.New(fleetv1.RolloutStatus{}, true, nil, history, nil)
		})
		h.offer("index", "a=")
		event := simulated.Succeeded("a", "digest")
		event.Metadata.Mark = test.mark
		h.send(event, 0)
		if got := h.record().Releases[0].Status(); got.Running != test.want || got.Revision != "digest" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
