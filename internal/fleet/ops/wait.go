package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Progress is how far a wait for a rollout has come.
type Progress struct {
	// Observed says that the hub has acted on the edit. Outdated says that it wrote the status before the Clusters,
	// or the release's other SyncedObjects, became what they are.
	Observed, Outdated bool
	Counts             fleetv1.ClusterCounts
	// Staged is the rollout, if it follows a strategy.
	Staged *view.Rollout
	// Done ends the wait: with failure if that is set, and else with success, about which there may be a remark.
	Done    bool
	failure error
	remark  string
}

// AwaitRollout follows one generation of a SyncedObject, until all its connected clusters have reported or, under a strategy,
// until its rollout and any ramp end. It fails unless that is a success, and may then have a remark about it.
func (f Fleet) AwaitRollout(ctx context.Context, synced *fleetv1.SyncedObject, timeout time.Duration, show func(Progress)) (remark string, err error) {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var progress Progress
	obj, judge := synced, newRolloutJudge(f, synced)
	query := Query{SyncedObjects: &Filter{Name: synced.Name}}
	err = f.follow(waiting, query, func(state State) (done bool, err error) {
		if len(state.SyncedObjects) == 0 { // The watch may not have the new object yet.
			if state, err = f.Load(waiting, query); err != nil || len(state.SyncedObjects) == 0 {
				return true, cmp.Or(err, errDeletedMeanwhile)
			}
		}
		if obj = &state.SyncedObjects[0]; obj.UID != synced.UID || obj.Generation > synced.Generation {
			return true, errEditedMeanwhile
		}
		seen, err := f.hubHasSeenSecrets(waiting, obj)
		if err != nil {
			return true, err
		}
		if seen && obj.Status.ObservedGeneration >= synced.Generation {
			judged, err := judge.judge(waiting, obj)
			if err != nil {
				return true, err
			}
			progress = judged
			progress.Observed, progress.Counts = true, obj.Status.Clusters
		}
		show(progress)
		return progress.Done, progress.failure
	})
	switch {
	case err == nil:
		return progress.remark, nil
	case ctx.Err() != nil:
		err = errors.New("the wait was interrupted, and the rollout goes on")
	case waiting.Err() != nil && progress.Outdated:
		err = fmt.Errorf("after %s, its status does not count the clusters that it selects now: check that the manager runs", timeout)
	case waiting.Err() != nil && progress.Staged != nil && !progress.Staged.Complete():
		err = fmt.Errorf("its rollout is not complete after %s, and goes on: %s", timeout, progress.Staged.Message)
	case waiting.Err() != nil:
		err = fmt.Errorf("it is not applied after %s, and the rollout goes on. %s", timeout, view.SyncedObjectMessage(obj))
	}
	var problems strings.Builder
	for _, problem := range obj.Status.Problems {
		if obj.Status.ObservedGeneration == synced.Generation && !progress.Outdated {
			fmt.Fprintf(&problems, "\n  %s: %s: %s", problem.Cluster, problem.State, display.OneLine(problem.Message))
		}
	}
	return "", fmt.Errorf("syncedobject/%s: %w%s", synced.Name, err, problems.String())
}

// rolloutJudge decides when a wait for a SyncedObject ends.
type rolloutJudge struct {
	Fleet
	// completeBefore is the number of the revision that was complete when the wait began, or 0.
	completeBefore                  int32
	rampStop, secretsLag, sourceLag settling
}

func newRolloutJudge(f Fleet, obj *fleetv1.SyncedObject) *rolloutJudge {
	judge := &rolloutJudge{Fleet: f}
	if obj.Status.Rollout != nil {
		judge.completeBefore = obj.Status.Rollout.Stable
	}
	return judge
}

// sourcePatience is Flux's default timeout for fetching a source.
const sourcePatience = time.Minute

// mayBeFetchingSource reports whether a release is held for its source, and not for what a revision of that source has.
func mayBeFetchingSource(obj *fleetv1.SyncedObject) bool {
	ready, read := view.CurrentCondition(obj, obj.Status.Conditions, fleetv1.ReadyCondition), obj.ReadSource()
	return ready != nil && ready.Reason == fleetv1.SourceNotReadyReason && (read == nil || read.Failure == "" || read.Revision == "")
}

// judge holds back a failure that may be from before a Secret or a source arrived, until the hub has had time to act on that.
func (j *rolloutJudge) judge(ctx context.Context, obj *fleetv1.SyncedObject) (Progress, error) {
	fetching := mayBeFetchingSource(obj)
	if overdue := j.sourceLag.lastsFor(fetching, sourcePatience); fetching && !overdue {
		return Progress{}, nil
	}
	progress, err := j.judgeStatus(ctx, obj)
	var arrived bool
	if err == nil && progress.failure != nil {
		arrived, err = j.secretsHaveArrived(ctx, obj)
	}
	if overdue := j.secretsLag.lastsFor(arrived, secretsPatience); arrived && !overdue {
		return Progress{}, err
	}
	return progress, err
}

