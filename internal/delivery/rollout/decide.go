package rollout

import (
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Input has everything that decides a rollout's next status.
type Input struct {
	// Status is the result of [Current], for content that is recorded.
	Status fleetv1.RolloutStatus
	// Strategy is nil if the revision goes everywhere at once.
	Strategy *Strategy
	Requests fleetv1.RolloutRequests
	// Paused says that the SyncedObject is paused. The rollout then stands still, but can be aborted.
	Paused bool
	// StableIsLost says that the stable revision is missing, and the rollout may remove the release. A cluster that has lost it is then
	// no member any more, so a stage could pass as empty.
	StableIsLost bool

	Members []Member
	// Previous is the Assignment of the last Decision about this revision, if there was one since the manager started.
	Previous Assignment
	// Stale says that some members' states are from before the last edit. No stage then passes, and no halt ends.
	Stale bool
	Now   time.Time
}

// Decision is a rollout's next status. It must be stored before any cluster is offered what it allows.
type Decision struct {
	Status fleetv1.RolloutStatus
	// Assignment is nil if no cluster's stage matters.
	Assignment Assignment
	// Reason and Message are those of the RolledOut condition.
	Reason, Message string
	// RecheckAt is when the decision changes even if nothing else does. It is zero if it does not.
	RecheckAt time.Time
}

// decider works out one Decision.
type decider struct {
	Decision
	in Input
	// stages are the strategy's, in order. Each points into Status.Stages.
	stages []stageState
	// failures counts over all stages.
	failures failures
}

// Decide returns a rollout's next status.
func Decide(in Input) Decision {
	d := &decider{Decision: Decision{Status: *in.Status.DeepCopy()}, in: in}
	status := &d.Status
	if takeRequest(status, in.Requests.Abort, &status.Handled.Abort) && status.Phase != fleetv1.RolloutComplete && in.Strategy != nil {
		status.Phase, status.HaltedAt = fleetv1.RolloutRolledBack, nil
		// The order of requests that wait together is not known, so the abort wins.
		takeRequest(status, in.Requests.Approve, &status.Handled.Approve)
		takeRequest(status, in.Requests.Promote, &status.Handled.Promote)
	}
	if in.Strategy != nil && status.Phase != fleetv1.RolloutComplete {
		status.Strategy = in.Strategy.Name
	}
	if in.Paused && status.Phase != fleetv1.RolloutComplete {
		d.explain(fleetv1.SyncPausedReason, "the rollout of revision %d stands still: set spec.paused to false to resume", status.Revision)
		return d.Decision
	}

	// An approval is about the clusters as they stand, so it is left until that is known.
	approved := !in.Stale && takeRequest(status, in.Requests.Approve, &status.Handled.Approve)
	promoted := takeRequest(status, in.Requests.Promote, &status.Handled.Promote)
	if promoted {
		status.PromotedAt = new(metav1.NewMicroTime(in.Now.Truncate(time.Microsecond)))
	}
	switch {
	case status.Phase == fleetv1.RolloutComplete, in.Strategy == nil, in.Strategy.Err != nil && promoted:
		d.complete()
	case in.Strategy.Err == nil:
		d.advance(approved, promoted)
	}
	if in.Strategy != nil && in.Strategy.Err != nil {
		d.explain(StrategyReason(in.Strategy), "the release is held, because %v", in.Strategy.Err)
	}
	return d.Decision
}

// StrategyReason is the reason of a condition about a strategy that has an Err.
func StrategyReason(strategy *Strategy) string {
	if errors.Is(strategy.Err, ErrMissing) {
		return fleetv1.StrategyMissingReason
	}
	return fleetv1.StrategyInvalidReason
}

func (d *decider) explain(reason, format string, args ...any) {
	d.Reason, d.Message = reason, fmt.Sprintf(format, args...)
}

func (d *decider) enter(phase fleetv1.RolloutPhase, format string, args ...any) {
	d.Status.Phase = phase
	d.explain(string(phase), format, args...)
}

// now is the time as a status stores it. It is rounded up, so that no wait that is measured from it ends early.
func (d *decider) now() *metav1.Time {
	return new(metav1.NewTime(d.in.Now.Add(time.Second - 1).Truncate(time.Second)))
}

// elapsed reports whether a duration has passed since a moment. If not, it has the decision made again when it has.
func (d *decider) elapsed(since *metav1.Time, duration time.Duration) bool {
	end := since.Add(duration)
	if duration <= 0 || !d.in.Now.Before(end) {
		return true
	}
	d.RecheckAt = end
	return false
}

func (d *decider) complete() {
	status := &d.Status
	status.Stable, status.Stage, status.HaltedAt, d.Assignment = status.Revision, "", nil, nil
	if status.Strategy == "" {
		d.enter(fleetv1.RolloutComplete, "revision %d follows no RolloutStrategy, so it is offered to every cluster at once", status.Revision)
	} else {
		d.enter(fleetv1.RolloutComplete, "revision %d has passed every stage", status.Revision)
	}
}

// advance moves a rollout on by as many steps as it can go.
func (d *decider) advance(approved, promoted bool) {
	status := &d.Status
	d.countStages()
	// A failure that has healed gives its allowance back, or the allowance would hide a new one.
	if !d.in.Stale {
		status.AcceptedFailures = min(status.AcceptedFailures, int32(d.failures.failed+d.failures.inDoubt))
	}
	stopped := status.Phase == fleetv1.RolloutHalted || status.Phase == fleetv1.RolloutRolledBack
	if promoted || approved && stopped {
		d.resume(promoted)
	}
	if status.Phase == fleetv1.RolloutRolledBack || d.haltsOrStaysHalted() {
		d.explainStop()
		return
	}

	for i := range d.stages {
		stage := &d.stages[i]
		if stage.PassedAt != nil && i < len(d.stages)-1 {
			continue
		}
		status.Stage = stage.Name
		// An approval is for what the person saw, so it is spent on the stage at which the rollout stood.
		approved := approved && stage.Name == d.in.Status.Stage
		if stage.StartedAt == nil {
			if stage.spec.Approval && !d.nothingLeftFrom(i) && (!approved || d.in.Status.Phase != fleetv1.RolloutAwaitingApproval) {
				d.enter(fleetv1.RolloutAwaitingApproval,
					"the stage %s needs approval before it gets revision %d: run `tenderctl rollout approve`", stage.Name, status.Revision)
				return
			}
			stage.StartedAt, approved = d.now(), false
		}
		if !d.passes(stage, approved) {
			return
		}
		stage.PassedAt = d.now()
	}
	d.complete()
}

// nothingLeftFrom reports whether a stage and all later ones are known to be empty. An empty stage still guards those that follow it.
func (d *decider) nothingLeftFrom(first int) bool {
	return !d.in.Stale && !slices.ContainsFunc(d.stages[first:], func(stage stageState) bool { return !stage.empty() })
}

// resume goes on at a person's request, and accepts the failures that they could see.
func (d *decider) resume(promoted bool) {
	status := &d.Status
	for i := range d.stages {
		switch stage := &d.stages[i]; {
		case promoted:
			stage.StartedAt = orElse(stage.StartedAt, d.now())
			if i < len(d.stages)-1 {
				stage.PassedAt = orElse(stage.PassedAt, d.now())
			}
		case status.Phase == fleetv1.RolloutRolledBack:
			// The clusters have returned to the stable revision, so the rollout starts over.
			stage.StartedAt, stage.SoakStartedAt, stage.PassedAt, status.PromotedAt = nil, nil, nil, nil
		}
	}
	status.Phase, status.HaltedAt, status.AcceptedFailures = fleetv1.RolloutProgressing, nil, int32(d.failures.failed)
}

func orElse(moment, fallback *metav1.Time) *metav1.Time {
	if moment != nil {
		return moment
	}
	return fallback
}

// haltsOrStaysHalted halts a rollout that is over its failure budget, ends a halt whose failures have healed, and rolls back one that has lasted too long.
func (d *decider) haltsOrStaysHalted() bool {
	status, strategy := &d.Status, d.in.Strategy
	budget := strategy.maxFailed.roundedDown(d.failures.offered) + int(status.AcceptedFailures)
	// Only reports can end a halt. A hub that was restored without statuses does not know which clusters to hear from.
	healed := !d.in.Stale && d.failures.failed+d.failures.inDoubt <= budget && d.anyStageStarted()
	if d.failures.failed <= budget && (status.Phase != fleetv1.RolloutHalted || healed) {
		status.HaltedAt = nil
		return false
	}

	status.Phase, status.HaltedAt = fleetv1.RolloutHalted, orElse(status.HaltedAt, d.now())
	for _, stage := range d.stages {
		if stage.PassedAt == nil {
			stage.SoakStartedAt = nil
		}
	}
	if strategy.rollbackAfter != nil && d.elapsed(status.HaltedAt, strategy.rollbackAfter.Duration) {
		status.Phase = fleetv1.RolloutRolledBack
	}
	return true
}

func (d *decider) anyStageStarted() bool {
	return slices.ContainsFunc(d.stages, func(stage stageState) bool { return stage.StartedAt != nil })
}

// explainStop says why a rollout is halted or rolled back, and how to go on.
func (d *decider) explainStop() {
	status := &d.Status
	if at := slices.IndexFunc(d.stages, func(stage stageState) bool { return stage.PassedAt == nil }); at >= 0 {
		status.Stage = d.stages[at].Name
	}
	if status.Phase == fleetv1.RolloutRolledBack {
		how, result := "was rolled back", "there is no stable revision, so its clusters keep what they have"
		if status.HaltedAt != nil {
			how = "was rolled back after it halted"
		}
		if status.Stable > 0 {
			result = fmt.Sprintf("its clusters return to revision %d", status.Stable)
		}
		d.enter(status.Phase, "revision %d %s; %s; edit the SyncedObject, or try again with `tenderctl rollout approve`", status.Revision, how, result)
		return
	}

	cause := "it was halted before the hub restarted or was restored, and no reports show that its failures have healed"
	if first := d.failures.first; first != nil {
		cause = fmt.Sprintf("it failed on %d of the %d clusters that were offered it; %s: %s", d.failures.failed, d.failures.offered, first.Name, first.Message)
	}
	next := "edit the SyncedObject, or run `tenderctl rollout abort` or `tenderctl rollout approve`"
	if !d.RecheckAt.IsZero() {
		next = "it is rolled back at " + d.RecheckAt.UTC().Format(time.RFC3339) + " unless it heals"
	}
	d.enter(status.Phase, "revision %d is halted, because %s; %s", status.Revision, cause, next)
}
