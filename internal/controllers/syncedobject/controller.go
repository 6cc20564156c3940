// Package syncedobject validates each SyncedObject, sums up what its clusters
// report, and keeps one that asks for removal until the removal is on record.
package syncedobject

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/catalog"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/feedback"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects/status,verbs=patch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// Parts are what the controller works with.
type Parts struct {
	Catalog *catalog.Catalog
	// Ledger is nil while the delivery controller is off.
	Ledger *feedback.Ledger
}

type reconciler struct {
	Parts
	options  controllers.Options
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	writes   controllers.Memo[string]
	roster   roster
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// This is the cache's own copy, which may be a megabyte: nothing below changes it.
	so := &fleetv1.SyncedObject{}
	if err := r.client.Get(ctx, request.NamespacedName, so, client.UnsafeDisableDeepCopy); err != nil {
		r.writes.Forget(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	entry := r.Catalog.Get(request.NamespacedName)
	if entry == nil || entry.UID != so.UID || entry.Generation != so.Generation {
		log.FromContext(ctx).V(4).Info("The catalog has not parsed this generation yet")
		return reconcile.Result{RequeueAfter: coalesce}, nil
	}
	if entry.Deleting {
		return r.finalize(ctx, so, entry)
	}
	if err := r.setFinalizer(ctx, so, entry.Removes); err != nil {
		return reconcile.Result{}, err
	}

	tally := r.tally(so.Namespace, entry)
	if tally.unbuilt > 0 {
		// A status for this generation must not rest on what clusters said of the last.
		log.FromContext(ctx).V(3).Info("Waiting for delivery to build this generation", "clusters", tally.unbuilt)
		return reconcile.Result{RequeueAfter: coalesce / 4}, nil
	}
	return reconcile.Result{}, r.writeStatus(ctx, so, statusOf(so, entry.Source, tally, r.Ledger != nil))
}

// finalize lets a deleted SyncedObject go once each of its Clusters has the removal
// in its status, from where delivery goes on without it. It never waits for a cluster.
func (r *reconciler) finalize(ctx context.Context, so *fleetv1.SyncedObject, entry *catalog.Entry) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(so, fleetv1.RemovalFinalizer) {
		return reconcile.Result{}, nil
	}
	logger := log.FromContext(ctx)
	teardown, err := controllers.Teardown(ctx, r.uncached, so.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	if teardown != "" || !entry.Removes {
		logger.Info("Letting go without removing anything from clusters", "beingDeleted", teardown, "deletionPolicy", so.Spec.DeletionPolicy)
		return reconcile.Result{}, r.setFinalizer(ctx, so, false)
	}
	unrecorded, fault := r.unrecorded(so.Namespace, entry)
	if unrecorded == 0 {
		logger.Info("Every Cluster has the removal on record")
		return reconcile.Result{}, r.setFinalizer(ctx, so, false)
	}
	logger.V(1).Info("Waiting for Clusters to record the removal", "clusters", unrecorded)
	if fault != (feedback.Fault{}) {
		err = r.writeStatus(ctx, so, blockedRemoval(so, fault))
	}
	if err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: coalesce / 2}, nil
}

func (r *reconciler) setFinalizer(ctx context.Context, so *fleetv1.SyncedObject, wanted bool) error {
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
	err := r.client.Patch(ctx, target, patch, client.FieldOwner(controllers.FieldManager(r.options.Name)))
	// After a conflict, the newer version is on its way to the queue.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("changing the finalizers of SyncedObject %s: %w", client.ObjectKeyFromObject(so), err)
	}
	return nil
}

func (r *reconciler) writeStatus(ctx context.Context, so *fleetv1.SyncedObject, status fleetv1.SyncedObjectStatus) error {
	key, have := client.ObjectKeyFromObject(so), so.Status
	changed := controllers.Stamp(so, have.Conditions, status.Conditions) || have.ObservedGeneration != status.ObservedGeneration ||
		have.Clusters != status.Clusters || !slices.Equal(have.Problems, status.Problems)
	if !changed || r.writes.Get(key) == so.ResourceVersion {
		log.FromContext(ctx).V(4).Info("Not writing the status", "changed", changed)
		return nil
	}
	version, err := controllers.ApplyStatus(ctx, r.client, r.options.Name, so, status)
	if err != nil {
		return err
	}
	if version != so.ResourceVersion {
		r.writes.Set(key, so.ResourceVersion)
	}
	log.FromContext(ctx).V(1).Info("Wrote the status", "clusters", status.Clusters, "conditions", status.Conditions)

	for _, after := range status.Conditions {
		before := meta.FindStatusCondition(have.Conditions, after.Type)
		if alarming(after) && (before == nil || before.Reason != after.Reason || before.ObservedGeneration != after.ObservedGeneration) {
			r.events.Eventf(so, nil, corev1.EventTypeWarning, after.Reason, "Deliver", "%s", after.Message)
		}
	}
	return nil
}

// alarming picks the conditions that deserve an Event.
func alarming(condition metav1.Condition) bool {
	return condition.Type == fleetv1.ReadyCondition && condition.Reason == fleetv1.InvalidReason ||
		condition.Type == fleetv1.AppliedCondition && condition.Reason == fleetv1.ApplyFailedReason
}