func (j *rolloutJudge) judgeStatus(ctx context.Context, obj *fleetv1.SyncedObject) (Progress, error) {
	staged, err := view.RolloutOf(obj)
	counts := obj.Status.Clusters
	applied := cmp.Or(view.CurrentCondition(obj, obj.Status.Conditions, fleetv1.AppliedCondition), &metav1.Condition{})
	rampHasStopped := applied.Reason == fleetv1.RampStoppedReason
	// While the cluster that failed tries a correction, the stop may be about to end.
	stopLasts := j.rampStop.lasts(rampHasStopped && (counts.Pending == 0 || counts.Failed > 0))
	switch {
	case obj.Status.ObservedGeneration != obj.Generation:
		return Progress{}, nil
	case stopLasts:
		if targets, err := j.targetsOf(ctx, obj); err != nil || !targets.CountedIn(&obj.Status) {
			return Progress{Outdated: true}, err // The correction may be in the Clusters already.
		}
		return Progress{Done: true, failure: rampStopped(applied.Message)}, nil
	case rampHasStopped:
		return Progress{}, nil
	case err != nil || obj.Spec.Paused || staged.Strategy == "" && !staged.LacksStrategy():
		return j.judgeReports(ctx, obj)
	case staged.Stopped():
		return Progress{Done: true, failure: errors.New(staged.Message), Staged: staged}, nil
	case !staged.Complete():
		return Progress{Staged: staged}, nil
	case counts.Targeted == 0 || staged.Stable != staged.Revision:
		return j.judgeReports(ctx, obj) // With no cluster, every stage passes, and that must not look like success.
	case applied.Reason == fleetv1.AwaitingTurnReason, staged.Revision == j.completeBefore && counts.Pending > 0:
		return Progress{}, nil
	}

	complete := Progress{Done: true, Staged: staged}
	if counts.Failed+counts.Held > 0 {
		complete.remark = fmt.Sprintf("The rollout is complete, but it is not running on %s: see `tenderctl rollout status`.",
			display.Counted(counts.Failed+counts.Held, "cluster"))
	}
	if staged.Revision != j.completeBefore || counts.Waiting > 0 {
		return complete, nil
	}
	// There was no rollout to follow, so the wait is for the clusters that were added or changed since.
	progress, err := j.judgeReports(ctx, obj)
	if err != nil || progress.Outdated {
		return progress, err
	}
	return complete, nil
}

// judgeReports judges a status that is about the current generation, by what the clusters have reported.
func (f Fleet) judgeReports(ctx context.Context, obj *fleetv1.SyncedObject) (Progress, error) {
	ready := view.CurrentCondition(obj, obj.Status.Conditions, fleetv1.ReadyCondition)
	if ready != nil && ready.Status == metav1.ConditionFalse {
		switch ready.Reason {
		case fleetv1.PublishFailedReason: // The hub tries again.
			return Progress{}, nil
		case fleetv1.HeldReason: // That depends on the Clusters, so it may be outdated.
		default:
			return Progress{Done: true, failure: errors.New(ready.Message)}, nil
		}
	}
	if obj.Status.Clusters.Pending > 0 {
		return Progress{}, nil
	}
	targets, err := f.targetsOf(ctx, obj)
	if err != nil {
		return Progress{}, err
	}
	return judgeAnsweredRollout(obj, targets), nil
}

// targetsOf reads the Clusters themselves. Editing one changes no generation of the SyncedObject, so its status has to be compared with them.
func (f Fleet) targetsOf(ctx context.Context, obj *fleetv1.SyncedObject) (view.Targets, error) {
	state, err := f.Load(ctx, Query{Clusters: &Filter{}, SyncedObjects: &Filter{}})
	return view.TargetsOf(obj, state.Clusters, state.SyncedObjects), err
}

// judgeAnsweredRollout judges a status in which no cluster is pending.
func judgeAnsweredRollout(obj *fleetv1.SyncedObject, targets view.Targets) Progress {
	failed := func(format string, args ...any) Progress {
		return Progress{Done: true, failure: fmt.Errorf(format, args...)}
	}
	onlyOthersConnected := targets.Targeted.Connected == 0 && targets.Outranked.Connected > 0
	switch counts := obj.Status.Clusters; {
	case !targets.CountedIn(&obj.Status):
		return Progress{Outdated: true}
	case counts.Failed+counts.Held > 0:
		return failed("it is not running on %s", display.Counted(counts.Failed+counts.Held, "cluster"))
	case view.SyncedObjectIs(obj, view.Applied):
		return Progress{Done: true}
	case counts.Targeted == 0 && targets.Outranked.Total == 0:
		return failed("%s", SelectsNone(obj))
	// A canary that was given no priority loses on all its clusters, and that must not look like success.
	case counts.Targeted == 0 && (targets.Tied || !onlyOthersConnected):
		return failed("every cluster that it selects gets release %s from another, such as %s: unsync that, or raise --priority",
			obj.ReleaseName(), targets.Rival)
	case onlyOthersConnected:
		return Progress{Done: true, remark: fmt.Sprintf(
			"No cluster can report on it yet: every connected cluster that it selects gets release %s from another SyncedObject, such as %s.",
			obj.ReleaseName(), targets.Rival)}
	default:
		return Progress{} // Every cluster is offline.
	}
}
