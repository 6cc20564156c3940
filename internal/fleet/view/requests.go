package view

import (
	"errors"
	"fmt"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/display"
)

// Request is something that a person can ask of a rollout.
type Request struct {
	// Verb is the name of the command.
	Verb   string
	Action fleetv1.RolloutAction
	// Effect says what the request would do to a SyncedObject's rollout, and to how many clusters. It fails if the hub would do nothing.
	Effect func(*fleetv1.SyncedObject, *Rollout) (string, error)
}

// The requests.
var (
	Approve = Request{"approve", fleetv1.ActionApprove, approveEffect}
	Promote = Request{"promote", fleetv1.ActionPromote, promoteEffect}
	Abort   = Request{"abort", fleetv1.ActionAbort, abortEffect}
)

// RequestFor returns the request that has an action.
func RequestFor(action fleetv1.RolloutAction) Request {
	return map[fleetv1.RolloutAction]Request{Approve.Action: Approve, Promote.Action: Promote, Abort.Action: Abort}[action]
}

// ErrNothingWaits is wrapped by the refusal to promote a release that every cluster has been offered.
var ErrNothingWaits = errors.New("there is nothing to promote")

func approveEffect(so *fleetv1.SyncedObject, r *Rollout) (string, error) {
	stage := r.sum(func(stage fleetv1.StageStatus) bool { return stage.Name == r.Stage })
	switch total := r.Total(); {
	case r.Complete():
		return "", fmt.Errorf("there is nothing to approve, because the rollout of revision %d is complete", r.Revision)
	case so.Spec.Paused:
		return "", rollout.ErrPaused
	case r.LacksStrategy():
		return "", fmt.Errorf("an approval would do nothing: %s", r.Message)
	case r.Phase == fleetv1.RolloutAwaitingApproval:
		return fmt.Sprintf("the stage %s starts, with %s", r.Stage, clusters(stage.Clusters)) + leavingText(so, r.leaving()), nil
	case r.Phase == fleetv1.RolloutHalted:
		return fmt.Sprintf("the failure on %s is accepted, and the rollout goes on to the remaining %s",
			clusters(total.Failed), clusters(total.Clusters-total.Applied-total.Failed)) + leavingText(so, r.leaving()), nil
	case r.Phase == fleetv1.RolloutRolledBack:
		return fmt.Sprintf("the rollout to %s starts again from the first stage", clusters(total.Clusters)) + leavingText(so, r.leaving()), nil
	case r.Reason == fleetv1.StalledReason, r.Reason == fleetv1.AwaitingWindowReason:
		return fmt.Sprintf("the stage %s passes, with %d of %s applied", r.Stage, stage.Applied, clusters(stage.Clusters)) + leavingText(so, r.leaving()), nil
	}
	return "", fmt.Errorf("nothing awaits approval: %s; to skip all stages and windows, run `tenderctl rollout promote`", r.Message)
}

func promoteEffect(so *fleetv1.SyncedObject, r *Rollout) (string, error) {
	counts, total := so.Status.Clusters, r.Total()
	leaving := r.leaving()
	remaining := total.Clusters - total.Applied - total.Failed - leaving
	switch {
	case so.Spec.Paused:
		return "", rollout.ErrPaused
	case r.Phase == fleetv1.RolloutRolledBack:
		return fmt.Sprintf("the rollback ends, and the revision that was rolled back is offered now to %s, regardless of stages and windows",
			clusters(max(counts.Targeted-leaving, 0))) + leavingText(so, leaving), nil
	case r.LacksStrategy():
		remaining = counts.Targeted - leaving
	// A cluster that fails is counted as failed, though its fix may be waiting for its window.
	case r.Complete() && counts.Waiting == 0 && (counts.Failed == 0 || r.Strategy == "" && so.Spec.RolloutStrategy == ""):
		return "", fmt.Errorf("%w, because the rollout of revision %d is complete and no cluster waits", ErrNothingWaits, r.Revision)
	case r.Complete():
		remaining = counts.Waiting + counts.Failed
	}
	effect := offeredNow(max(remaining, 0))
	if total.Failed > 0 && !r.Complete() {
		effect += fmt.Sprintf(", and the failure on %s is accepted", clusters(total.Failed))
	}
	return effect + leavingText(so, leaving), nil
}

func offeredNow(remaining int32) string {
	return fmt.Sprintf("it is offered now to the remaining %s, regardless of stages and windows", clusters(remaining))
}

// leaving counts the clusters that an unfinished rollout has yet to leave.
func (r *Rollout) leaving() (count int32) {
	for _, stage := range r.Stages {
		if !r.Complete() {
			count += stage.Leaving
		}
	}
	return count
}

// leavingText continues an effect with what happens to the clusters that a SyncedObject no longer selects.
func leavingText(so *fleetv1.SyncedObject, count int32) string {
	switch {
	case count == 0:
		return ""
	case so.Spec.DeletionPolicy == fleetv1.DeletionPolicyDelete:
		return fmt.Sprintf("; the rollout deletes the release from %s that it no longer selects, unless another SyncedObject supplies it", clusters(count))
	}
	return fmt.Sprintf("; the rollout leaves the objects unmanaged on %s that it no longer selects", clusters(count))
}

func abortEffect(_ *fleetv1.SyncedObject, r *Rollout) (string, error) {
	started := r.sum(func(stage fleetv1.StageStatus) bool { return stage.StartedAt != nil })
	switch target := rollout.RollbackTarget(&r.RolloutStatus); {
	case r.Complete():
		return "", fmt.Errorf("the rollout of revision %d is complete, so it cannot be aborted: to go back, run `tenderctl rollout undo`", r.Revision)
	case r.Strategy == "":
		return "", fmt.Errorf("revision %d follows no RolloutStrategy, so it cannot be aborted: to go back, run `tenderctl rollout undo`", r.Revision)
	case r.Phase == fleetv1.RolloutRolledBack && target == 0:
		return "", fmt.Errorf("revision %d is rolled back already, and there is no stable revision: sync a fix, or run `tenderctl unsync`", r.Revision)
	case r.Phase == fleetv1.RolloutRolledBack:
		return "", fmt.Errorf("revision %d is rolled back already: to take it out of the spec too, run `tenderctl rollout undo`", r.Revision)
	case target == 0:
		return fmt.Sprintf("the rollout stops after %s, and nothing is removed, as there is no stable revision to return to", clusters(started.Clusters)), nil
	case r.Paused():
		return fmt.Sprintf("revision %d is restored on up to %s once the SyncedObject is resumed", target, clusters(started.Clusters)), nil
	default:
		return fmt.Sprintf("revision %d is restored on up to %s", target, clusters(started.Clusters)), nil
	}
}

func clusters[N int | int32](n N) string { return display.Counted(n, "cluster") }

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
	if target := rollout.RollbackTarget(&r.RolloutStatus); r.Stopped() && !r.Complete() && target > 0 {
		steps = append(steps, r.SecretChanges.stepsBack(so, target)...)
	}
	return steps
}
