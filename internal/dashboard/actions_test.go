package dashboard

import (
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func TestAnUndoThatSkipsStagesTakesTheVerbPromote(t *testing.T) {
	s := &server{}
	s.lastProbe.Store(&outage{Kind: loggedOut}) // So it goes by the rights that it remembers.
	r := request{Request: httptest.NewRequestWithContext(t.Context(), "GET", "/", nil), fleet: &fleetWatch{rights: cache.NewExpiring()}}
	for _, name := range []string{"shops", fleetv1.DefaultRolloutStrategy} {
		r.fleet.rights.Set(ops.Right{Verb: "promote", Resource: "rolloutstrategies", Name: name}, true, time.Hour)
	}
	for _, c := range []struct {
		strategy        string
		paused, refused bool
	}{{"shops", false, true}, {"shops", true, false}, {"", false, false}} {
		so := &fleetv1.SyncedObject{Spec: fleetv1.SyncedObjectSpec{RolloutStrategy: c.strategy, Paused: c.paused}}
		so.Status.Rollout = &fleetv1.RolloutStatus{Revision: 2, Stable: 1, Phase: fleetv1.RolloutHalted, Strategy: c.strategy}
		history := revision.History{
			{Spec: fleetv1.SyncedObjectRevisionSpec{Number: 1, Hash: "earlier"}},
			{Spec: fleetv1.SyncedObjectRevisionSpec{Number: 2, Hash: revision.Hash(&so.Spec)}},
		}
		why := s.actionsOf(r, so, view.Revisions{SyncedObject: so, History: history}, nil)[undo].Why
		if (why != "") != c.refused || c.refused && !strings.Contains(why, "the verb promote on the RolloutStrategy shops") {
			t.Errorf("%+v: the obstacle is %q", c, why)
		}
	}
}
