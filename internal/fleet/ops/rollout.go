package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	watchtools "k8s.io/client-go/tools/watch"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// RolloutStatus is how far the rollout of a SyncedObject's spec has come.
type RolloutStatus struct {
	SyncedObject *fleetv1.SyncedObject
	// Rollout is nil until the hub has acted on the spec. Strategy is nil if there is none, or the user may not read it.
	Rollout  *view.Rollout
	Strategy *rollout.Strategy
	view.Release
	Freshness freshness.Report
}

// hubPatience is how long a command that does not wait gives the hub to act on a change that has just been made.
const hubPatience = 5 * time.Second

var errManagerIdle = fmt.Errorf("%w: check that the manager runs", view.ErrNotObserved)

// LoadRollout returns the status of a rollout. It often follows an edit at once, so it gives the hub a moment to act on that.
func (f Fleet) LoadRollout(ctx context.Context, obj *fleetv1.SyncedObject) (RolloutStatus, error) {
	waiting, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	// If the wait fails, obj is as it was last read, and rolloutStatus says what is wrong with it.
	_ = f.pollUnedited(waiting, obj, func() (bool, error) {
		_, err := view.RolloutOf(obj)
		return !errors.Is(err, view.ErrNotObserved), nil
	})
	clusters, err := f.ListClusters(ctx, labels.Everything())
	if err != nil {
		return RolloutStatus{}, err
	}
	status, err := f.rolloutStatus(ctx, State{Clusters: clusters, SyncedObjects: []fleetv1.SyncedObject{*obj}})
	if err == nil && status.Rollout == nil {
		err = errManagerIdle
	}
	return status, err
}

// rolloutStatus describes the one SyncedObject of a State.
func (f Fleet) rolloutStatus(ctx context.Context, state State) (status RolloutStatus, err error) {
	obj := &state.SyncedObjects[0]
	status = RolloutStatus{SyncedObject: obj, Freshness: f.statusOf(ctx, state).Freshness}
	if status.Rollout, err = view.RolloutOf(obj); errors.Is(err, view.ErrNotObserved) {
		return status, nil
	} else if err != nil {
		return status, err
	}
	if status.Strategy, err = f.strategyOf(ctx, obj); err != nil && !apierrors.IsForbidden(err) {
		return status, err
	}
	if (status.Rollout.Stopped() || status.Rollout.Failed()) && view.MayChangeSecrets(obj) {
		revisions, err := f.historyOf(ctx, obj)
		if err != nil && !apierrors.IsForbidden(err) {
			return status, err
		}
		status.Rollout.SecretChanges = revisions.SecretChanges()
	}
	status.Counts, status.Ramp = obj.Status.Clusters, view.RampOf(obj.ReleaseName(), state.Clusters)
	status.Holdups = view.HoldupsOf(obj.Name, status.Rollout.Revision, state.Clusters)
	return status, nil
}

// FollowRollout calls show whenever a rollout's status may have changed, until the rollout ends. It fails unless that is a success.
// After an edit, it follows the new revision. A timeout of 0 is for ever.
func (f Fleet) FollowRollout(ctx context.Context, watched *fleetv1.SyncedObject, timeout time.Duration, show func(RolloutStatus) error) error {
	waiting, cancel := watchtools.ContextWithOptionalTimeout(ctx, timeout)
	defer cancel()
	observed, judge := false, newRolloutJudge(f, watched)
	var earlier earlierStop
	err := f.follow(waiting, Query{Clusters: &Filter{}, SyncedObjects: &Filter{Name: watched.Name}}, func(state State) (bool, error) {
		if len(state.SyncedObjects) == 0 {
			return true, errDeletedMeanwhile
		}
		status, err := f.rolloutStatus(waiting, state)
		if err := cmp.Or(err, waiting.Err()); err != nil {
			return true, err
		}
		if status.Rollout != nil || len(status.Freshness.Stale) > 0 {
			err = show(status)
		}
		if err != nil || status.Rollout == nil {
			return false, err
		}
		if !observed && status.Rollout.Stopped() {
			earlier.revision = status.Rollout.Revision
		}
		observed = true
		progress, err := judge.judge(waiting, status.SyncedObject)
		if progress.Staged != nil && progress.Staged.Stopped() && progress.Staged.Revision == earlier.revision {
			return earlier.followRamp(status.Release, progress.failure)
		}
		return progress.Done, cmp.Or(err, progress.failure)
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the watch was interrupted, and the rollout goes on")
	case err != nil && waiting.Err() != nil && !observed:
		return errManagerIdle
	case err != nil && waiting.Err() != nil:
		return fmt.Errorf("the rollout has not ended after %s, and goes on", timeout)
	}
	return err
}

// earlierStop is a halt or a rollback from before a watch began. It ends the watch only once the release's ramp has ended.
type earlierStop struct {
	revision    int32
	sawRamp     bool
	stop, ended settling
}

// followRamp takes why the rollout has stopped. That still fails the watch in the end, because the spec is not delivered.
func (e *earlierStop) followRamp(release view.Release, failure error) (done bool, err error) {
	ramp := release.Ramp
	stopped := ramp != nil && ramp.Stopped
	e.sawRamp = e.sawRamp || ramp.Moving()
	switch ended := e.ended.lasts(!stopped && !ramp.Moving()); {
	case e.stop.lasts(stopped && (release.Counts.Pending == 0 || len(ramp.Failures) > 0)):
		return true, errors.Join(failure, rampStopped(ramp.Message))
	case ended && e.sawRamp:
		return true, fmt.Errorf("the ramp has ended, but %w", failure)
	case ended:
		return true, failure
	}
	return false, nil
}
