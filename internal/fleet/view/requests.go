package view

import (
	"errors"
	"fmt"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Request is something that a person can ask of a rollout.
type Request struct {
	// Verb is the name of the command, and Annotation the one that carries the request to the hub.
	Verb, Annotation string
	// Handled returns the last value of the annotation that the hub has dealt with.
	Handled func(*fleetv1.RolloutStatus) string
	// Effect says what the request would do to a SyncedObject's rollout, and to how many clusters. It fails if the hub would do nothing.
	Effect func(*fleetv1.SyncedObject, *Rollout) (string, error)
}

// The requests.
var (
	Approve = Request{"approve", fleetv1.ApproveAnnotation, func(s *fleetv1.RolloutStatus) string { return s.Handled.Approve }, approveEffect}
	Promote = Request{"promote", fleetv1.PromoteAnnotation, func(s *fleetv1.RolloutStatus) string { return s.Handled.Promote }, promoteEffect}
	Abort   = Request{"abort", fleetv1.AbortAnnotation, func(s *fleetv1.RolloutStatus) string { return s.Handled.Abort }, abortEffect}
)

// ErrNothingWaits is wrapped by the refusal to promote a release that every cluster has been offered.
var ErrNothingWaits = errors.New("there is nothing to promote")

var errPaused = errors.New("it is paused, so its rollout can only be aborted: resume it first, with `tenderctl sync --paused=false`")

func approveEffect(so *fleetv1.SyncedObject, r *Rollout) (string, error) {
	stage := r.sum(func(stage fleetv1.StageStatus) bool { return stage.Name == r.Stage })
	switch total := r.Total(); {
	case r.Complete():
		return "", fmt.Errorf("there is nothing to approve, because the rollout of revision %d is complete", r.Revision)
	case so.Spec.Paused:
		return "", errPaused
	case r.LacksStrategy():
		return "", fmt.Errorf("an approval would do nothing: %s", r.Message)
	case r.Phase == fleetv1.RolloutAwaitingApproval:
		return fmt.Sprintf("the stage %s starts, with %s", r.Stage, clusters(stage.Clusters)), nil
	case r.Phase == fleetv1.RolloutHalted:
		return fmt.Sprintf("the failure on %s is accepted, and the rollout goes on to the remaining %s",
			clusters(total.Failed), clusters(total.Clusters-total.Applied-total.Failed)), nil
	case r.Phase == fleetv1.RolloutRolledBack:
		return fmt.Sprintf("the rollout to %s starts again from the first stage", clusters(total.Clusters)), nil
	case r.Reason == fleetv1.StalledReason, r.Reason == fleetv1.AwaitingWindowReason:
		return fmt.Sprintf("the stage %s passes, with %d of %s applied", r.Stage, stage.Applied, clusters(stage.Clusters)), nil
	}
	return "", fmt.Errorf("nothing awaits approval: %s; to skip all stages and windows, run `tenderctl rollout promote`", r.Message)
}

func promoteEffect(so *fleetv1.SyncedObject, r *Rollout) (string, error) {
	counts, total := so.Status.Clusters, r.Total()
	remaining := total.Clusters - total.Applied - total.Failed
	switch {
	case so.Spec.Paused:
		return "", errPaused
	case r.Phase == fleetv1.RolloutRolledBack:
		return fmt.Sprintf("the rollback ends, and the revision that was rolled back is offered now to %s, regardless of stages and windows",
			clusters(counts.Targeted)), nil
	case r.LacksStrategy():
		remaining = counts.Targeted
	// A cluster that fails is counted as failed, though its fix may be waiting for its window.
	case r.Complete() && counts.Waiting == 0 && (counts.Failed == 0 || r.Strategy == "" && so.Spec.RolloutStrategy == ""):
		return "", fmt.Errorf("%w, because the rollout of revision %d is complete and no cluster waits", ErrNothingWaits, r.Revision)
	case r.Complete():
		remaining = counts.Waiting + counts.Failed
	}
	effect := fmt.Sprintf("it is offered now to the remaining %s, regardless of stages and windows", clusters(remaining))
	if total.Failed > 0 && !r.Complete() {
		effect += fmt.Sprintf(", and the failure on %s is accepted", clusters(total.Failed))
	}
	return effect, nil
}

func abortEffect(_ *fleetv1.SyncedObject, r *Rollout) (string, error) {
	started := r.sum(func(stage fleetv1.StageStatus) bool { return stage.StartedAt != nil })
	switch {
	case r.Complete():
		return "", fmt.Errorf("the rollout of revision %d is complete, so it cannot be aborted: to go back, run `tenderctl rollout undo`", r.Revision)
	case r.Strategy == "":
		return "", fmt.Errorf("revision %d follows no RolloutStrategy, so it cannot be aborted: to go back, run `tenderctl rollout undo`", r.Revision)
	case r.Phase == fleetv1.RolloutRolledBack && r.Stable == 0:
		return "", fmt.Errorf("revision %d is rolled back already, and there is no stable revision: sync a fix, or run `tenderctl unsync`", r.Revision)
	case r.Phase == fleetv1.RolloutRolledBack:
		return "", fmt.Errorf("revision %d is rolled back already: to take it out of the spec too, run `tenderctl rollout undo`", r.Revision)
	case r.Stable == 0:
		return fmt.Sprintf("the rollout stops after %s, and nothing is removed, as there is no stable revision to return to", clusters(started.Clusters)), nil
	case r.Paused():
		return fmt.Sprintf("revision %d is restored on up to %s once the SyncedObject is resumed", r.Stable, clusters(started.Clusters)), nil
	}
	return fmt.Sprintf("revision %d is restored on up to %s", r.Stable, clusters(started.Clusters)), nil
}

func clusters(n int32) string {
	if n == 1 {
		return "1 cluster"
	}
	return fmt.Sprintf("%d clusters", n)
}

// Step is a command that a person may want to run next.
type Step struct {
	Command string `json:"command"`
	Effect  string `json:"effect"`
}

// NextSteps returns the commands that move a rollout on, or back. It is empty if the rollout needs nobody.
func NextSteps(so *fleetv1.SyncedObject, r *Rollout) []Step {
	steps := []Step{}
	add := func(command, flags, effect string) {
		steps = append(steps, Step{fmt.Sprintf("tenderctl %s -n %s %s%s", command, so.Namespace, so.Name, flags), effect})
	}
	addRequest := func(q Request) {
		if effect, err := q.Effect(so, r); err == nil {
			add("rollout "+q.Verb, "", effect)
		}
	}
	switch {
	case so.Spec.Paused:
		add("sync", " --paused=false", "delivery resumes")
	case r.LacksStrategy():
		add("sync", " --rollout-strategy NAME", "it follows that strategy instead")
	case r.Complete() && so.Status.Clusters.Waiting > 0:
		addRequest(Promote)
	default:
		addRequest(Approve)
	}
	// Aborting is suggested only where a person has to act anyway.
	if len(steps) > 0 {
		addRequest(Abort)
	}
	if r.Stopped() && !r.Complete() && r.Stable > 0 {
		add("rollout undo", "", fmt.Sprintf("the spec gets the content of revision %d again", r.Stable))
	}
	return steps
}
