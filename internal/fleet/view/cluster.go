package view

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// IsConnected reports whether a Cluster's status says that the hub hears from it.
func IsConnected(cluster *fleetv1.Cluster) bool {
	return meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ConnectedCondition)
}

// ReleaseOf returns a release from a Cluster's status. It is zero if the status has none of that name.
func ReleaseOf(cluster *fleetv1.Cluster, name string) fleetv1.ReleaseStatus {
	for _, release := range cluster.Status.Delivery.Releases {
		if release.Name == name {
			return release
		}
	}
	return fleetv1.ReleaseStatus{}
}

// DeliveryOf reads a Cluster's status. An edit of the spec changes none of these facts, so the conditions' generations do not matter.
func DeliveryOf(cluster *fleetv1.Cluster) Delivery {
	var delivery Delivery
	for _, condition := range cluster.Status.Conditions {
		switch {
		case condition.Status == metav1.ConditionTrue:
		case condition.Type == fleetv1.ConnectedCondition:
			delivery.Offline, delivery.OfflineMessage = true, condition.Message
		case condition.Type == fleetv1.AppliedCondition && condition.Reason == fleetv1.IndexFailedReason:
			delivery.IndexFailure = condition.Message
		// With CredentialsNotWritten, the index is published all the same.
		case condition.Type == fleetv1.PublishedCondition && (condition.Reason == fleetv1.PublishFailedReason || condition.Reason == fleetv1.FrozenReason):
			delivery.PublishFailure = condition.Message
		}
	}
	return delivery
}

// ClusterState returns the worst state of a cluster and its releases. The message explains that state, or else why the Cluster is not ready.
func ClusterState(cluster *fleetv1.Cluster) (state State, message string) {
	delivery, conditions := DeliveryOf(cluster), Conditions(cluster, cluster.Status.Conditions)
	switch {
	case delivery.Offline:
		state, message = Offline, delivery.OfflineMessage
	case delivery.IndexFailure != "":
		state, message = Failed, delivery.IndexFailure
	case CurrentCondition(cluster, cluster.Status.Conditions, fleetv1.PublishedCondition) == nil:
		state, message = Pending, NotObservedMessage
	case delivery.PublishFailure != "":
		state, message = Pending, delivery.PublishFailure
	default:
		state = Applied
	}
	for _, release := range cluster.Status.Delivery.Releases {
		if releaseState, why := delivery.ReleaseState(release); WorseFirst(releaseState, state) < 0 || message == "" && why != "" {
			state, message = releaseState, release.Name+": "+cmp.Or(why, "waiting for the cluster to report")
		}
	}
	if held := heldMessage(conditions); held != "" && delivery.PublishFailure == "" && WorseFirst(Held, state) < 0 {
		state, message = Held, held
	}
	if cluster.DeletionTimestamp != nil && WorseFirst(Removing, state) < 0 {
		state, message = Removing, "the Cluster is being deleted"
	}
	// A problem on the hub is reported first, because the cluster cannot make progress until it is solved.
	if state != Failed && state != Held {
		message = cmp.Or(FirstMessage(conditions, metav1.ConditionFalse, fleetv1.ReadyCondition, fleetv1.PublishedCondition), message)
	}
	return state, message
}

// heldMessage returns what the Applied condition says about held releases, if anything. Nothing else names one that does not fit the index.
func heldMessage(conditions []metav1.Condition) string {
	if applied := meta.FindStatusCondition(conditions, fleetv1.AppliedCondition); applied != nil && applied.Reason == fleetv1.HeldReason {
		return applied.Message
	}
	return ""
}
