package delivery

import (
	"cmp"
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// The queue priorities. A change to one cluster, such as a revoked token, is handled before a change to the whole fleet.
const (
	singleClusterPriority = 0
	stagePriority         = -5
	fleetWidePriority     = -10
)

// rolloutStartWait is the longest that an edit waits for the syncedObject controller before it is planned.
const rolloutStartWait = 500 * time.Millisecond

// settleDelay lets the releases that a cluster reports on one after another be settled by one index. It is below reportPause, so that
// their status has that index too.
const settleDelay = 2 * time.Second

func (r *Reconciler) setupPublishing(mgr ctrl.Manager) error {
	if err := errors.Join(mgr.Add(reconciler.AfterWarmup(r.sweep)), mgr.Add(reconciler.AfterWarmup(r.announceFirstPass))); err != nil {
		return err
	}
	return ctrl.NewControllerManagedBy(mgr).Named(r.options.Name).WithOptions(r.options.Controller).
		WatchesRawSource(r.Clusters.Source(r.onCluster)).
		// This withdraws the clusters that were deleted while no controller was watching, or that a new configuration leaves out.
		WatchesRawSource(reconciler.OnStart(func(_ context.Context, queue reconciler.Queue) {
			r.States.Each(func(key types.NamespacedName, _ *state.Record) {
				reconciler.Enqueue(queue, singleClusterPriority, 0, key)
			})
		})).
		WatchesRawSource(r.Sources.Source(r.onSyncedObject)).
		WatchesRawSource(source.Kind(r.SyncableSecrets, client.Object(&corev1.Secret{}), handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue reconciler.Queue) {
				if !e.IsInInitialList {
					r.onSecret(e.Object, queue)
				}
			},
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue reconciler.Queue) {
				if e.ObjectOld.GetResourceVersion() != e.ObjectNew.GetResourceVersion() {
					r.onSecret(e.ObjectNew, queue)
				}
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, queue reconciler.Queue) {
				r.onSecret(e.Object, queue)
			},
		})).
		// A change of log level counts as a reload, so that raising it explains a settled cluster without any edit.
		WatchesRawSource(r.options.OnReload(r.enqueueAll)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue reconciler.Queue) error {
			r.Identity.Changes.Subscribe(ctx, func(struct{}) { go r.enqueueAll(ctx, queue) })
			r.States.Awaited.Subscribe(ctx, func(cluster types.NamespacedName) { reconciler.Enqueue(queue, singleClusterPriority, 0, cluster) })
			r.turns.Subscribe(ctx, func(cluster types.NamespacedName) { reconciler.Enqueue(queue, stagePriority, 0, cluster) })
			r.States.Steered.Subscribe(ctx, func(release types.NamespacedName) {
				r.enqueueWhere(queue, release.Namespace, func(*fleetv1.Cluster) bool { return true })
			})
			r.States.Ledger.Changes.Subscribe(ctx, func(change tokens.Change) {
				if record, _ := r.States.Get(change.Cluster); change.NewIncarnation && !record.Built.IsZero() {
					reconciler.Enqueue(queue, singleClusterPriority, 0, change.Cluster)
				}
			})
			r.States.Changes.Subscribe(ctx, func(change state.Change) { onRecord(&change, queue) })
			return nil
		})).
		Complete(r)
}

// onRecord enqueues a cluster whose index no longer fits what the hub knows about it.
func onRecord(change *state.Change, queue reconciler.Queue) {
	switch {
	case change.Reindex:
		reconciler.Enqueue(queue, singleClusterPriority, 0, change.Cluster)
	case !change.After.LinkOutdated():
	case change.After.AwaitsOutcome():
		reconciler.Enqueue(queue, fleetWidePriority, settleDelay, change.Cluster)
	default:
		reconciler.Enqueue(queue, fleetWidePriority, 0, change.Cluster)
	}
}

// onCluster ignores updates that change only the status, because a rollout makes thousands of those.
func (r *Reconciler) onCluster(change index.Change, queue reconciler.Queue) {
	before, after := change.Before, change.After
	if before != nil {
		r.States.Ledger.NoteRevocation(cmp.Or(after, before).Cluster)
	}
	switch {
	case before == nil || after == nil || before.Edited != after.Edited:
		reconciler.Enqueue(queue, singleClusterPriority, 0, change.Key)
	case before.Annotations[fleetv1.ReadmitAnnotation] != after.Annotations[fleetv1.ReadmitAnnotation]:
		reconciler.Enqueue(queue, singleClusterPriority, 0, change.Key)
	case before.ResourceVersion == after.ResourceVersion: // cache.syncPeriod
		reconciler.Enqueue(queue, handler.LowPriority, 0, change.Key)
	}
}

