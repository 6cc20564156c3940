package syncedobject

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

const (
	// recountDelay is the least time between two counts of a SyncedObject whose clusters keep reporting.
	recountDelay = time.Second
	// decisionDelay takes its place under a strategy, where a report may halt the rollout or start its next stage.
	decisionDelay = 200 * time.Millisecond
	// recountPriority puts a count after new specs, and before SyncedObjects that are only checked again.
	recountPriority = handler.LowPriority / 2
)

// SetupWithManager adds the controller to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.options, r.client, r.uncached = options, mgr.GetClient(), mgr.GetAPIReader()
	r.events = mgr.GetEventRecorder(statuswriter.FieldManager(options.Name))
	r.Sources.ExpectDecisions()
	if err := mgr.Add(newRolloutMetrics(mgr.GetCache())); err != nil {
		return err
	}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &fleetv1.RolloutRequest{}, targetField, indexByTarget); err != nil {
		return err
	}
	if err := (&rampRequests{Reconciler: r}).setup(mgr); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		Watches(&fleetv1.SyncedObject{}, handler.Funcs{
			// The source cache announces nothing until it has parsed the initial list, so it may miss an object that is created meanwhile.
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) {
				priority, delay := handler.LowPriority, recountDelay
				if e.IsInInitialList {
					delay = 0
				}
				if status := e.Object.(*fleetv1.SyncedObject).Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
					priority = 0 // Delivery waits for its stages.
				}
				reconciler.Enqueue(queue, priority, delay, client.ObjectKeyFromObject(e.Object))
			},
			// A new spec comes sooner through the source cache. This repairs the status and the finalizer.
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
				if hasAnswers(e.ObjectNew.(*fleetv1.SyncedObject).Status.Rollout) {
					reconciler.Enqueue(queue, 0, 0, client.ObjectKeyFromObject(e.ObjectNew))
				}
				reconciler.Enqueue(queue, handler.LowPriority, r.pace.delay(), client.ObjectKeyFromObject(e.ObjectNew))
			},
		}).
		// This repairs a revision's outcome, and records a revision again that was deleted.
		Watches(&fleetv1.SyncedObjectRevision{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) { enqueueOwner(queue, e.Object) },
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) { enqueueOwner(queue, e.ObjectNew) },
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) { enqueueOwner(queue, e.Object) },
		}).
		Watches(&fleetv1.RolloutRequest{}, enqueueTarget(false)).
		WatchesRawSource(r.Sources.Source(func(change sourcecache.Change, queue reconciler.Queue) {
			reconciler.Enqueue(queue, 0, 0, change.NamespacedName)
		})).
		WatchesRawSource(r.Clusters.Source(r.onClusterChange)).
		WatchesRawSource(r.secretChanges()).
		WatchesRawSource(reconciler.OnStart(func(ctx context.Context, queue reconciler.Queue) {
			if r.States != nil {
				r.States.Changes.Subscribe(ctx, func(change state.Change) { r.onRecordChange(queue, &change) })
			}
		})).
		// A settled SyncedObject logs nothing at a raised verbosity until it is reconciled again.
		WatchesRawSource(options.OnReload(func(_ context.Context, queue reconciler.Queue) {
			reconciler.Enqueue(queue, handler.LowPriority, 0, r.Sources.Keys()...)
		})).
		Complete(r)
}

// enqueueTarget enqueues the release of each RolloutRequest about a ramp, or else the SyncedObject of each other one.
func enqueueTarget(ofRamps bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, request client.Object) []ctrl.Request {
		if target := targetOf(request); target.isRamp == ofRamps {
			return []ctrl.Request{{NamespacedName: target.NamespacedName}}
		}
		return nil
	})
}

// enqueueOwner enqueues the SyncedObject of a revision.
func enqueueOwner(queue reconciler.Queue, object client.Object) {
	key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.(*fleetv1.SyncedObjectRevision).Spec.SyncedObject}
	reconciler.Enqueue(queue, handler.LowPriority, recountDelay, key)
}

