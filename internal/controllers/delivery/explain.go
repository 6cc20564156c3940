package delivery

import (
	"slices"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// maxLoggedForOtherClusters is how many SyncedObjects that name other clusters get a log line each.
// A large fleet has thousands of them, and then one line gives their number.
const maxLoggedForOtherClusters = 20

// logPlan logs why each SyncedObject of the namespace does or does not select the cluster, and why each held or waiting release is not offered.
func (r *Reconciler) logPlan(
	logger logr.Logger, cluster *fleetv1.Cluster, view sourcecache.View, previous []fleetv1.ReleaseStatus, decisions []plan.Decision,
) {
	others, count := r.Sources.ForOtherClusters(client.ObjectKeyFromObject(cluster), maxLoggedForOtherClusters)
	if count > len(others) {
		logger.Info("SyncedObjects do not select the cluster", "count", count, "reason", "their spec.clusterName names another Cluster")
	}
	for _, selection := range plan.Explain(plan.Input{Cluster: cluster, Sources: slices.Concat(view.Sources, others), Previous: previous}) {
		text := "A SyncedObject does not select the cluster"
		if selection.Selects {
			text = "A SyncedObject selects the cluster"
		}
		logger.Info(text, "syncedObject", selection.SyncedObject, "release", selection.Release,
			"supplies", selection.Supplies, "reason", message.Printable(selection.Reason))
	}
	for _, d := range decisions {
		logger := logger.WithValues("release", d.Release, "syncedObject", d.SyncedObject)
		switch {
		case d.Why.Holds():
			logger.Info("A release is held", "reason", message.Printable(d.Why.Message))
		case d.Why.Waits():
			logger.Info("A release waits", "reason", message.Printable(d.Why.Message))
		case d.Action == plan.Remove:
			logger.Info("A release is removed", "reason", d.Removal, "revision", d.Revision.Number)
		}
	}
}
