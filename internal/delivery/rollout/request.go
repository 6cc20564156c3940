package rollout

import (
	"fmt"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Steering is what people ask of a rollout.
type Steering struct {
	Requests fleetv1.RolloutRequests
}

// takeRequests carries out an abort, and says whether a person has approved or promoted the rollout.
// The stages and the failures have been counted, if the rollout is under way.
func (d *decider) takeRequests() (approved, promoted bool) {
	in, status := &d.in, &d.Status
	if takeRequest(status, in.Requests.Abort, &status.Handled.Abort) && status.Phase != fleetv1.RolloutComplete && in.Strategy != nil {
		status.Phase, status.HaltedAt = fleetv1.RolloutRolledBack, nil
		// The order of requests that wait together is not known, so the abort wins.
		takeRequest(status, in.Requests.Approve, &status.Handled.Approve)
		takeRequest(status, in.Requests.Promote, &status.Handled.Promote)
	}
	if in.Paused && status.Phase != fleetv1.RolloutComplete {
		return false, false
	}
	// An approval is about the clusters as they stand, so it is left until that is known.
	approved = !in.Stale && takeRequest(status, in.Requests.Approve, &status.Handled.Approve)
	return approved, takeRequest(status, in.Requests.Promote, &status.Handled.Promote)
}

// RequestsOf returns the values of a SyncedObject's request annotations.
func RequestsOf(so *fleetv1.SyncedObject) fleetv1.RolloutRequests {
	return fleetv1.RolloutRequests{
		Approve: so.Annotations[fleetv1.ApproveAnnotation], Promote: so.Annotations[fleetv1.PromoteAnnotation], Abort: so.Annotations[fleetv1.AbortAnnotation],
	}
}

// Request returns a value for a request annotation about this rollout. unique tells it from earlier requests.
func Request(status *fleetv1.RolloutStatus, unique string) string {
	return fmt.Sprintf("%d:%s:%s", status.Revision, status.Hash, unique)
}

// AbortIsPending reports whether the SyncedObject asks to abort its rollout, and the hub has yet to do so.
func AbortIsPending(so *fleetv1.SyncedObject) bool {
	status := so.Status.Rollout.DeepCopy()
	return status != nil && takeRequest(status, RequestsOf(so).Abort, &status.Handled.Abort)
}

// takeRequest marks a request as handled, and reports whether it is new and about this rollout.
func takeRequest(status *fleetv1.RolloutStatus, value string, handled *string) bool {
	if value == "" || value == *handled {
		return false
	}
	*handled = value
	return strings.HasPrefix(value+":", Request(status, ""))
}
