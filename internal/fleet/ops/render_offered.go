package ops

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// offered returns the releases that a cluster is offered now, and warns of those that it has not applied.
func (r *clusterRenderer) offered(ctx context.Context, cluster *fleetv1.Cluster, planned []plan.Goal) []RenderedRelease {
	offers := slices.Concat(view.OffersOf(cluster, r.written), r.stableOffers(ctx, cluster, planned))
	releases := r.withOffers(ctx, cluster, planned, offers)
	var behind []string
	for _, release := range releases {
		status := view.ReleaseOf(cluster, release.Name)
		earlier := slices.ContainsFunc(offers, func(offer view.Offer) bool {
			return offer.Release == release.Name && offer.Number == status.Running
		})
		switch {
		case earlier, status.State == fleetv1.ReleaseApplied && r.hasOfferedNewest(cluster, status):
		case status.Running > 0:
			behind = append(behind, fmt.Sprintf("%s (it last applied revision %d)", release.Name, status.Running))
		default:
			behind = append(behind, release.Name)
		}
	}
	if len(behind) > 0 {
		r.warnf("%s: this is what the cluster is offered, and it has not applied %s: add --running to see what it runs",
			cluster.Name, strings.Join(behind, ", "))
	}
	return releases
}

// hasOfferedNewest reports whether a release's status is about the present specs of its Cluster and its SyncedObject.
func (r *clusterRenderer) hasOfferedNewest(cluster *fleetv1.Cluster, status fleetv1.ReleaseStatus) bool {
	edited := slices.ContainsFunc(r.written, func(so fleetv1.SyncedObject) bool {
		observed := so.Status.ObservedGeneration == so.Generation && so.Status.Rollout != nil
		return so.Name == status.SyncedObject && (!observed || so.Status.Rollout.Revision != status.Offered)
	})
	return !edited && view.CurrentCondition(cluster, cluster.Status.Conditions, fleetv1.PublishedCondition) != nil
}

// unfinishedRollouts returns the stable revision of each SyncedObject whose newest one is not for every cluster.
// Where there is no status, as in a restore, it goes by the outcomes on the revisions.
func (r *clusterRenderer) unfinishedRollouts(ctx context.Context) (unfinished []view.Offer, err error) {
	for i := range r.written {
		so := &r.written[i]
		var revisions view.Revisions
		if so.Status.Rollout == nil {
			if revisions, err = r.fleet.historyOf(ctx, so); apierrors.IsForbidden(err) {
				r.warnf("SyncedObject %s has no status, and its revisions cannot be read, so it may have been rolled back: %v", so.Name, err)
			} else if err != nil {
				return nil, err
			}
		}
		status, _ := rollout.Current(so.Status.Rollout, revisions.History, revision.Hash(so.Resolved()))
		status = revisions.WithSecrets(status)
		offer := view.Offer{Release: so.ReleaseName(), SyncedObject: so.Name, Number: status.Stable}
		switch staged := cmp.Or(status.Strategy, so.Spec.RolloutStrategy) != ""; {
		case status.Phase == fleetv1.RolloutRolledBack:
			offer.Why = fmt.Sprintf("revision %d of SyncedObject %s was rolled back", status.Revision, so.Name)
		case status.ContentOf > 0:
			offer.Why = fmt.Sprintf("the spec of SyncedObject %s was rolled back", so.Name)
		case status.Phase != fleetv1.RolloutComplete && staged && status.Stable > 0:
			offer.Why = fmt.Sprintf("the rollout of revision %d is not known to have reached it", status.Revision)
		default:
			continue
		}
		unfinished = append(unfinished, offer)
	}
	return unfinished, nil
}

// stableOffers returns what the unfinished rollouts offer a cluster, for the releases that its status says nothing about.
func (r *clusterRenderer) stableOffers(ctx context.Context, cluster *fleetv1.Cluster, planned []plan.Goal) (offers []view.Offer) {
	for _, offer := range r.unfinished {
		at := slices.IndexFunc(planned, func(release plan.Goal) bool { return release.Release == offer.Release })
		if view.ReleaseOf(cluster, offer.Release).Name != "" || at >= 0 && planned[at].SyncedObject != offer.SyncedObject {
			continue
		}
		// A revision that cannot be read is reported when it is rendered.
		stable, err := r.revision(ctx, offer)
		if err == nil && !stable.Selects(cluster) {
			offer.Number = 0
		}
		if at >= 0 || err == nil && offer.Number > 0 {
			offers = append(offers, offer)
		}
	}
	return offers
}

// withOffers returns the planned releases, with the revisions that the offers name in place of their content.
func (r *clusterRenderer) withOffers(
	ctx context.Context, cluster *fleetv1.Cluster, planned []plan.Goal, offers []view.Offer,
) (rendered []RenderedRelease) {
	// Only a rollout keeps these on the cluster.
	for _, offer := range offers {
		if !slices.ContainsFunc(planned, func(release plan.Goal) bool { return release.Release == offer.Release }) {
			planned = append(planned, plan.Goal{Release: offer.Release, SyncedObject: offer.SyncedObject})
		}
	}
	slices.SortFunc(planned, func(a, b plan.Goal) int { return cmp.Compare(a.Release, b.Release) })
	for i := range planned {
		if !r.wants(planned[i].Release) {
			continue
		}
		if release := r.renderRelease(ctx, cluster, &planned[i], offers); len(release.objects) > 0 {
			rendered = append(rendered, release)
		}
	}
	return rendered
}

// renderRelease returns the revision that the offers name for a release, or else its planned content. It has no objects if it is left out.
func (r *clusterRenderer) renderRelease(
	ctx context.Context, cluster *fleetv1.Cluster, release *plan.Goal, offers []view.Offer,
) RenderedRelease {
	subject := cluster.Name + ": release " + release.Release
	if release.Hold.Holds() {
		r.warnf("%s is held: %s", subject, display.OneLine(release.Hold.Message))
		return RenderedRelease{}
	}
	// The hub also holds releases for reasons in its own configuration.
	if status := view.ReleaseOf(cluster, release.Release); status.State == fleetv1.ReleaseHeld {
		r.warnf("%s was last reported as held: %s", subject, display.OneLine(status.Message))
	}
	newest := RenderedRelease{Name: release.Release, Origin: release.SyncedObject, objects: release.Objects}
	at := slices.IndexFunc(offers, func(offer view.Offer) bool { return offer.Release == release.Release })
	if at < 0 {
		return newest
	}

	offer, why := offers[at], display.OneLine(offers[at].Why)
	if offer.Number == 0 {
		r.warnf("%s is left out, because the cluster is offered nothing new (%s): add --newest to see what it would get", subject, why)
		return RenderedRelease{}
	}
	name := fmt.Sprintf("revision %d of SyncedObject %s", offer.Number, offer.SyncedObject)
	objects, err := r.renderOffer(ctx, cluster, offer)
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		r.warnf("%s is shown as the newest spec has it, but the cluster is offered %s (%s), which cannot be read: %v", subject, name, why, err)
		return newest
	case err != nil:
		r.warnf("%s is left out, because the cluster keeps %s (%s), which cannot be rendered today: %v", subject, name, why, err)
		return RenderedRelease{}
	}
	r.warnf("%s is shown at %s, because the cluster is not offered the newest change (%s): add --newest to see that", subject, name, why)
	return RenderedRelease{Name: release.Release, Origin: originOf(offer), objects: objects}
}
