package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Steering is what people ask of a rollout.
//
// The answers go into Status.Handled.Requests, so that a request's effect and the record of it are stored in one write.
type Steering struct {
	// Requests are pending and have no answer in the status, oldest first.
	Requests []fleetv1.RolloutRequest
	// Annotations are the requests that an earlier version of Tender left on the SyncedObject.
	Annotations fleetv1.RequestAnnotations
}

var (
	errOvertaken = errors.New("an abort has overtaken this request: see `tenderctl rollout status`")
	// ErrPaused is why a SyncedObject that is paused cannot be approved or promoted.
	ErrPaused = errors.New("it is paused, so its rollout can only be aborted: resume it first, with `tenderctl sync --paused=false`")
)

// Unanswered selects the requests that are not yet labelled as history.
func Unanswered() labels.Selector {
	selector, _ := labels.Parse("!" + fleetv1.OutcomeLabel) // It is valid.
	return selector
}

// SortRequests puts requests in the order in which they were made.
func SortRequests(requests []fleetv1.RolloutRequest) {
	slices.SortStableFunc(requests, func(a, b fleetv1.RolloutRequest) int {
		stored, _ := resourceversion.CompareResourceVersion(a.ResourceVersion, b.ResourceVersion) // Times have only whole seconds.
		return cmp.Or(a.RequestedAt().Compare(b.RequestedAt()), stored)
	})
}

// takeRequests answers the requests in order, until one takes effect. It carries out an abort, and says whether a person has approved
// or promoted the rollout. The stages and the failures have been counted, if the rollout is under way.
func (d *decider) takeRequests() (approved, promoted bool) {
	d.countLeaving()
	requests := d.in.Requests
	if at := slices.IndexFunc(requests, d.aborts); at >= 0 || d.annotationAborts() {
		for i := range at {
			d.answer(&requests[i], errOvertaken)
		}
		if at >= 0 {
			d.answer(&requests[at], nil)
		}
		d.Status.Phase, d.Status.HaltedAt, d.Status.Handled.RequestAnnotations = fleetv1.RolloutRolledBack, nil, d.in.Annotations
		return false, false
	}
	if approved, promoted = d.takeAnnotations(); approved || promoted {
		return approved, promoted
	}
	for i := range requests {
		request := &requests[i]
		action, err := request.Spec.Action, d.check(&request.Spec)
		// An approval is about the clusters as they stand, so it is left until that is known.
		if err == nil && action == fleetv1.ActionApprove && d.in.Stale {
			break
		}
		if err == nil {
			err = d.checkState(&request.Spec)
		}
		if d.answer(request, err); err == nil {
			return action == fleetv1.ActionApprove, action == fleetv1.ActionPromote
		}
	}
	return false, false
}

// countLeaving counts the clusters that the revision has yet to leave, so that a person can be told before they let it go on.
func (d *decider) countLeaving() {
	for _, stage := range d.stages {
		stage.Leaving = 0
		for _, member := range stage.Counted {
			if member.Deselected && member.Progress != Applied {
				stage.Leaving++
			}
		}
	}
}

func (d *decider) answer(request *fleetv1.RolloutRequest, refusal error) {
	answer := fleetv1.RequestAnswer{UID: request.UID}
	if refusal != nil {
		answer.Refusal = refusal.Error()
	}
	d.Status.Handled.Requests = append(d.Status.Handled.Requests, answer)
}

// aborts reports whether a request is an abort that can be carried out.
func (d *decider) aborts(request fleetv1.RolloutRequest) bool {
	return request.Spec.Action == fleetv1.ActionAbort && d.check(&request.Spec) == nil && d.checkState(&request.Spec) == nil
}

func (d *decider) canAbort() bool {
	return d.Status.Phase != fleetv1.RolloutComplete && d.in.Strategy != nil
}

// check says why a request does not fit the SyncedObject.
func (d *decider) check(spec *fleetv1.RolloutRequestSpec) error {
	switch number, isAbort := d.Status.Revision, spec.Action == fleetv1.ActionAbort; {
	case spec.Revision != number:
		return fmt.Errorf("the request is about revision %d, but the newest is %d: see `tenderctl rollout status`", spec.Revision, number)
	case isAbort && !d.canAbort():
		return fmt.Errorf("the rollout of revision %d is complete, so it cannot be aborted: to go back, run `tenderctl rollout undo`", number)
	case !isAbort && d.in.Paused:
		return ErrPaused
	case isAbort && spec.Strategy == "":
		return nil
	}
	return CheckStrategy(spec, GoverningName(d.in.Strategy))
}

// GoverningName returns the name on which a person needs the right to steer what follows a strategy, which may be nil.
func GoverningName(strategy *Strategy) string {
	if strategy == nil {
		return fleetv1.DefaultRolloutStrategy
	}
	return strategy.Name
}

