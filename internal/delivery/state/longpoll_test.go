package state_test

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/build"
)

const hold = 5 * time.Minute

func (h *hub) expectLongPoll(t *testing.T, want fleetv1.LongPollState, offered bool, interval time.Duration) {
	t.Helper()
	h.Sweep()
	if h.follow(); h.record().LongPoll != want || h.link.LongPoll != offered || h.link.IndexInterval() != interval {
		t.Fatalf("the long poll is %q, and the index has %+v", h.record().LongPoll, h.link)
	}
}

// holdingHub returns a hub that has just begun to hold a long poll which is known to work.
func holdingHub(t *testing.T) *hub {
	h := newHub(t)
	h.DisconnectAfter = func(interval time.Duration) time.Duration { return interval * 7 / 2 }
	h.settings.Hold = hold
	h.offer("index")
	h.Polled(store, 1, time.Minute)
	h.LongPolled(store, 1, hold, false)
	h.expectLongPoll(t, fleetv1.LongPollOffered, true, time.Minute)
	h.LongPolled(store, 1, hold, true)
	h.expectLongPoll(t, fleetv1.LongPollWorking, true, 10*time.Minute)
	h.Polled(store, 1, 10*time.Minute)
	return h
}

func TestAClusterThatGoesOfflineIsNoticedWithinTheHoldAndAMinute(t *testing.T) {
	h := holdingHub(t)
	h.expectConnection(t, hold, fleetv1.ConnectedReason)
	h.HoldEnded(store, false)
	h.expectConnection(t, 30*time.Second, fleetv1.ConnectedReason)
	h.expectConnection(t, 30*time.Second, fleetv1.DisconnectedReason)
	h.expectLongPoll(t, fleetv1.LongPollOffered, true, time.Minute)
}

func TestALongPollThatWorksOutlastsARestart(t *testing.T) {
	h := holdingHub(t)
	h.restart(connected)
	h.expectConnection(t, 3*time.Minute, fleetv1.ConnectedReason)
	h.expectLongPoll(t, fleetv1.LongPollWorking, true, 10*time.Minute)
	h.expectConnection(t, time.Minute, fleetv1.DisconnectedReason)
}

func TestASuspendedLongPollIsOfferedAgainMoreAndMoreRarely(t *testing.T) {
	h := holdingHub(t)
	for _, wait := range []time.Duration{time.Hour, 2 * time.Hour, 4 * time.Hour} {
		h.SuspendLongPoll(store, fleetv1.LongPollInterrupted)
		h.now = h.now.Add(wait)
		h.expectLongPoll(t, fleetv1.LongPollInterrupted, false, time.Minute)
		h.now = h.now.Add(time.Second)
		h.expectLongPoll(t, fleetv1.LongPollOffered, true, time.Minute)
	}
	h.SuspendLongPoll(store, fleetv1.LongPollInterrupted)
	h.settings.Hold = 50 * time.Second
	h.offer("with another duration")
	h.expectLongPoll(t, fleetv1.LongPollOffered, true, time.Minute)
}

func TestALongPollThatLastsADayIsForgiven(t *testing.T) {
	h := holdingHub(t)
	for range 3 {
		h.SuspendLongPoll(store, fleetv1.LongPollInterrupted)
		h.now = h.now.Add(time.Hour + time.Second)
		h.expectLongPoll(t, fleetv1.LongPollOffered, true, time.Minute)
		h.now = h.now.Add(25 * time.Hour)
	}
}

func TestAHoldThatEndsEarlyLeavesTheClusterAsMuchTimeAsOrdinaryPolls(t *testing.T) {
	for _, brokeOff := range []bool{false, true} {
		h := holdingHub(t)
		h.now = h.now.Add(time.Minute)
		h.HoldEnded(store, brokeOff)
		h.expectConnection(t, 3*time.Minute, fleetv1.ConnectedReason)
		h.expectLongPoll(t, fleetv1.LongPollWorking, true, 10*time.Minute)
		h.expectConnection(t, time.Minute, fleetv1.DisconnectedReason)
	}
}

func TestOnlyASilenceOfItsOwnIsBlamedOnAClustersRevision(t *testing.T) {
	other := types.NamespacedName{Namespace: store.Namespace, Name: "other"}
	for outage, want := range map[bool]int32{true: 0, false: 2} {
		h := holdingHub(t)
		h.Track(build.Cluster(other.Namespace, other.Name))
		h.Published(other, state.Attempt{At: h.now}, state.Index{Digest: "index", Link: h.link})
		h.LongPolled(other, 1, hold, true)

		h.now = h.now.Add(2 * time.Minute)
		offered := &rollout.Version{SyncedObject: "a", Number: 2, Digest: "2"}
		h.publish("edit", []state.Entry{{Name: "a", SyncedObject: "a", Digest: "2", Offered: offered, Staged: true}})
		h.Polled(store, 1, 10*time.Minute)
		h.LongPolled(store, 1, hold, true)
		h.now = h.now.Add(2 * time.Minute)
		if h.HoldEnded(store, true); outage {
			h.HoldEnded(other, true)
		}
		h.expectConnection(t, 4*time.Minute, fleetv1.DisconnectedReason)
		if got := h.record().Release("a").Status().WentSilentOn; got != want {
			t.Errorf("in an outage: %t; the blamed revision is %d", outage, got)
		}
	}
}
