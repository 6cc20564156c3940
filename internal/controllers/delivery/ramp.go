package delivery

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// rampDelay lets many reports share one step of a ramp, which reads all its clusters.
const rampDelay = 200 * time.Millisecond

// rampReconciler advances the ramps. A request names a release.
type rampReconciler struct{ *Reconciler }

func (r rampReconciler) setup(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named(r.options.Name + "-ramps").WithOptions(r.options.Controller).
		// A ramp must see all its clusters and their strategies, so it waits for both caches.
		WatchesRawSource(r.Clusters.Source(func(index.Change, reconciler.Queue) {})).
		WatchesRawSource(r.Sources.Source(func(change sourcecache.Change, queue reconciler.Queue) {
			release := types.NamespacedName{Namespace: change.Namespace, Name: cmp.Or(change.New, change.Old).Release}
			if r.States.Ramps.Active(release) {
				reconciler.Enqueue(queue, 0, rampDelay, release)
			}
		})).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			r.States.Changes.Subscribe(ctx, func(change state.Change) { r.onRecord(queue, change.Cluster, &change.Before, &change.After) })
			r.States.Steered.Subscribe(ctx, func(release types.NamespacedName) { reconciler.Enqueue(queue, 0, 0, release) })
			// Indexes may have been published before this subscription began.
			for _, cluster := range r.Clusters.Watched("") {
				record, _ := r.States.Get(cluster.Key)
				r.onRecord(queue, cluster.Key, &record)
			}
			return nil
		})).
		Complete(r)
}

// onRecord enqueues the releases of a cluster's records that have a ramp, or need one.
func (r rampReconciler) onRecord(queue reconciler.Queue, cluster types.NamespacedName, records ...*state.Record) {
	for _, record := range records {
		for _, release := range record.Releases {
			key := types.NamespacedName{Namespace: cluster.Namespace, Name: release.Name}
			if release.ConcernsRamp() || release.Ramped && r.States.Ramps.Active(key) {
				reconciler.Enqueue(queue, 0, rampDelay, key)
			}
		}
	}
}

// Reconcile gives the next clusters their turns, and has them planned again.
func (r rampReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	release := request.NamespacedName
	members, strategy := r.members(release)
	step := r.States.Ramps.Advance(release, members, strategy, time.Now())
	for _, name := range step.Replan {
		r.turns.Publish(types.NamespacedName{Namespace: release.Namespace, Name: name})
	}
	switch {
	case step.Stopped != "":
		log.FromContext(ctx).Info("A ramp has stopped", "release", release.String(), "cause", step.Stopped)
	case step.Ended:
		r.States.AcceptRampFailures(release)
	}
	if step.RecheckAt.IsZero() {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{RequeueAfter: max(time.Until(step.RecheckAt), time.Millisecond)}, nil
}

// members returns the clusters on which a release ramps. If their SyncedObjects follow several strategies, the first by name applies.
func (r rampReconciler) members(release types.NamespacedName) (members []ramp.Member, strategy *rollout.Strategy) {
	for _, cluster := range r.Clusters.Watched(release.Namespace) {
		record := r.States.RecordFor(cluster.Cluster)
		of := record.Release(release.Name)
		if of == nil || !of.Ramped && !record.FromStatus() {
			continue
		}
		members = append(members, r.States.RampMember(cluster.Name, &record, of))
		entry := r.Sources.Get(types.NamespacedName{Namespace: release.Namespace, Name: of.SyncedObject})
		if entry != nil && entry.Rollout.Strategy != nil && (strategy == nil || entry.Rollout.Strategy.Name < strategy.Name) {
			strategy = entry.Rollout.Strategy
		}
	}
	return members, strategy
}
