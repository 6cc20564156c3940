package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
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

// defaultRequestTimeout is how long the hub gets to record an edit and carry out a request. It covers a change of leader.
const defaultRequestTimeout = time.Minute

var (
	errEditedMeanwhile  = errors.New("someone has edited it meanwhile")
	errAbortPending     = errors.New("the hub has yet to carry out an abort of this rollout: check that the manager runs, and try again afterwards")
	errDeletedMeanwhile = errors.New("it was deleted meanwhile")
)

func (a *app) rolloutApproveCommand() *cobra.Command {
	return a.requestCommand(view.Approve, "approved", &cobra.Command{
		Short: "Start the stage that awaits approval, or go on past a stall, a halt or a rollback",
		Long: `Let a rollout go on that waits for a person.

A stage that awaits approval starts, and a stalled stage passes. A halted rollout accepts the failures so far and goes on.
One that was rolled back starts again from its first stage. An approval covers one step of one revision.`,
	})
}

func (a *app) rolloutPromoteCommand() *cobra.Command {
	return a.requestCommand(view.Promote, "promoted", &cobra.Command{
		Short: "Offer all that waits to every cluster now, whatever its stage and window",
		Long: `Offer the newest revision to every cluster now, with any values and Secrets that were waiting for a window.

It skips stages, soaks, approvals, windows and freezes, and accepts the failures so far. It does not cover later changes.
If the newest revision was rolled back, this sends it out again.`,
	})
}

func (a *app) rolloutAbortCommand() *cobra.Command {
	return a.requestCommand(view.Abort, "aborted", &cobra.Command{
		Short: "Stop an unfinished rollout, and return its clusters to the stable revision",
		Long: `Stop an unfinished rollout. The clusters that took the revision return to the stable one now, whatever their windows.

The spec stays as it is, so this also works on a SyncedObject that is kept in Git. After a rollout is complete, use undo.`,
	})
}

// requestCommand completes the command for a request. done is the word that reports it.
func (a *app) requestCommand(request view.Request, done string, cmd *cobra.Command) *cobra.Command {
	cmd.Use, cmd.Example = request.Verb+" NAME", "  tenderctl rollout "+request.Verb+" -n stores pos"
	timeout := cmd.Flags().Duration("timeout", defaultRequestTimeout, "How long to wait for the hub to carry it out; 0 is for ever")
	dryRun := cmd.Flags().Bool("dry-run", false, "Change nothing, and say what it would do to how many clusters")
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, _ []string) error {
		effect, err := f.request(ctx, obj, request, *timeout, *dryRun)
		if err != nil {
			return fmt.Errorf("syncedobject/%s: %w", obj.Name, err)
		}
		if *dryRun {
			done += " (dry run)"
		}
		fmt.Fprintf(a.Out, "syncedobject/%s revision %d %s: %s\n", obj.Name, obj.Status.Rollout.Revision, done, oneLine(effect))
		return nil
	})
}

// request asks the hub to steer the rollout of obj's generation, waits until it has, and says what that does. It keeps obj up to date.
func (f fleet) request(ctx context.Context, obj *fleetv1.SyncedObject, request view.Request, timeout time.Duration, dryRun bool) (string, error) {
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
func (f fleet) pollUnedited(ctx context.Context, obj *fleetv1.SyncedObject, check func() (done bool, err error)) error {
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

// promoteSaved promotes the revision that sync or undo has just saved, once the hub has recorded it.
func (a *app) promoteSaved(ctx context.Context, f fleet, obj *fleetv1.SyncedObject) error {
	effect, err := f.request(ctx, obj, view.Promote, defaultRequestTimeout, false)
	switch {
	case errors.Is(err, view.ErrNothingWaits), errors.Is(err, view.ErrOldManager):
		return nil // It has gone to every cluster by itself.
	case err != nil:
		return fmt.Errorf("syncedobject/%s is saved, but `tenderctl rollout promote` failed: %w", obj.Name, err)
	}
	fmt.Fprintf(a.Out, "syncedobject/%s revision %d promoted: %s\n", obj.Name, obj.Status.Rollout.Revision, oneLine(effect))
	return nil
}