// CheckStrategy refuses a request for which the API server has checked the user's right on another strategy than the governing one.
func CheckStrategy(spec *fleetv1.RolloutRequestSpec, governing string) error {
	if spec.Strategy != governing {
		return fmt.Errorf("the request names the RolloutStrategy %s, but %s governs the release: ask again with that", spec.Strategy, governing)
	}
	return nil
}

// checkState says why a request would do nothing, or more than its user has seen.
func (d *decider) checkState(spec *fleetv1.RolloutRequestSpec) error {
	unsteered := d.in
	unsteered.Steering = Steering{}
	now := Decide(unsteered)
	if err := CheckSeen(spec, SeenOf(spec.Action, &now.Status)); err != nil || spec.Action != fleetv1.ActionApprove {
		return err
	}
	switch phase := now.Status.Phase; {
	case phase == fleetv1.RolloutComplete, d.in.Strategy.Err != nil,
		phase == fleetv1.RolloutProgressing && now.Reason != fleetv1.StalledReason && now.Reason != fleetv1.AwaitingWindowReason:
		return fmt.Errorf("nothing awaits approval: %s", now.Message)
	case phase != d.in.Status.Phase, now.Status.Stage != d.in.Status.Stage && phase != fleetv1.RolloutRolledBack:
		return fmt.Errorf("the rollout has moved on since the request was made: %s", now.Message)
	}
	return nil
}

// SeenOf returns what a person sees who takes an action on a rollout in that state.
func SeenOf(action fleetv1.RolloutAction, status *fleetv1.RolloutStatus) fleetv1.Seen {
	seen := fleetv1.Seen{Phase: status.Phase, Stage: status.Stage, Clusters: new(int32), Failed: new(int32)}
	for _, stage := range status.Stages {
		if status.Phase == fleetv1.RolloutComplete {
			break // Its counts are of the past.
		}
		*seen.Failed += stage.Failed
		if action != fleetv1.ActionApprove || stage.Name == status.Stage {
			*seen.Clusters += stage.Clusters
		}
	}
	return seen
}

// CheckSeen refuses a request that would do more in the state now than in the one that its user has seen.
func CheckSeen(spec *fleetv1.RolloutRequestSpec, now fleetv1.Seen) error {
	seen, approves := spec.Seen, spec.Action == fleetv1.ActionApprove
	// A promotion passes every stage anyway. It does more only if it would also end a halt or a rollback.
	phaseMatters := approves || spec.Action == fleetv1.ActionPromote &&
		(now.Phase == fleetv1.RolloutRolledBack || now.Phase == fleetv1.RolloutHalted && seen.Phase != fleetv1.RolloutRolledBack)
	var change string
	switch {
	case seen.Failed != nil && *now.Failed > *seen.Failed && spec.Action != fleetv1.ActionAbort:
		change = fmt.Sprintf("the number of clusters that fail has risen from %d to %d", *seen.Failed, *now.Failed)
	case seen.Phase != "" && now.Phase != "" && seen.Phase != now.Phase && phaseMatters:
		change = fmt.Sprintf("the rollout has gone from %s to %s", seen.Phase, now.Phase)
	case seen.Stage != "" && now.Stage != "" && seen.Stage != now.Stage && approves:
		change = fmt.Sprintf("the rollout has gone from the stage %s to %s", seen.Stage, now.Stage)
	case seen.Clusters != nil && *now.Clusters > *seen.Clusters:
		change = fmt.Sprintf("the number of clusters that it reaches has risen from %d to %d", *seen.Clusters, *now.Clusters)
	default:
		return nil
	}
	return fmt.Errorf("%s since you looked, so nothing was done: look again", change)
}

// AnnotationsOf returns the requests that an earlier version of Tender left on a SyncedObject. The API server admits no new ones.
func AnnotationsOf(so *fleetv1.SyncedObject) fleetv1.RequestAnnotations {
	values := so.Annotations
	return fleetv1.RequestAnnotations{
		Approve: values[fleetv1.ApproveAnnotation], Promote: values[fleetv1.PromoteAnnotation], Abort: values[fleetv1.AbortAnnotation],
	}
}

func (d *decider) annotationAborts() bool {
	return d.takeAnnotation(d.in.Annotations.Abort, &d.Status.Handled.Abort) && d.canAbort()
}

func (d *decider) takeAnnotations() (approved, promoted bool) {
	if d.in.Paused && d.Status.Phase != fleetv1.RolloutComplete {
		return false, false
	}
	approved = !d.in.Stale && d.takeAnnotation(d.in.Annotations.Approve, &d.Status.Handled.Approve)
	return approved, d.takeAnnotation(d.in.Annotations.Promote, &d.Status.Handled.Promote)
}

// takeAnnotation marks a value as handled, and reports whether it is new and about this rollout.
func (d *decider) takeAnnotation(value string, handled *string) bool {
	if value == "" || value == *handled {
		return false
	}
	*handled = value
	return strings.HasPrefix(value+":", fmt.Sprintf("%d:%s:", d.Status.Revision, d.Status.Hash))
}
