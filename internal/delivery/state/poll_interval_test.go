package state_test

import (
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestSilenceIsMeasuredByTheIntervalThatTheClusterLastFetched(t *testing.T) {
	h, configured := newHub(t), time.Hour
	h.PollInterval = func() time.Duration { return configured }
	h.DisconnectAfter = func(fetched time.Duration) time.Duration { return 3 * fetched }
	h.offer("hourly")
	h.Polled(store, 1, time.Hour)

	// The interval is lowered. Neither an event nor a restart means that the cluster knows of that.
	configured = time.Second
	h.offer("every second")
	h.send(simulated.Succeeded("", "hourly"), 0)
	h.expectConnection(t, time.Hour, fleetv1.ConnectedReason)
	h.restart(connected)
	h.expectConnection(t, time.Hour, fleetv1.ConnectedReason)
	h.Polled(store, 1, time.Second)
	h.expectConnection(t, 4*time.Second, fleetv1.DisconnectedReason)

	// It is raised. A cluster that has not fetched that is still expected every second.
	configured = time.Hour
	h.offer("hourly")
	h.send(simulated.Succeeded("", "every second"), 0)
	h.expectConnection(t, 4*time.Second, fleetv1.DisconnectedReason)
	h.Polled(store, 1, time.Hour)
	h.expectConnection(t, 3*time.Hour, fleetv1.ConnectedReason)

	// A status from an earlier release of Tender has no interval, so the configured one is assumed.
	h.Polled(store, 1, 0)
	h.restart(connected)
	configured = time.Second
	h.expectConnection(t, 3*time.Hour, fleetv1.ConnectedReason)
	h.expectConnection(t, time.Second, fleetv1.DisconnectedReason)
}
