package syncedobject

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=rolloutrequests,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=tenderfleet.io,resources=rolloutrequests/status,verbs=patch

const (
	// requestsKept is how many answered requests are kept for each SyncedObject, and for each ramp.
	requestsKept = 30
	// orphansKeptFor is how long a request is kept whose target does not exist. A restore may yet bring that back.
	orphansKeptFor = 24 * time.Hour
	// targetField is the cache's index of RolloutRequests by their targets.
	targetField = "target"
)

// requestTarget is the SyncedObject, or the ramp of the release, that a request is about.
type requestTarget struct {
	types.NamespacedName
	isRamp bool
}

func targetOf(object client.Object) requestTarget {
	request := object.(*fleetv1.RolloutRequest)
	name := request.Spec.SyncedObject + request.Spec.Release
	return requestTarget{types.NamespacedName{Namespace: request.Namespace, Name: name}, request.Spec.Release != ""}
}

func (t requestTarget) indexValue() string { return fmt.Sprint(t.isRamp, "/", t.Name) }

func indexByTarget(object client.Object) []string { return []string{targetOf(object).indexValue()} }

func (r *Reconciler) cachedRequests(ctx context.Context, target requestTarget) ([]fleetv1.RolloutRequest, error) {
	var list fleetv1.RolloutRequestList
	ofTarget := client.MatchingFields{targetField: target.indexValue()}
	err := r.client.List(ctx, &list, client.InNamespace(target.Namespace), ofTarget, client.UnsafeDisableDeepCopy)
	rollout.SortRequests(list.Items)
	return list.Items, err
}

// pendingRequests asks the API server, because the cache may lack an abort, or an answer. They are in order.
func (r *Reconciler) pendingRequests(ctx context.Context, target requestTarget) ([]fleetv1.RolloutRequest, error) {
	var list fleetv1.RolloutRequestList
	if err := r.uncached.List(ctx, &list, client.InNamespace(target.Namespace), client.MatchingLabelsSelector{Selector: rollout.Unanswered()}); err != nil {
		return nil, fmt.Errorf("listing RolloutRequests: %w", err)
	}
	pending := slices.DeleteFunc(list.Items, func(request fleetv1.RolloutRequest) bool {
		return targetOf(&request) != target || request.Outcome() != ""
	})
	rollout.SortRequests(pending)
	return pending, nil
}

// answerRequest gives a request its outcome, which is Done if there is no refusal.
func (r *Reconciler) answerRequest(ctx context.Context, request *fleetv1.RolloutRequest, refusal string) error {
	status := fleetv1.RolloutRequestStatus{Outcome: fleetv1.RequestDone}
	if refusal != "" {
		status = fleetv1.RolloutRequestStatus{Outcome: fleetv1.RequestRefused, Message: message.Printable(refusal)}
	}
	if err := r.writeRequestStatus(ctx, request, status); err != nil {
		return client.IgnoreNotFound(err)
	}
	log.FromContext(ctx).Info("Answered a RolloutRequest", "request", request.Name, "action", request.Spec.Action, "user", request.Spec.User,
		"outcome", status.Outcome, "message", status.Message)
	return nil
}

// writeRequestStatus fails if the request has changed since it was read.
func (r *Reconciler) writeRequestStatus(ctx context.Context, request *fleetv1.RolloutRequest, status fleetv1.RolloutRequestStatus) error {
	patch := client.MergeFromWithOptions(request.DeepCopy(), client.MergeFromWithOptimisticLock{})
	request.Status = status
	if err := r.client.Status().Patch(ctx, request, patch, client.FieldOwner(statuswriter.FieldManager(r.options.Name))); err != nil {
		return fmt.Errorf("writing the status of the RolloutRequest %s: %w", request.Name, err)
	}
	return nil
}

// keepHistory looks after a target's answered requests, and reports whether it has others. owner is its SyncedObject, or nil.
func (r *Reconciler) keepHistory(ctx context.Context, target requestTarget, owner *fleetv1.SyncedObject) (anyPending bool, err error) {
	all, err := r.cachedRequests(ctx, target)
	if err != nil {
		return false, err
	}
	count := len(all)
	answered := slices.DeleteFunc(all, func(request fleetv1.RolloutRequest) bool { return request.Outcome() == "" })
	anyPending = len(answered) < count
	for len(answered) > requestsKept && err == nil {
		// An older refusal goes first, so that a script which keeps being refused does not erase who steered.
		refused := func(request fleetv1.RolloutRequest) bool { return request.Outcome() == fleetv1.RequestRefused }
		at := max(slices.IndexFunc(answered[:len(answered)-requestsKept/3], refused), 0)
		err = r.deleteRequest(ctx, &answered[at])
		answered = slices.Delete(answered, at, at+1)
	}
	for i := 0; err == nil && i < len(answered); i++ {
		// A conflict means that the cache is behind, and its next event brings the request back here.
		if err = client.IgnoreNotFound(r.fileRequest(ctx, &answered[i], owner)); apierrors.IsConflict(err) {
			err = nil
		}
	}
	return anyPending, err
}

// fileRequest gives an answered request its owner and the metadata that a backup keeps. After a restore, it gives it its status back.
func (r *Reconciler) fileRequest(ctx context.Context, cached *fleetv1.RolloutRequest, owner *fleetv1.SyncedObject) error {
	adopt := owner != nil && metav1.GetControllerOfNoCopy(cached) == nil
	if cached.Status.Outcome == "" {
		return r.writeRequestStatus(ctx, cached.DeepCopy(), fleetv1.RolloutRequestStatus{Outcome: cached.Outcome(), Message: "it was restored from a backup"})
	}
	if !adopt && cached.Labels[fleetv1.OutcomeLabel] != "" {
		return nil
	}
	request := cached.DeepCopy()
	metav1.SetMetaDataAnnotation(&request.ObjectMeta, fleetv1.RequestedAtAnnotation, cached.RequestedAt().UTC().Format(time.RFC3339))
	metav1.SetMetaDataLabel(&request.ObjectMeta, fleetv1.OutcomeLabel, string(cached.Outcome()))
	if adopt {
		request.OwnerReferences = append(request.OwnerReferences, revision.OwnerReference(owner))
		if err := plugin.CheckAdoption(ctx, r.uncached, request); err != nil {
			return err
		}
	}
	patch := client.MergeFromWithOptions(cached, client.MergeFromWithOptimisticLock{})
	if err := r.client.Patch(ctx, request, patch, client.FieldOwner(statuswriter.FieldManager(r.options.Name))); err != nil {
		return fmt.Errorf("updating the RolloutRequest %s: %w", request.Name, err)
	}
	return nil
}

// expireRequests deletes the old requests of a target that does not exist. It returns when the next one is due, or 0.
func (r *Reconciler) expireRequests(ctx context.Context, target requestTarget) (next time.Duration, err error) {
	requests, err := r.cachedRequests(ctx, target)
	for i := 0; err == nil && i < len(requests); i++ {
		if left := time.Until(requests[i].CreationTimestamp.Add(orphansKeptFor)); left > 0 {
			next = sooner(next, left)
		} else {
			err = r.deleteRequest(ctx, &requests[i])
		}
	}
	return next, err
}

func (r *Reconciler) deleteRequest(ctx context.Context, request *fleetv1.RolloutRequest) error {
	if err := r.client.Delete(ctx, request, client.Preconditions{UID: &request.UID}); client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting the RolloutRequest %s: %w", request.Name, err)
	}
	return nil
}
