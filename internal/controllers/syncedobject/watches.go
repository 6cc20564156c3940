package syncedobject

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/catalog"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/feedback"
)

// coalesce is the least time between two sums of a SyncedObject whose clusters keep reporting.
const coalesce = time.Second

// Setup adds the controller to a manager.
func Setup(mgr ctrl.Manager, options controllers.Options, parts Parts) error {
	r := &reconciler{
		Parts: parts, options: options, client: mgr.GetClient(), uncached: mgr.GetAPIReader(),
		events: mgr.GetEventRecorder(controllers.FieldManager(options.Name)),
		roster: roster{byNamespace: map[string]map[string]*fleetv1.Cluster{}},
	}
	return ctrl.NewControllerManagedBy(mgr).Named(options.Name).WithOptions(options.Controller).
		Watches(&fleetv1.SyncedObject{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, queue controllers.Queue) {
				if e.IsInInitialList {
					controllers.Enqueue(queue, handler.LowPriority, 0, client.ObjectKeyFromObject(e.Object))
				}
			},
			// New specs come through the catalog. This is for the status and the finalizers.
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, queue controllers.Queue) {
				controllers.Enqueue(queue, handler.LowPriority, coalesce, client.ObjectKeyFromObject(e.ObjectNew))
			},
		}).
		WatchesRawSource(parts.Catalog.Source(func(_ context.Context, change catalog.Change, queue controllers.Queue) {
			controllers.Enqueue(queue, 0, 0, change.NamespacedName)
		})).
		// A Cluster's event enqueues nothing: whatever follows from it shows in the Ledger.
		Watches(&fleetv1.Cluster{}, r.roster.follow(options.Watches)).
		WatchesRawSource(source.Func(func(ctx context.Context, queue controllers.Queue) error {
			if parts.Ledger != nil {
				parts.Ledger.Changes.Subscribe(ctx, func(change *feedback.Change) {
					controllers.Enqueue(queue, handler.LowPriority/2, coalesce, affected(change)...)
				})
			}
			return nil
		})).
		Complete(r)
}

// affected returns the SyncedObjects whose sums a change of one cluster's record alters.
func affected(change *feedback.Change) []types.NamespacedName {
	before, after := &change.Before, &change.After
	all := before.Connection != after.Connection || before.Fault != after.Fault || before.IndexFailure != after.IndexFailure ||
		len(before.Releases) != len(after.Releases)
	var keys []types.NamespacedName
	add := func(release *feedback.Release) {
		keys = append(keys, types.NamespacedName{Namespace: change.Cluster.Namespace, Name: release.SyncedObject})
	}
	for i := range max(len(before.Releases), len(after.Releases)) {
		if !all && before.Releases[i].Status() == after.Releases[i].Status() {
			continue
		}
		if i < len(after.Releases) {
			add(&after.Releases[i])
		}
		if i < len(before.Releases) && (i >= len(after.Releases) || before.Releases[i].SyncedObject != after.Releases[i].SyncedObject) {
			add(&before.Releases[i])
		}
	}
	return keys
}
