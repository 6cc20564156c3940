package delivery

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenderfleet/tender/internal/fleet/index"
)

// sweep checks every second for clusters that have gone silent.
func (r *Reconciler) sweep(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(context.Context) { r.States.Sweep() }, time.Second)
	return nil
}

// announceFirstPass calls OnFirstPass once each Cluster that exists now has been planned, or is gone.
func (r *Reconciler) announceFirstPass(ctx context.Context) error {
	waiting := r.Clusters.Watched("")
	err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		waiting = slices.DeleteFunc(waiting, func(cluster *index.Entry) bool {
			record, _ := r.States.Get(cluster.Key)
			return !record.Built.IsZero() || r.Clusters.Get(cluster.Key) == nil
		})
		return len(waiting) == 0, nil
	})
	if err == nil {
		r.OnFirstPass()
	}
	return nil
}
