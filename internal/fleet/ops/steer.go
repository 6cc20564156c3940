package ops

import (
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// DefaultRequestTimeout is how long the hub gets to record an edit and carry out a request. It covers a change of leader.
const DefaultRequestTimeout = time.Minute

var (
	errEditedMeanwhile  = errors.New("someone has edited it meanwhile")
	errAbortPending     = errors.New("the hub has yet to carry out an abort of this rollout: check that the manager runs, and try again afterwards")
	errDeletedMeanwhile = errors.New("it was deleted meanwhile")
)

// Steer asks the hub to steer the rollout of obj's generation, waits until it has, and says what that does. It keeps obj up to date.
func (f Fleet) Steer(ctx context.Context, obj *fleetv1.SyncedObject, request view.Request, timeout time.Duration, dryRun bool) (string, error) {
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	var value, effect string
	goesOn := request.Annotation != fleetv1.AbortAnnotation
	err := f.pollUnedited(waiting, obj, func() (bool, error) {
		current, err := view.RolloutOf(obj)
		if errors.Is(err, view.ErrNotObserved) {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if goesOn && rollout.AbortIsPending(obj) {
			return false, errAbortPending
		}
		if effect, err = request.Effect(obj, current); err != nil || dryRun {
			return true, err
		}
		// The lock makes sure that the request is about the state that was just checked.
		patch := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{})
		value = rollout.Request(&current.RolloutStatus, rand.String(8))
		metav1.SetMetaDataAnnotation(&obj.ObjectMeta, request.Annotation, value)
		if err = f.Patch(waiting, obj, patch); apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
	if err != nil && ctx.Err() == nil && waiting.Err() != nil {
		return "", fmt.Errorf("nothing was requested, because the hub has not acted on the latest edit after %s: check that the manager runs", timeout)
	} else if err != nil || dryRun {
		return effect, err
	}

	lastAbort := obj.Annotations[fleetv1.AbortAnnotation]
	err = f.pollUnedited(waiting, obj, func() (bool, error) {
		switch abort := obj.Annotations[fleetv1.AbortAnnotation]; {
		case goesOn && abort != lastAbort && abort != "":
			return false, errors.New("an abort has overtaken this request: see `tenderctl rollout status`")
		case obj.Status.Rollout != nil && request.Handled(obj.Status.Rollout) == value:
			return true, nil
		case obj.Annotations[request.Annotation] != value:
			return false, errors.New("another request has replaced this one: see `tenderctl rollout status`")
		}
		return false, nil
	})
	if err != nil && waiting.Err() != nil {
		err = fmt.Errorf("the hub has not carried out the request yet, and will when it can: check that the manager runs, "+
			"or remove the annotation %s to withdraw the request", request.Annotation)
	}
	return effect, err
}

// pollUnedited reads obj again and calls check, until check is done. It fails if the spec changes.
func (f Fleet) pollUnedited(ctx context.Context, obj *fleetv1.SyncedObject, check func() (done bool, err error)) error {
	return wait.PollUntilContextCancel(ctx, followInterval, true, func(ctx context.Context) (bool, error) {
		var latest fleetv1.SyncedObject
		if err := f.Get(ctx, client.ObjectKeyFromObject(obj), &latest); err != nil {
			return false, err
		}
		if latest.UID != obj.UID || latest.Generation != obj.Generation {
			return false, errEditedMeanwhile
		}
		*obj = latest
		return check()
	})
}

// promoteSaved promotes a revision that has just been saved, once the hub has recorded it, and says what that does.
// That is nothing if the revision has gone to every cluster by itself.
func (f Fleet) promoteSaved(ctx context.Context, obj *fleetv1.SyncedObject) (effect string, err error) {
	effect, err = f.Steer(ctx, obj, view.Promote, DefaultRequestTimeout, false)
	switch {
	case errors.Is(err, view.ErrNothingWaits):
		return "", nil
	case err != nil:
		return "", fmt.Errorf("syncedobject/%s is saved, but `tenderctl rollout promote` failed: %w", obj.Name, err)
	}
	return effect, nil
}
