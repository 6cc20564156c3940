package delivery

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// Flusher has the clusters' reports written to their statuses before the process exits. Status writes are put off and
// batched, and Flux does not send a report again once the hub has accepted it.
// It is kept when a change of configuration rebuilds the controllers.
type Flusher struct {
	States *state.Store

	// running is nil while there are no controllers.
	running atomic.Pointer[statusLoop]
}

// statusLoop is the status controller, with its queue.
type statusLoop struct {
	*statusReconciler
	queue reconciler.Queue
}

// source connects the Flusher to a status controller, for as long as that runs.
func (f *Flusher) source(r *statusReconciler) source.Source {
	return source.Func(func(ctx context.Context, queue reconciler.Queue) error {
		if f != nil {
			loop := &statusLoop{r, queue}
			f.running.Store(loop)
			context.AfterFunc(ctx, func() { f.running.CompareAndSwap(loop, nil) })
		}
		return nil
	})
}

// Flush puts each status that lacks a report at the front of the queue, failures first, and waits until all are written.
// The caller must have stopped accepting reports, and must keep the controllers running.
func (f *Flusher) Flush(ctx context.Context) error {
	var waiting []types.NamespacedName
	f.States.Each(func(key types.NamespacedName, record *state.Record) {
		if !record.LastHeard.IsZero() {
			waiting = append(waiting, key)
		}
	})
	err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		if loop := f.running.Load(); loop != nil && loop.knowsEveryCluster() {
			waiting = slices.DeleteFunc(waiting, func(key types.NamespacedName) bool { return !loop.hurry(key) })
		}
		return len(waiting) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("%d Clusters may lack their last reports until Flux repeats them: %w", len(waiting), err)
	}
	return nil
}

// knowsEveryCluster is false while rebuilt controllers load their cache. A Cluster that is missing then may still exist.
func (l *statusLoop) knowsEveryCluster() bool {
	select {
	case <-l.Clusters.Synced():
		return true
	default:
		return false
	}
}

// hurry enqueues a Cluster whose status lacks a report, and returns false for any other.
func (l *statusLoop) hurry(key types.NamespacedName) bool {
	record, _ := l.States.Get(key)
	cluster := l.Clusters.Get(key)
	if cluster == nil || record.UID != cluster.UID {
		return false
	}
	wanted := statusOf(cluster.Cluster, &record, l.States.Ledger.Get(key), nil)
	if !lacksReport(&cluster.Status, &wanted) {
		return false
	}
	priority := singleClusterPriority
	if indexFailed(&wanted) || slices.ContainsFunc(wanted.Delivery.Releases, hasFailed) {
		priority++
	}
	reconciler.Enqueue(l.queue, priority, 0, key)
	return true
}

// lacksReport reports whether a status lacks something that the hub knows only from the cluster. The next leader works
// out by itself that a release is pending, and another wording of a failure can wait until Flux repeats it.
func lacksReport(have, want *fleetv1.ClusterStatus) bool {
	for _, wanted := range want.Delivery.Releases {
		isWritten := func(stored fleetv1.ReleaseStatus) bool {
			stored.Message = wanted.Message
			return sameRelease(stored, wanted)
		}
		if wanted.State != fleetv1.ReleasePending && !slices.ContainsFunc(have.Delivery.Releases, isWritten) {
			return true
		}
	}
	return len(have.Delivery.Releases) > len(want.Delivery.Releases) || indexFailed(have) != indexFailed(want) ||
		have.Delivery.TokenGeneration != want.Delivery.TokenGeneration
}

func hasFailed(release fleetv1.ReleaseStatus) bool { return release.State == fleetv1.ReleaseFailed }

func indexFailed(status *fleetv1.ClusterStatus) bool {
	applied := meta.FindStatusCondition(status.Conditions, fleetv1.AppliedCondition)
	return applied != nil && applied.Reason == fleetv1.IndexFailedReason
}
