package delivery

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// sweep first withdraws the clusters that were deleted while no controller was watching, or that a new configuration leaves out.
// Then it checks every second for clusters that have gone silent.
func (r *Reconciler) sweep(ctx context.Context) error {
	gone := map[types.NamespacedName]bool{}
	r.States.Each(func(key types.NamespacedName, _ *state.Record) { gone[key] = true })
	clusters, err := r.options.Clusters(ctx, r.cache, "")
	if err != nil && ctx.Err() == nil {
		return err
	}
	for i := range clusters {
		delete(gone, client.ObjectKeyFromObject(&clusters[i]))
	}
	for key := range gone {
		if found, _ := r.readCluster(ctx, key, &fleetv1.Cluster{}); !found && ctx.Err() == nil {
			r.withdraw(key)
		}
	}
	go r.announceFirstPass(ctx, clusters)
	for tick := time.Tick(time.Second); ; r.States.Sweep() {
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}

// announceFirstPass calls OnFirstPass once each of the Clusters has been planned, or is gone.
func (r *Reconciler) announceFirstPass(ctx context.Context, clusters []fleetv1.Cluster) {
	if wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for ; len(clusters) > 0; clusters = clusters[1:] {
			key := client.ObjectKeyFromObject(&clusters[0])
			if record, _ := r.States.Get(key); record.Built.IsZero() {
				if found, _ := r.readCluster(ctx, key, &fleetv1.Cluster{}); found {
					return false, nil
				}
			}
		}
		return true, nil
	}) == nil {
		r.OnFirstPass()
	}
}
