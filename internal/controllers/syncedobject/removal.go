package syncedobject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// usualRemovalTime is longer than a Cluster's status takes to record a removal, unless the fleet is very large.
const usualRemovalTime = 5 * time.Second

// finalize removes the finalizer of a deleted SyncedObject once the status of each of its Clusters records the removal.
// Delivery carries the removal out from that record, so this never waits for a cluster to answer.
func (r *Reconciler) finalize(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(so, fleetv1.RemovalFinalizer) {
		return reconcile.Result{}, nil
	}
	logger := log.FromContext(ctx)
	leaveObjects := func(teardown string) (reconcile.Result, error) {
		logger.Info("Removing the finalizer, and leaving the objects on the clusters", "beingDeleted", teardown, "deletionPolicy", so.Spec.DeletionPolicy)
		return reconcile.Result{}, r.setFinalizer(ctx, so, false)
	}
	if r.isCancellingRemovals(so, entry) {
		return reconcile.Result{RequeueAfter: recountDelay / 2}, nil
	}
	if !entry.Removes {
		return leaveObjects("")
	}
	unrecorded, fault := r.countUnrecordedRemovals(entry)
	if unrecorded == 0 {
		logger.Info("Removing the finalizer, because no Cluster has yet to record the removal")
		return reconcile.Result{}, r.setFinalizer(ctx, so, false)
	}
	// In a teardown, delivery is frozen and records nothing. Asking costs five requests, so a removal that goes well is spared them.
	var err error
	if fault != (state.Fault{}) || time.Since(so.DeletionTimestamp.Time) > usualRemovalTime {
		var teardown string
		if teardown, err = reconciler.DeletedContainer(ctx, r.uncached, so.Namespace); err != nil {
			return reconcile.Result{}, err
		} else if teardown != "" {
			return leaveObjects(teardown)
		}
	}
	logger.V(1).Info("Waiting for Clusters to record the removal", "clusters", unrecorded)
	if fault != (state.Fault{}) {
		status := blockedRemovalStatus(so, fault)
		statuswriter.CompleteConditions(so, so.Status.Conditions, status.Conditions)
		err = r.writeStatus(ctx, so, status, false)
	}
	if err != nil && !errors.Is(err, sourcecache.ErrBehind) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: recountDelay / 2}, nil
}

func (r *Reconciler) setFinalizer(ctx context.Context, so *fleetv1.SyncedObject, wanted bool) error {
	if controllerutil.ContainsFinalizer(so, fleetv1.RemovalFinalizer) == wanted {
		return nil
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: *so.ObjectMeta.DeepCopy()}
	target.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectKind))
	patch := client.MergeFromWithOptions(target.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if wanted {
		controllerutil.AddFinalizer(target, fleetv1.RemovalFinalizer)
	} else {
		controllerutil.RemoveFinalizer(target, fleetv1.RemovalFinalizer)
	}
	err := r.client.Patch(ctx, target, patch, client.FieldOwner(statuswriter.FieldManager(r.options.Name)))
	// After a conflict, the newer version is on its way to the queue.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("changing the finalizers of SyncedObject %s: %w", client.ObjectKeyFromObject(so), err)
	}
	return nil
}

// isCancellingRemovals reports whether the deletionPolicy has become Orphan, and a Cluster's status has yet to drop a removal.
// Delivery would carry that out if the SyncedObject were gone. A Cluster with a fault is not waited for, as that could take for ever.
func (r *Reconciler) isCancellingRemovals(so *fleetv1.SyncedObject, entry *sourcecache.Entry) bool {
	if entry.Removes || r.States == nil || !controllerutil.ContainsFinalizer(so, fleetv1.RemovalFinalizer) {
		return false
	}
	return slices.ContainsFunc(r.candidateClusters(entry), func(cluster *index.Entry) bool {
		written := view.ReleaseOf(cluster.Cluster, entry.Release)
		record, _ := r.States.Get(cluster.Key)
		return written.State == fleetv1.ReleaseRemoving && written.SyncedObject == entry.Name && record.Fault == state.Fault{}
	})
}

// countUnrecordedRemovals counts the Clusters whose status does not yet show the SyncedObject's deletion.
// It also returns the fault that keeps it from being shown, if there is one.
func (r *Reconciler) countUnrecordedRemovals(entry *sourcecache.Entry) (count int, fault state.Fault) {
	for _, cluster := range r.candidateClusters(entry) {
		written := view.ReleaseOf(cluster.Cluster, entry.Release)
		if written.State == fleetv1.ReleaseRemoving && written.SyncedObject == entry.Name {
			continue
		}
		concerned := entry.Selects(cluster.Cluster) || written.SyncedObject == entry.Name
		if r.States == nil {
			if concerned {
				count, fault = count+1, deliveryDisabled()
			}
			continue
		}
		record, _ := r.States.Get(cluster.Key)
		release := record.From(entry.Name)
		if release != nil && !release.Removed() || concerned && (record.Fault != state.Fault{} || record.Sources < entry.Edited) {
			count, fault = count+1, pickFault(fault, record.Fault)
		}
	}
	return count, fault
}

// blockedRemovalStatus is the status of a deleted SyncedObject whose removal has to wait for a person.
func blockedRemovalStatus(so *fleetv1.SyncedObject, fault state.Fault) fleetv1.SyncedObjectStatus {
	message := "the removal cannot be recorded: " + fault.Message + "; or set deletionPolicy to Orphan, and the clusters keep the objects"
	return fleetv1.SyncedObjectStatus{
		ObservedGeneration: so.Generation, ObservedClusters: so.Status.ObservedClusters, Clusters: so.Status.Clusters, Rollout: so.Status.Rollout,
		Conditions: []metav1.Condition{
			conditions.New(fleetv1.ReadyCondition, false, fault.Reason, message),
			conditions.New(fleetv1.AppliedCondition, false, fault.Reason, message),
		},
	}
}
