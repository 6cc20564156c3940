package view

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// AddPendingOffers marks a release as pending on each cluster that has not reported on the SyncedObject's newest revision.
// The hub may leave a Cluster's status as it is for a few seconds, to wait for that report.
// The Clusters may share memory with a cache.
func AddPendingOffers(clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject) {
	offered := map[types.NamespacedName]int32{}
	for i := range objects {
		status := &objects[i].Status
		if rollout := status.Rollout; rollout != nil && rollout.Strategy == "" && status.Clusters.Pending > 0 {
			offered[types.NamespacedName{Namespace: objects[i].Namespace, Name: objects[i].Name}] = rollout.Revision
		}
	}
	for i := range clusters {
		status := &clusters[i].Status
		for at, release := range status.Delivery.Releases {
			newest := offered[types.NamespacedName{Namespace: clusters[i].Namespace, Name: release.SyncedObject}]
			if release.State != fleetv1.ReleaseApplied || release.Offered == 0 || release.Offered >= newest {
				continue
			}
			release.State, release.Offered, release.Revision = fleetv1.ReleasePending, newest, ""
			status.Delivery.Releases, status.Conditions = slices.Clone(status.Delivery.Releases), slices.Clone(status.Conditions)
			status.Delivery.Releases[at] = release
			if applied := meta.FindStatusCondition(status.Conditions, fleetv1.AppliedCondition); applied != nil && applied.Status == metav1.ConditionTrue {
				applied.Status, applied.Reason = metav1.ConditionFalse, fleetv1.ApplyPendingReason
				applied.Message = release.Name + ": waiting for the cluster to pull it and report"
			}
		}
	}
}
