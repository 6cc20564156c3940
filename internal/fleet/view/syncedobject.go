package view

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// WrittenByUsers selects the SyncedObjects that Tender has not generated.
func WrittenByUsers() labels.Selector {
	selector, _ := labels.Parse("!" + fleetv1.ComponentLabel)
	return selector
}

// SyncedObjectMessage says why a SyncedObject is not applied, and is empty if it is.
func SyncedObjectMessage(so *fleetv1.SyncedObject) string {
	conditions := Conditions(so, so.Status.Conditions)
	if len(conditions) == 0 {
		return NotObservedMessage
	}
	// While Ready is false, Applied repeats its message and adds any failure.
	return cmp.Or(
		FirstMessage(conditions, metav1.ConditionFalse, fleetv1.AppliedCondition, fleetv1.ReadyCondition),
		FirstMessage(conditions, metav1.ConditionUnknown, fleetv1.AppliedCondition, fleetv1.ReadyCondition))
}

// SyncedObjectIs reports whether a SyncedObject is in a state. It is Applied as a whole, and in any other state if one of its clusters is.
func SyncedObjectIs(so *fleetv1.SyncedObject, state State) bool {
	switch counts, conditions := so.Status.Clusters, Conditions(so, so.Status.Conditions); state {
	case Failed:
		return counts.Failed > 0
	case Held:
		return counts.Held > 0 || meta.IsStatusConditionFalse(conditions, fleetv1.ReadyCondition)
	case Offline:
		return counts.Offline > 0
	case Removing:
		return so.DeletionTimestamp != nil && so.Spec.DeletionPolicy == fleetv1.DeletionPolicyDelete
	case Waiting:
		return counts.Waiting > 0
	case Pending:
		return counts.Pending > 0
	default:
		return meta.IsStatusConditionTrue(conditions, fleetv1.AppliedCondition)
	}
}

// DescribeTarget says which clusters a spec selects.
func DescribeTarget(spec *fleetv1.SyncedObjectSpec) string {
	switch {
	case spec.AllClusters:
		return "all clusters"
	case spec.ClusterName != "":
		return "cluster " + spec.ClusterName
	default:
		return metav1.FormatLabelSelector(spec.ClusterSelector)
	}
}
