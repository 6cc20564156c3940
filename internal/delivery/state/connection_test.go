package state_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

func (h *hub) expectConnection(t *testing.T, after time.Duration, want string) {
	t.Helper()
	h.now = h.now.Add(after)
	if h.Sweep(); h.record().Connection != want {
		t.Fatalf("got %s, want %s", h.record().Connection, want)
	}
}

func TestAWrongTokenOnlyExplainsASilence(t *testing.T) {
	h := newHub(t)
	h.Polled(store, 1, 0)
	for i := range 1000 {
		h.Refused(store)
		h.Refused(types.NamespacedName{Namespace: "stores", Name: fmt.Sprint("nobody-", i)})
		h.expectConnection(t, time.Minute, fleetv1.ConnectedReason)
		h.Polled(store, 1, 0)
	}
	h.expectConnection(t, 4*time.Minute, fleetv1.DisconnectedReason)
	for range 1000 {
		h.Refused(store)
		h.expectConnection(t, 15*time.Minute, fleetv1.TokenRefusedReason)
	}
	h.restart(metav1.Condition{Type: fleetv1.ConnectedCondition, Reason: fleetv1.TokenRefusedReason})
	h.expectConnection(t, time.Hour, fleetv1.TokenRefusedReason)
	h.expectConnection(t, time.Second, fleetv1.DisconnectedReason)
	if h.changes != 4 || h.Len() != 1 {
		t.Errorf("there were %d changes, and are %d records", h.changes, h.Len())
	}
}

func TestAnIdentityIsLostOnlyToClustersThatJoinedWithAnother(t *testing.T) {
	for name, test := range map[string]struct {
		joined      bool
		recorded    string
		hub         state.HubIdentity
		wantRefused bool
	}{
		"the same":                      {true, "a", state.HubIdentity{Fingerprint: "a", AlwaysRecorded: true}, false},
		"another":                       {true, "a", state.HubIdentity{Fingerprint: "b"}, true},
		"not loaded yet":                {true, "a", state.HubIdentity{}, false},
		"an upgrade":                    {true, "", state.HubIdentity{Fingerprint: "a"}, false},
		"an upgrade that lost it":       {true, "", state.HubIdentity{Fingerprint: "b", AlwaysRecorded: true}, true},
		"a cluster that has not joined": {false, "", state.HubIdentity{Fingerprint: "b", AlwaysRecorded: true}, false},
	} {
		h := newHub(t)
		h.Identity = func() state.HubIdentity { return state.HubIdentity{Fingerprint: test.recorded} }
		if test.joined {
			h.Polled(store, 1, 0)
		}
		h.Identity = func() state.HubIdentity { return test.hub }
		h.Sweep()
		if got := h.record(); got.IdentityLost != test.wantRefused || (got.Connection == fleetv1.TokenRefusedReason) != test.wantRefused {
			t.Errorf("%s: got %s, %t", name, got.Connection, got.IdentityLost)
		}
	}
}
