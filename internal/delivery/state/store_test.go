package state_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/simulated"
)

// Flux says nothing of a release that has not changed for it, so the hub must not wait for that.
func TestAnEditThatTheClusterNeverSawLeavesItApplied(t *testing.T) {
	h := newHub(t)
	h.offer("first", "a=1")
	h.send(simulated.Succeeded("a", "1"), 0)
	for _, detour := range []string{"a=2", "a="} {
		h.offer("second", detour)
		h.offer("first", "a=1")
		h.expect(t, "a Applied")
	}
	h.offer("second", "a=2")
	h.Polled(store, 1, 0)
	h.offer("first", "a=1")
	h.expect(t, "a Pending")
}

func TestConnectedFlipsOnlyAfterPatienceRunsOut(t *testing.T) {
	h := newHub(t)
	after := func(silence time.Duration, want string) {
		t.Helper()
		h.now = h.now.Add(silence)
		h.Sweep()
		if record, _ := h.Get(store); record.Connection != want {
			t.Fatalf("got %s, want %s", record.Connection, want)
		}
	}
	after(time.Hour, fleetv1.NeverConnectedReason)
	h.Polled(store, 1, 0)
	after(3*time.Minute, fleetv1.ConnectedReason)
	after(time.Second, fleetv1.DisconnectedReason)
	after(time.Hour, fleetv1.DisconnectedReason)
	if h.changes != 2 {
		t.Errorf("two flips made %d changes", h.changes)
	}

	// A hub that starts takes the status's word, and counts from now.
	h.Clear()
	cluster := build.Cluster(store.Namespace, store.Name)
	cluster.Status.Conditions = []metav1.Condition{{Type: fleetv1.ConnectedCondition, Reason: fleetv1.ConnectedReason}}
	h.Track(cluster)
	after(3*time.Minute, fleetv1.ConnectedReason)
	after(time.Second, fleetv1.DisconnectedReason)
}
