package syncedobject

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// recordEvents records an Event for each new fault in a status that has just been written, and for each step of a staged rollout.
func (r *Reconciler) recordEvents(ctx context.Context, so *fleetv1.SyncedObject, status *fleetv1.SyncedObjectStatus) {
	for _, after := range status.Conditions {
		before := meta.FindStatusCondition(so.Status.Conditions, after.Type)
		newReason := before == nil || before.Reason != after.Reason
		switch {
		case after.Type == fleetv1.RolledOutCondition:
			r.recordRolloutEvent(ctx, so, status.Rollout, after, newReason)
		case isFault(after) && (newReason || before.ObservedGeneration != after.ObservedGeneration):
			r.events.Eventf(so, nil, corev1.EventTypeWarning, after.Reason, "Deliver", "%s", after.Message)
		}
	}
}

func isFault(condition metav1.Condition) bool {
	return condition.Type == fleetv1.ReadyCondition && (condition.Reason == fleetv1.InvalidReason || condition.Reason == fleetv1.SourceNotReadyReason) ||
		condition.Type == fleetv1.AppliedCondition && condition.Reason == fleetv1.ApplyFailedReason
}

func (r *Reconciler) recordRolloutEvent(
	ctx context.Context, so *fleetv1.SyncedObject, after *fleetv1.RolloutStatus, condition metav1.Condition, newReason bool,
) {
	before, eventType := so.Status.Rollout, corev1.EventTypeNormal
	switch condition.Reason {
	case fleetv1.InvalidReason, fleetv1.SourceNotReadyReason, fleetv1.SyncPausedReason, fleetv1.DeliveryDisabledReason:
		return // The Ready condition tells of these.
	case string(fleetv1.RolloutHalted), string(fleetv1.RolloutRolledBack), fleetv1.StalledReason,
		fleetv1.StrategyMissingReason, fleetv1.StrategyInvalidReason, fleetv1.RevisionNotRecordedReason:
		eventType = corev1.EventTypeWarning
	default:
		if after == nil || after.Strategy == "" {
			return
		}
	}
	if newReason || after != nil && (before == nil || before.Revision != after.Revision || before.Stage != after.Stage) {
		log.FromContext(ctx).Info("The rollout changed", "reason", condition.Reason, "message", condition.Message)
		r.events.Eventf(so, nil, eventType, condition.Reason, "RollOut", "%s", condition.Message)
	}
}
