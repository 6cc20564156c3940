package syncedobject

import (
	"cmp"
	"context"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/view"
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
	r.clusters.byNamespace, r.unwatched.byNamespace = map[string]map[string]*cachedCluster{}, map[string]map[string]*cachedCluster{}
	if err := mgr.Add(newRolloutMetrics(mgr.GetCache())); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		Watches(&fleetv1.SyncedObject{}, handler.Funcs{
			// The source cache announces nothing until it has parsed the initial list, so it may miss an object that is created meanwhile.
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) {
				delay := recountDelay
				if e.IsInInitialList {
					delay = 0
				}
				reconciler.Enqueue(queue, handler.LowPriority, delay, client.ObjectKeyFromObject(e.Object))
			},
			// A new spec comes sooner through the source cache. This repairs the status and the finalizer.
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
				if rollout.RequestsOf(e.ObjectOld.(*fleetv1.SyncedObject)) != rollout.RequestsOf(e.ObjectNew.(*fleetv1.SyncedObject)) {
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
		WatchesRawSource(r.Sources.Source(func(_ context.Context, change sourcecache.Change, queue reconciler.Queue) {
			reconciler.Enqueue(queue, 0, 0, change.NamespacedName)
		})).
		Watches(&fleetv1.Cluster{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) {
				if before, after := r.indexCluster(e.Object, true); !e.IsInInitialList {
					r.onClusterChange(queue, before, after)
				}
			},
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
				before, after := r.indexCluster(e.ObjectNew, true)
				r.onClusterChange(queue, before, after)
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) {
				before, after := r.indexCluster(e.Object, false)
				r.onClusterChange(queue, before, after)
			},
		}).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			if r.States != nil {
				recounts := &reconciler.Batch{Queue: queue, Priority: recountPriority, Gather: r.States.EditTime, Delay: r.pace.delay}
				r.States.Changes.Subscribe(ctx, func(change state.Change) { recounts.Add(r.onRecordChange(queue, &change)...) })
			}
			return nil
		})).
		// A settled SyncedObject logs nothing at a raised verbosity until it is reconciled again.
		WatchesRawSource(options.OnReload(func(_ context.Context, queue reconciler.Queue) {
			reconciler.Enqueue(queue, handler.LowPriority, 0, r.Sources.Keys()...)
		})).
		Complete(r)
}

// enqueueOwner enqueues the SyncedObject of a revision.
func enqueueOwner(queue reconciler.Queue, object client.Object) {
	key := types.NamespacedName{Namespace: object.GetNamespace(), Name: object.(*fleetv1.SyncedObjectRevision).Spec.SyncedObject}
	reconciler.Enqueue(queue, handler.LowPriority, recountDelay, key)
}

// indexCluster brings the index up to date, and returns the Cluster as it was and is there. Either is nil if it is absent.
func (r *Reconciler) indexCluster(obj client.Object, exists bool) (before, after *cachedCluster) {
	key, cluster := client.ObjectKeyFromObject(obj), obj.(*fleetv1.Cluster)
	before = r.clusters.get(key)
	if exists && r.options.Watches(cluster) {
		after = &cachedCluster{Cluster: cluster, key: key, uid: cluster.UID, connectionProblem: connectionProblem(cluster)}
		if before != nil && before.UID == cluster.UID && before.Generation == cluster.Generation && maps.Equal(before.Labels, cluster.Labels) {
			after.hash = before.hash
		} else {
			after.hash = view.HashCluster(cluster)
		}
	}
	r.clusters.put(key, after)
	if exists && after == nil {
		r.unwatched.put(key, &cachedCluster{Cluster: cluster})
	} else {
		r.unwatched.put(key, nil)
	}
	return before, after
}

// onClusterChange enqueues the SyncedObjects that count a Cluster differently now. A rollout's status writes enqueue nothing.
func (r *Reconciler) onClusterChange(queue reconciler.Queue, before, after *cachedCluster) {
	cluster, inBoth := cmp.Or(after, before), before != nil && after != nil
	newProblem := inBoth && before.connectionProblem != after.connectionProblem
	if cluster == nil || inBoth && before.hash == after.hash && !newProblem {
		return
	}
	keys := r.Sources.Matching(cluster.key, func(entry *sourcecache.Entry) bool {
		selectedBefore, selectedAfter := before != nil && entry.Selects(before.Cluster), after != nil && entry.Selects(after.Cluster)
		if selectedBefore && selectedAfter {
			return newProblem || before.hash.For(entry.UsesClusterValues) != after.hash.For(entry.UsesClusterValues)
		}
		return selectedBefore || selectedAfter
	})
	reconciler.Enqueue(queue, recountPriority, r.pace.delay(), keys...)
	// Any label may move a cluster to another stage.
	reconciler.Enqueue(queue, 0, decisionDelay, r.Sources.Matching(cluster.key, func(entry *sourcecache.Entry) bool { return entry.Rollout.Unfinished() })...)
}

// onRecordChange enqueues the rollouts that a change of a cluster's record may advance, and returns the SyncedObjects that must be counted again.
func (r *Reconciler) onRecordChange(queue reconciler.Queue, change *state.Change) []types.NamespacedName {
	if !r.options.Covers(change.Cluster.Namespace) {
		return nil
	}
	keys, staged := suppliersAffectedBy(change)
	for _, key := range staged {
		if entry := r.Sources.Get(key); entry != nil && entry.Rollout.Unfinished() {
			reconciler.Enqueue(queue, 0, decisionDelay, key)
		}
	}
	// While an index cannot be published, the record lacks the SyncedObjects that are new in it.
	if change.Before.Fault != change.After.Fault {
		if cluster := r.clusters.get(change.Cluster); cluster != nil {
			keys = append(keys, r.Sources.Matching(change.Cluster, func(entry *sourcecache.Entry) bool { return entry.Selects(cluster.Cluster) })...)
		}
	}
	return keys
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
