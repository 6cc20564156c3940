// Package syncedobject writes each SyncedObject's status: whether it is valid, and what its clusters report.
// Under deletionPolicy Delete, it also keeps a deleted SyncedObject until its Clusters have recorded the removal.
package syncedobject

import (
	"context"
	"time"

	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects/status,verbs=patch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// unpublishedRecountInterval is how often a SyncedObject is counted again while it is outranked on a cluster whose index cannot be
// published. That cluster's record does not change meanwhile, so no event would show that the SyncedObject now wins there.
const unpublishedRecountInterval = 10 * time.Second

// Reconciler writes the status of each SyncedObject, and manages its finalizer.
type Reconciler struct {
	// Sources has the parsed SyncedObjects.
	Sources *sourcecache.Cache
	// States has what each cluster was offered and has reported. It is nil while the delivery controller is disabled.
	States *state.Store

	options  reconciler.Options
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	clusters clusterIndex
	// replacedVersions has the resourceVersion that each object had before its last status write. A cache that still shows it is behind.
	replacedVersions reconciler.ObjectMap[string]
}

// Reconcile counts the clusters of one SyncedObject by their state, and writes the result to its status.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// This is the cache's own copy, which may be a megabyte: nothing below changes it.
	so := &fleetv1.SyncedObject{}
	if err := r.client.Get(ctx, request.NamespacedName, so, client.UnsafeDisableDeepCopy); err != nil {
		r.replacedVersions.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	entry := r.Sources.Get(request.NamespacedName)
	if entry == nil || entry.UID != so.UID || entry.Generation != so.Generation {
		log.FromContext(ctx).V(4).Info("The source cache has not parsed this generation yet")
		return reconcile.Result{RequeueAfter: recountDelay}, nil
	}
	if entry.Deleting {
		return r.finalize(ctx, so, entry)
	}
	if err := r.setFinalizer(ctx, so, entry.Removes); err != nil {
		return reconcile.Result{}, err
	}

	count := r.countClusters(so.Namespace, entry)
	if count.unbuilt > 0 {
		// The status of this generation must not rest on what clusters reported about the one before.
		log.FromContext(ctx).V(3).Info("Waiting for delivery to build this generation", "clusters", count.unbuilt)
		return reconcile.Result{RequeueAfter: recountDelay / 4}, nil
	}
	status := r.statusOf(entry, count)
	if logger := log.FromContext(ctx).V(2); logger.Enabled() {
		logger.Info("Counted the clusters", "clusters", status.Clusters, "outranked", count.Outranked, "conditions", status.Conditions)
	}
	if err := r.writeStatus(ctx, so, status); err != nil {
		return reconcile.Result{}, err
	}
	if count.outrankedUnpublished {
		return reconcile.Result{RequeueAfter: unpublishedRecountInterval}, nil
	}
	return reconcile.Result{}, nil
}
