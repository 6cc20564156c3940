package delivery

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/test/build"
)

func TestAFlushWaitsForControllersThatHaveNotListedTheClusters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		states := &state.Store{Now: time.Now, DisconnectAfter: func(time.Duration) time.Duration { return time.Minute }}
		cluster := build.Cluster("stores", "store-1")
		states.Track(cluster)
		states.Polled(client.ObjectKeyFromObject(cluster), 1, time.Minute)

		flusher := &Flusher{States: states}
		rebuilt := &statusReconciler{Reconciler: &Reconciler{States: states, Clusters: index.New(nil, "")}}
		if err := flusher.source(rebuilt).Start(t.Context(), nil); err != nil {
			t.Fatal(err)
		}

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := flusher.Flush(ctx); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the flush ended with %v, although it could not compare the cluster's status with its reports", err)
		}
	})
}