// onSyncedObject enqueues the Clusters that the SyncedObject selects, selected before, or still supplies.
func (r *Reconciler) onSyncedObject(change sourcecache.Change, queue reconciler.Queue) {
	// Under a strategy, an edit is planned once its revision has a number and its clusters have their stages, or after a while without.
	// Any other goes out at once. The clusters that are planned before it has its number are planned again, to the same index.
	var delay time.Duration
	if entry := change.New; entry != nil && entry.Err == nil && !entry.Paused && !entry.Deleting && entry.Rollout.Strategy != nil && !entry.Rollout.Started() {
		delay = rolloutStartWait
	}
	if names, ok := change.OnlyClusters(r.States.SuppliesOnly); ok {
		for _, name := range names {
			reconciler.Enqueue(queue, singleClusterPriority, delay, types.NamespacedName{Namespace: change.Namespace, Name: name})
		}
		return
	}

	if delay == 0 {
		r.States.Outdate(change.Namespace)
	}
	// The clusters of a stage that opens or halts go first.
	var urgent, others []types.NamespacedName
	onlyStages := change.OnlyStages()
	for _, cluster := range r.Clusters.Watched(change.Namespace) {
		before, after := stageOf(change.Old, cluster.Cluster), stageOf(change.New, cluster.Cluster)
		switch {
		case onlyStages && before == after || !r.concerns(change, cluster.Cluster):
		case (before.whyNot == "") != (after.whyNot == "") && change.Old != nil && change.New != nil && change.Old.Source == change.New.Source:
			urgent = append(urgent, cluster.Key)
		default:
			others = append(others, cluster.Key)
		}
	}
	reconciler.Enqueue(queue, stagePriority, delay, urgent...)
	reconciler.Enqueue(queue, fleetWidePriority, delay, others...)
}

// stage is what a rollout says to one cluster.
type stage struct{ whyNot, question string }

func stageOf(entry *sourcecache.Entry, cluster *fleetv1.Cluster) stage {
	if entry == nil {
		return stage{}
	}
	return stage{entry.Rollout.WhyNotAdmitted(cluster), entry.Rollout.Question(cluster)}
}

// concerns reports whether a change of a SyncedObject can alter a cluster's plan.
func (r *Reconciler) concerns(change sourcecache.Change, cluster *fleetv1.Cluster) bool {
	for _, entry := range []*sourcecache.Entry{change.Old, change.New} {
		// An invalid SyncedObject can hold a release on clusters that its selector does not match.
		if entry != nil && (entry.Err != nil || entry.Selects(cluster) || entry.Rollout.Unfinished() && entry.Rollout.SelectedEarlier(cluster)) {
			return true
		}
	}
	record, _ := r.States.Get(client.ObjectKeyFromObject(cluster))
	return record.Built.IsZero() || record.From(change.Name) != nil
}

// onSecret enqueues the Clusters that get a copy of the Secret.
func (r *Reconciler) onSecret(secret client.Object, queue reconciler.Queue) {
	for _, copying := range r.Sources.Copying(client.ObjectKeyFromObject(secret)) {
		if copying.ClusterName != "" {
			reconciler.Enqueue(queue, singleClusterPriority, 0, types.NamespacedName{Namespace: secret.GetNamespace(), Name: copying.ClusterName})
			continue
		}
		r.enqueueWhere(queue, secret.GetNamespace(), func(cluster *fleetv1.Cluster) bool {
			return copying.Selects(cluster) && copying.Copies(secret.GetName(), cluster)
		})
	}
}

func (r *Reconciler) enqueueAll(_ context.Context, queue reconciler.Queue) {
	r.enqueueWhere(queue, "", func(*fleetv1.Cluster) bool { return true })
}

func (r *Reconciler) enqueueWhere(queue reconciler.Queue, namespace string, affected func(*fleetv1.Cluster) bool) {
	var keys []types.NamespacedName
	for _, cluster := range r.Clusters.Watched(namespace) {
		if affected(cluster.Cluster) {
			keys = append(keys, cluster.Key)
		}
	}
	reconciler.Enqueue(queue, fleetWidePriority, 0, keys...)
}
