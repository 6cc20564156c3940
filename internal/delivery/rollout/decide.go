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
	Steering
	// Paused says that the SyncedObject is paused. The rollout then stands still, but can be aborted.
	Paused bool
	// StableIsLost says that the stable revision is missing, and the rollout may remove the release. A cluster that has lost it is then
	// no member any more, so a stage could pass as empty.
	StableIsLost bool

	// Content identifies the revision's objects, whatever their comments and selector.
	Content string

	// Members are needed only for an unfinished rollout under a strategy.
	Members []Member
	Reports
	// Resumed says that this is the first Decision about the revision since the manager started, or since a pause.
	Resumed bool
	// Stale says that some members' states are from before the last edit. No stage then passes, and no halt ends.
	Stale bool
	Now   time.Time
}

// Reports is what the clusters show about a SyncedObject's revisions, with or without a strategy.
type Reports struct {
	// Applied says that some cluster has applied the revision, and Failed that it has failed on some.
	Applied, Failed bool
	// Proven is the newest earlier revision that a cluster runs, of those that went everywhere at once.
	// Ran is the newest of those that did not halt. Each is 0 if there is none.
	Proven, Ran int32
}

// Decision is a rollout's next status. It must be stored before any cluster is offered what it allows.
type Decision struct {
	Status fleetv1.RolloutStatus
	// Assignment is nil if no cluster's stage matters.
	Assignment Assignment
	// Outcome is the revision's, or empty if it has none yet.
	Outcome fleetv1.RolloutPhase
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
	stages   []stageState
	failures failures
}

// Decide returns a rollout's next status.
func Decide(in Input) Decision {
	d := &decider{Decision: Decision{Status: *in.Status.DeepCopy()}, in: in}
	status := &d.Status
	if status.Stable = max(status.Stable, in.Proven); status.Stable > 0 {
		status.Fallback = 0
	} else if status.Phase != fleetv1.RolloutRolledBack {
		status.Fallback = max(status.Fallback, in.Ran)
	}
	d.inheritHalt()
	d.decide()
	d.storeMembers()
	switch {
	case status.Stable == status.Revision:
		d.Outcome = fleetv1.RolloutComplete
	case status.Phase == fleetv1.RolloutHalted, status.Phase == fleetv1.RolloutRolledBack:
		d.Outcome = status.Phase
	}
	return d.Decision
}

func (d *decider) decide() {
	in, status := &d.in, &d.Status
	unfinished := status.Phase != fleetv1.RolloutComplete
	if unfinished && in.Strategy != nil {
		if status.Strategy = in.Strategy.Name; in.Strategy.Err == nil && !in.Paused {
			d.countStages()
			d.countFailures()
		}
	}
	approved, promoted := d.takeRequests()
	if unfinished && in.Paused {
		d.explain(fleetv1.SyncPausedReason, "the rollout of revision %d stands still: set spec.paused to false to resume", status.Revision)
		return
	}
	if promoted {
		status.PromotedAt = new(metav1.NewMicroTime(in.Now.Truncate(time.Microsecond)))
	}
	switch {
	case !unfinished, in.Strategy == nil, in.Strategy.Err != nil && promoted:
		d.complete()
	case in.Strategy.Err == nil:
		d.advance(approved, promoted)
	}
	if in.Strategy != nil && in.Strategy.Err != nil {
		d.explain(StrategyReason(in.Strategy), "the release is held, because %v", in.Strategy.Err)
	}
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

// complete offers the revision to every cluster. It becomes the stable one only once a cluster has applied it.
func (d *decider) complete() {
	status := &d.Status
	status.Stage, status.HaltedAt, status.FailedClusters, d.Assignment = "", nil, nil, nil
	if d.hasRun() {
		status.Stable, status.Fallback = status.Revision, 0
	}
	if status.Strategy == "" {
		d.enter(fleetv1.RolloutComplete, "revision %d follows no RolloutStrategy, so it is offered to every cluster at once", status.Revision)
	} else {
		d.enter(fleetv1.RolloutComplete, "revision %d has passed every stage", status.Revision)
	}
	if d.in.Failed && status.Stable != status.Revision {
		d.Outcome = fleetv1.RolloutFailed
		d.explain(string(d.Outcome), "revision %d fails on every cluster that has reported: correct it, or run `tenderctl rollout undo`", status.Revision)
	}
}

// hasRun reports whether a cluster has applied the revision.
func (d *decider) hasRun() bool {
	if d.in.Status.Phase == fleetv1.RolloutComplete || d.in.Strategy == nil {
		return d.in.Applied
	}
	return slices.ContainsFunc(d.in.Members, func(member Member) bool { return member.Progress == Applied && !member.Deselected })
}

// advance moves a rollout on by as many steps as it can go.
func (d *decider) advance(approved, promoted bool) {
	status := &d.Status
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
		if !d.passes(i, approved) || i == len(d.stages)-1 && d.awaitsFirstSuccess() {
			return
		}
		stage.PassedAt = d.now()
	}
	d.complete()
}

// awaitsFirstSuccess keeps a rollout open whose stages were approved while no cluster could apply it, so that it can still halt.
func (d *decider) awaitsFirstSuccess() bool {
	if d.hasRun() || !slices.ContainsFunc(d.in.Members, func(member Member) bool { return !member.Deselected }) {
		return false
	}
	d.enter(fleetv1.RolloutProgressing, "revision %d has reached every stage, and is complete once a cluster has applied it", d.Status.Revision)
	return true
}

// nothingLeftFrom reports whether a stage and all later ones are known to be empty. An empty stage still guards those that follow it.
func (d *decider) nothingLeftFrom(first int) bool {
	return !d.in.Stale && !slices.ContainsFunc(d.stages[first:], func(stage stageState) bool { return !stage.empty() })
}