// onClusterChange enqueues the SyncedObjects that count a Cluster differently now. A rollout's status writes enqueue nothing.
func (r *Reconciler) onClusterChange(change index.Change, queue reconciler.Queue) {
	before, after := change.Before.IfWatched(), change.After.IfWatched()
	cluster, inBoth := cmp.Or(after, before), before != nil && after != nil
	newProblem := inBoth && connectionProblem(before.Cluster) != connectionProblem(after.Cluster)
	if cluster == nil || inBoth && before.Hash == after.Hash && !newProblem {
		return
	}
	keys := r.Sources.Matching(cluster.Key, func(entry *sourcecache.Entry) bool {
		selectedBefore, selectedAfter := before != nil && entry.Selects(before.Cluster), after != nil && entry.Selects(after.Cluster)
		if selectedBefore && selectedAfter {
			return newProblem || before.Hash.For(entry.UsesClusterValues) != after.Hash.For(entry.UsesClusterValues)
		}
		return selectedBefore || selectedAfter
	})
	reconciler.Enqueue(queue, recountPriority, r.pace.delay(), keys...)
	// Any label may move a cluster to another stage.
	reconciler.Enqueue(queue, 0, decisionDelay, r.Sources.Matching(cluster.Key, func(entry *sourcecache.Entry) bool { return entry.Rollout.Unfinished() })...)
}

// onRecordChange enqueues the rollouts that a change of a cluster's record may advance, and the SyncedObjects that must be counted again.
func (r *Reconciler) onRecordChange(queue reconciler.Queue, change *state.Change) {
	if !r.options.Covers(change.Cluster.Namespace) {
		return
	}
	keys, staged := suppliersAffectedBy(change)
	for _, key := range staged {
		if entry := r.Sources.Get(key); entry != nil && entry.Rollout.Unfinished() {
			reconciler.Enqueue(queue, 0, decisionDelay, key)
		}
	}
	// While an index cannot be published, the record lacks the SyncedObjects that are new in it.
	if change.Before.Fault != change.After.Fault {
		if cluster := r.Clusters.Get(change.Cluster); cluster != nil {
			keys = append(keys, r.Sources.Matching(change.Cluster, func(entry *sourcecache.Entry) bool { return entry.Selects(cluster.Cluster) })...)
		}
	}
	reconciler.Enqueue(queue, recountPriority, r.pace.delay(), keys...)
}

// suppliersAffectedBy returns the SyncedObjects that a record names, before or after a change, and whose counts the change alters.
// staged are those of them that follow a strategy.
func suppliersAffectedBy(change *state.Change) (keys, staged []types.NamespacedName) {
	before, after := &change.Before, &change.After
	affectsAll := before.Connection != after.Connection || before.Fault != after.Fault || before.IndexFailure != after.IndexFailure ||
		len(before.Releases) != len(after.Releases)
	add := func(release *state.ReleaseRecord) {
		keys = append(keys, types.NamespacedName{Namespace: change.Cluster.Namespace, Name: release.SyncedObject})
		if release.Staged {
			staged = append(staged, keys[len(keys)-1])
		}
	}
	for i := range max(len(before.Releases), len(after.Releases)) {
		if !affectsAll && (before.Releases[i] == after.Releases[i] || before.Releases[i].Status() == after.Releases[i].Status()) &&
			(!after.Releases[i].Staged || before.Releases[i].SameProgress(after.Releases[i]) && !change.Reindex) {
			continue
		}
		if i < len(after.Releases) {
			add(after.Releases[i])
		}
		if i < len(before.Releases) && (i >= len(after.Releases) || before.Releases[i].SyncedObject != after.Releases[i].SyncedObject) {
			add(before.Releases[i])
		}
	}
	return keys, staged
}
