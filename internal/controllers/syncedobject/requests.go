package syncedobject

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
)

// A request is carried out exactly once, because the write of the SyncedObject's status that gives it effect also records the answer.
// A later reconcile copies the answer to the request, and only then takes it out of that status.

// steering is the RolloutRequests that a decision has to deal with.
type steering struct {
	// pending have no answer yet, and are in order.
	pending []fleetv1.RolloutRequest
	// copied says that each answer in the SyncedObject's status has reached its request.
	copied bool
}

// settleRequests answers the requests about a SyncedObject that need no decision, and returns the others.
func (r *Reconciler) settleRequests(ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry) (steering, error) {
	var answers []fleetv1.RequestAnswer
	if so.Status.Rollout != nil {
		answers = so.Status.Rollout.Handled.Requests
	}
	target := requestTarget{NamespacedName: entry.Key}
	anyPending, err := r.keepHistory(ctx, target, so)
	if err != nil || !anyPending && len(answers) == 0 {
		return steering{}, err
	}
	requests, err := r.pendingRequests(ctx, target)
	if err != nil {
		return steering{}, err
	}
	result := steering{copied: true}
	for i := range requests {
		request := &requests[i]
		at := slices.IndexFunc(answers, func(answer fleetv1.RequestAnswer) bool { return answer.UID == request.UID })
		switch refusal := r.whyNoDecision(request, so, entry); {
		case at >= 0:
			err = r.answerRequest(ctx, request, answers[at].Refusal)
		case refusal != nil:
			err = r.refuseUnlessBehind(ctx, request, so.ResourceVersion, refusal)
		default:
			result.pending = append(result.pending, *request)
		}
		if err != nil {
			return steering{}, err
		}
	}
	return result, nil
}

// whyNoDecision says why a request is refused without a look at the rollout.
func (r *Reconciler) whyNoDecision(request *fleetv1.RolloutRequest, so *fleetv1.SyncedObject, entry *sourcecache.Entry) error {
	switch {
	case r.States == nil:
		return errors.New(deliveryDisabled().Message)
	case entry.Deleting:
		return errors.New("the SyncedObject is being deleted")
	case entry.Rollout.Generated():
		return fmt.Errorf("the hub generates the SyncedObject, so it has no rollout: to steer its ramp, set release to %s instead", entry.Release)
	case entry.Err != nil:
		return errors.New("the SyncedObject is invalid: edit it, or run `tenderctl rollout undo`")
	case so.Status.Rollout == nil, request.CreationTimestamp.Before(&so.CreationTimestamp):
		return errors.New("the request is older than the rollout, as after a restore: see `tenderctl rollout status`, and ask again")
	}
	return r.checkRestore(request)
}

// checkRestore refuses a request that may have been pending in a snapshot of etcd. It may also have been made while the manager was
// down for long, and so an abort stands: after a restore, no cluster is moved back anyway.
func (r *Reconciler) checkRestore(request *fleetv1.RolloutRequest) error {
	restoredAt := r.States.RestoredAt
	if restoredAt == nil || request.Spec.Action == fleetv1.ActionAbort || !request.CreationTimestamp.Time.Before(restoredAt().Truncate(time.Second)) {
		return nil
	}
	return errors.New("the hub has been down for long since the request was made, and may have been restored: ask again")
}

// settleOrphans refuses the requests about a SyncedObject that does not exist. It returns when to come back for their removal.
func (r *Reconciler) settleOrphans(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	target := requestTarget{NamespacedName: key}
	anyPending, err := r.keepHistory(ctx, target, nil)
	if err != nil {
		return 0, err
	}
	if !anyPending {
		return r.expireRequests(ctx, target)
	}
	requests, err := r.pendingRequests(ctx, target)
	for i := 0; err == nil && i < len(requests); i++ {
		err = r.refuseUnlessBehind(ctx, &requests[i], "", fmt.Errorf("there is no SyncedObject %s in namespace %s", key.Name, key.Namespace))
	}
	return 0, err
}

// refuseUnlessBehind refuses a request on account of one resourceVersion of its SyncedObject, which is empty if there is none.
func (r *Reconciler) refuseUnlessBehind(ctx context.Context, request *fleetv1.RolloutRequest, version string, refusal error) error {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectKind))
	key := types.NamespacedName{Namespace: request.Namespace, Name: request.Spec.SyncedObject}
	if err := r.uncached.Get(ctx, key, live); client.IgnoreNotFound(err) != nil {
		return err
	}
	if live.ResourceVersion != version {
		return sourcecache.ErrBehind
	}
	return r.answerRequest(ctx, request, refusal.Error())
}
