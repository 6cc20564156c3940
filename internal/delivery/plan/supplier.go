package plan

import (
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Supplier names the SyncedObject from which [Releases] would give the cluster a release, without rendering anything.
// It returns "" if the cluster would not get the release, or would remove it.
func Supplier(release string, cluster *fleetv1.Cluster, sources []*render.Source, previous []fleetv1.ReleaseStatus) string {
	in := Input{Cluster: cluster, Sources: sources, Previous: previous}
	winners := in.winners()
	if at, found := winners.find(release); found {
		return winners[at].Name
	}
	// A paused Cluster keeps a release that no longer selects it.
	for _, kept := range in.withdrawn(winners) {
		if kept.Name == release && !kept.Removing {
			return kept.SyncedObject
		}
	}
	return ""
}
