package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// running returns the releases as a cluster last reported them applied. planned are those of the newest specs.
func (r *clusterRenderer) running(ctx context.Context, cluster *fleetv1.Cluster, planned []plan.Goal) ([]RenderedRelease, error) {
	statuses := cluster.Status.Delivery.Releases
	if len(statuses) == 0 && len(planned) > 0 {
		return nil, fmt.Errorf("the hub does not know yet what %s runs: wait until `tenderctl status cluster/%[1]s` lists its releases",
			cluster.Name)
	}
	observed := view.CurrentCondition(cluster, cluster.Status.Conditions, fleetv1.PublishedCondition) != nil
	var rendered []RenderedRelease
	for _, status := range statuses {
		if !r.wants(status.Name) {
			continue
		}
		subject, current := cluster.Name+": release "+status.Name, observed && status.State == fleetv1.ReleaseApplied
		if status.Running == 0 {
			// A SyncedObject that Tender generates has no revisions, so only its newest content is known.
			at := slices.IndexFunc(planned, func(release plan.Goal) bool { return release.SyncedObject == status.SyncedObject })
			isSupplier := func(so fleetv1.SyncedObject) bool { return so.Name == status.SyncedObject }
			if at >= 0 && current && !planned[at].Hold.Holds() && !slices.ContainsFunc(r.written, isSupplier) {
				rendered = append(rendered, RenderedRelease{Name: status.Name, Origin: status.SyncedObject, objects: planned[at].Objects})
			} else {
				r.warnf("%s is left out, because the cluster has not reported a revision that the hub keeps", subject)
			}
			continue
		}

		offer := view.Offer{Release: status.Name, SyncedObject: cmp.Or(status.RunningFrom, status.SyncedObject), Number: status.Running}
		name := fmt.Sprintf("revision %d of SyncedObject %s", offer.Number, offer.SyncedObject)
		objects, err := r.renderOffer(ctx, cluster, offer)
		if err != nil {
			r.warnf("%s is left out, because the cluster runs %s, which cannot be rendered today: %v", subject, name, err)
			continue
		}
		if source, _ := r.revision(ctx, offer); !current && source.VariesByCluster() {
			r.warnf("%s is shown at %s with today's values, and the cluster may still have earlier ones", subject, name)
		}
		if status.State == fleetv1.ReleaseFailed {
			r.warnf("%s is shown at %s, and has failed since, which may have changed some of its objects", subject, name)
		}
		rendered = append(rendered, RenderedRelease{Name: status.Name, Origin: originOf(offer), objects: objects})
	}
	return rendered, nil
}
