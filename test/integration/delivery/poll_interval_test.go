package delivery_test

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/test/harness"
)

func TestLoweringThePollIntervalDisconnectsNobodyAcrossARestart(t *testing.T) {
	t.Parallel()
	every := func(interval time.Duration) func(*harness.Config) {
		return func(c *harness.Config) { c.Delivery.PollInterval.Duration = interval }
	}
	f := start(t, suite.Hub(), every(time.Hour))
	m := f.join("hourly")
	m.converge("")
	f.wait(m.object, fleetv1.ConnectedCondition, yes, "")
	read := func() *fleetv1.Cluster {
		cluster := &fleetv1.Cluster{}
		harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(m.object), cluster))
		return cluster
	}

	f.EditAccepted(t, every(time.Second))
	harness.Eventually(t, func() error {
		if read().Status.Delivery.Digest == m.Index {
			return fmt.Errorf("the index is still %s", m.Index)
		}
		return nil
	})
	before := read()
	f.Stop()
	f.Start(t)
	harness.Eventually(t, m.Repeat)
	// That is twice the silence which the new interval allows.
	harness.Consistently(t, 7*time.Second, func() error {
		if cluster := read(); !view.IsConnected(cluster) || cluster.ResourceVersion != before.ResourceVersion {
			return fmt.Errorf("the status became %+v, from %+v", cluster.Status, before.Status)
		}
		return nil
	})

	harness.Must(t, m.Poll())
	f.wait(m.object, fleetv1.ConnectedCondition, no, fleetv1.DisconnectedReason)
	if got := m.object.Status.Delivery.PollInterval.Duration; got != time.Second {
		t.Errorf("the status has the interval %s", got)
	}
}
