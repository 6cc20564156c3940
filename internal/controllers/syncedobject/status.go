package syncedobject

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/conditions"
	"github.com/tenderfleet/tender/internal/feedback"
)

func deliveryDisabled() feedback.Fault {
	return feedback.Fault{Reason: fleetv1.DeliveryDisabledReason, Message: "nothing is published: set controllers.delivery.enabled to true"}
}

func statusOf(so *fleetv1.SyncedObject, source *bundle.Source, t *tally, delivering bool) fleetv1.SyncedObjectStatus {
	ready := readiness(source, t, delivering)
	applied := application(t)
	// What is not published is not applied, whichever clusters are connected.
	if ready.Status == metav1.ConditionFalse {
		applied = conditions.New(fleetv1.AppliedCondition, false, ready.Reason, ready.Message)
	}
	return fleetv1.SyncedObjectStatus{
		ObservedGeneration: so.Generation, Clusters: t.ClusterCounts, Problems: t.problems, Conditions: []metav1.Condition{ready, applied},
	}
}

// blockedRemoval is the status of a deleted SyncedObject that has to wait for a person.
func blockedRemoval(so *fleetv1.SyncedObject, fault feedback.Fault) fleetv1.SyncedObjectStatus {
	message := "the removal cannot be recorded: " + fault.Message + "; or set deletionPolicy to Orphan, and the clusters keep the objects"
	return fleetv1.SyncedObjectStatus{ObservedGeneration: so.Generation, Clusters: so.Status.Clusters, Conditions: []metav1.Condition{
		conditions.New(fleetv1.ReadyCondition, false, fault.Reason, message), conditions.New(fleetv1.AppliedCondition, false, fault.Reason, message),
	}}
}

func readiness(source *bundle.Source, t *tally, delivering bool) metav1.Condition {
	fault := t.fault
	switch {
	case source.Err != nil:
		fault = feedback.Fault{Reason: fleetv1.InvalidReason, Message: feedback.Printable(source.Err.Error())}
	case !delivering:
		fault = deliveryDisabled()
	case source.Paused:
		fault = feedback.Fault{Reason: fleetv1.SyncPausedReason, Message: "its clusters keep what they have: set spec.paused to false to resume"}
	case t.Held > 0 && t.Held == t.Targeted:
		fault = feedback.Fault{Reason: fleetv1.HeldReason, Message: "held on every cluster; " + t.worst()}
	}
	if fault != (feedback.Fault{}) {
		return conditions.New(fleetv1.ReadyCondition, false, fault.Reason, fault.Message)
	}
	return conditions.New(fleetv1.ReadyCondition, true, fleetv1.PublishedReason, "valid and published")
}

func application(t *tally) metav1.Condition {
	of := func(count int32) string { return fmt.Sprintf("%d of %d clusters", count, t.Targeted) }
	switch {
	case t.Targeted == 0 && t.outranked > 0:
		return conditions.New(fleetv1.AppliedCondition, false, fleetv1.NoClusterReason, "another SyncedObject of the release wins on every cluster that this one selects: raise spec.priority, or delete the other")
	case t.Targeted == 0:
		return conditions.New(fleetv1.AppliedCondition, false, fleetv1.NoClusterReason, "it selects no Cluster of its namespace: check the selector against the Clusters' labels")
	case t.connected == 0:
		return conditions.New(fleetv1.AppliedCondition, false, fleetv1.NoConnectedClusterReason, "no targeted cluster is connected: see their Connected conditions")
	case t.behind == 0:
		return conditions.New(fleetv1.AppliedCondition, true, fleetv1.AppliedReason, "applied on "+of(t.Applied))
	case t.Failed > 0:
		return conditions.New(fleetv1.AppliedCondition, false, fleetv1.ApplyFailedReason, "failed on "+of(t.Failed)+"; "+t.worst())
	case t.Pending > 0:
		return conditions.New(fleetv1.AppliedCondition, false, fleetv1.ApplyPendingReason, "waiting for "+of(t.Pending)+" to report")
	}
	return conditions.New(fleetv1.AppliedCondition, false, fleetv1.HeldReason, "held on "+of(t.Held)+"; "+t.worst())
}

func (t *tally) worst() string { return t.problems[0].Cluster + ": " + t.problems[0].Message }
