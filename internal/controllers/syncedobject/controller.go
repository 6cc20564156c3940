// Package syncedobject writes each SyncedObject's status: whether it is valid, what its clusters report, and how far its rollout
// has come. It records each change as a SyncedObjectRevision, and answers the RolloutRequests.
// Under deletionPolicy Delete, it also keeps a deleted SyncedObject until its Clusters have recorded the removal.
package syncedobject

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects,verbs=get;list;watch;patch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects/status,verbs=patch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters,verbs=get;list;watch
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// unpublishedRecountInterval is how often a SyncedObject is counted again while it is outranked on a cluster whose index cannot be
// published. That cluster's record does not change meanwhile, so no event would show that the SyncedObject now wins there.
const unpublishedRecountInterval = 10 * time.Second

// cacheRetryDelay is how long a cache gets to see a write before the object is reconciled again.
const cacheRetryDelay = 50 * time.Millisecond

// revisionRetryInterval is how soon the upkeep of revisions is tried again after a failure.
const revisionRetryInterval = 10 * time.Second

// Reconciler writes the status and the revisions of each SyncedObject, and manages its finalizer.
type Reconciler struct {
	// Sources has the parsed SyncedObjects.
	Sources *sourcecache.Cache
	// Clusters has the fleet.
	Clusters *index.Index
	// States has what each cluster was offered and has reported. It is nil while the delivery controller is disabled.
	States *state.Store
	// Secrets is set if States is.
	Secrets *Secrets

	options    reconciler.Options
	client     client.Client
	uncached   client.Reader
	events     events.EventRecorder
	lastWrites reconciler.ObjectMap[statusWrite]
	pace       recountPace
}

// Reconcile records a SyncedObject's revision, counts its clusters by their state, advances its rollout, and writes the result to its status.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// This is the cache's own copy, which may be a megabyte: nothing below changes it.
	so := &fleetv1.SyncedObject{}
	if err := r.client.Get(ctx, request.NamespacedName, so, client.UnsafeDisableDeepCopy); err != nil {
		r.lastWrites.Forget(request.NamespacedName)
		if !apierrors.IsNotFound(err) {
			return reconcile.Result{}, err
		}
		next, err := r.settleOrphans(ctx, request.NamespacedName)
		return reconcile.Result{RequeueAfter: retryRequests(ctx, next, err)}, nil
	}
	entry := r.Sources.Get(request.NamespacedName)
	if entry == nil || !entry.IsOf(so) {
		log.FromContext(ctx).V(4).Info("The source cache has not parsed this generation yet")
		return reconcile.Result{RequeueAfter: cacheRetryDelay}, nil
	}
	defer r.Sources.Decided(entry)
	if entry.Deleting {
		_, requestErr := r.settleRequests(ctx, so, entry)
		result, err := r.finalize(ctx, so, entry)
		result.RequeueAfter = retryRequests(ctx, result.RequeueAfter, requestErr)
		return result, err
	}
	cancelling := r.isCancellingRemovals(so, entry)
	if err := r.setFinalizer(ctx, so, entry.Removes || cancelling); err != nil {
		return reconcile.Result{}, err
	}
	if entry.AwaitsSource && so.ReadSource() == nil {
		return reconcile.Result{}, nil // The source controller is about to write the content, or why there is none.
	}
	if r.isTakenByAnotherManager(so) {
		log.FromContext(ctx).V(1).Info("Leaving the SyncedObject to another manager that watches its namespace",
			"otherWatchFilter", so.Status.ObservedClusters.WatchFilter)
		return reconcile.Result{}, nil
	}

	// A revision that cannot be recorded must not keep the counts from being written.
	stored, recordErr := r.recordRevision(ctx, so, entry)
	if errors.Is(recordErr, sourcecache.ErrBehind) {
		return reconcile.Result{RequeueAfter: recountDelay}, nil // The source cache enqueues it sooner, when the revision arrives.
	}
	requests, requestErr := r.settleRequests(ctx, so, entry)
	count := r.countClusters(entry)
	decision := r.decideRollout(so, entry, stored, recordErr, count, requests)
	explainSecrets(decision, entry.History)
	if _, isMissing := errors.AsType[missingSecretError](recordErr); isMissing {
		recordErr = nil
	}

	requeueAfter, err := r.updateStatus(ctx, so, entry, count, decision)
	switch {
	case apierrors.IsConflict(err) || errors.Is(err, sourcecache.ErrBehind):
		return reconcile.Result{RequeueAfter: cacheRetryDelay}, nil
	case err == nil && stored != nil:
		// Clusters are admitted, and outcomes recorded, only once the decision is stored.
		r.Sources.Assign(request.NamespacedName, so.UID, decision.Status.Revision, decision.Assignment)
		// Returning this error would put the rollout's timers behind the queue's backoff.
		if err := r.maintainRevisions(ctx, so, entry, decision, count.unbuilt > 0); err != nil {
			log.FromContext(ctx).Error(err, "Could not update the revisions")
			requeueAfter = sooner(requeueAfter, revisionRetryInterval)
		}
	}
	if err = errors.Join(recordErr, err); err != nil {
		return reconcile.Result{}, err
	}
	if count.outrankedUnpublished || cancelling {
		requeueAfter = sooner(requeueAfter, unpublishedRecountInterval)
	}
	if decision != nil && !decision.RecheckAt.IsZero() {
		requeueAfter = sooner(requeueAfter, max(time.Until(decision.RecheckAt), time.Millisecond))
	}
	return reconcile.Result{RequeueAfter: retryRequests(ctx, requeueAfter, requestErr)}, nil
}

// retryRequests shortens a delay if the RolloutRequests could not be dealt with. That must not hold up the rollout, which may have to halt.
func retryRequests(ctx context.Context, delay time.Duration, err error) time.Duration {
	switch {
	case err == nil:
		return delay
	case apierrors.IsConflict(err) || errors.Is(err, sourcecache.ErrBehind):
		return sooner(delay, decisionDelay)
	}
	log.FromContext(ctx).Error(err, "Could not deal with the RolloutRequests")
	return sooner(delay, recountDelay)
}

// sooner returns the shorter of two delays. A first delay of 0 stands for never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 {
		return b
	}
	return min(a, b)
}
