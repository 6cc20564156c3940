package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/fleetview"
	"github.com/tenderfleet/tender/internal/fleetview/fleetdiff"
)

func (a *app) renderCommand() *cobra.Command {
	var (
		choice clusterChoice
		only   []string
		newest bool
	)
	cmd := &cobra.Command{
		Use:   "render (NAME... | --selector S | --all)",
		Short: "Print the objects that clusters get",
		Long: `Print the objects that a cluster gets, release by release, with its values filled in and Secrets masked.

While a cluster waits for its stage or window, or after a rollback, this is the revision that it is offered now, and a
warning says so. Values and Secrets are always today's.

A held release has no objects here, because the cluster keeps what it had. A warning says why it is held.`,
		Example: `  tenderctl cluster render -n stores store-0042
  tenderctl cluster render -n stores store-0042 --release pos | kubectl --context store-0042 diff -f -`,
		RunE: func(cmd *cobra.Command, names []string) error {
			f, clusters, err := a.chosenClusters(cmd.Context(), choice, names)
			if err != nil {
				return err
			}
			planner, err := newPlanner(cmd.Context(), f)
			if err != nil {
				return err
			}
			missing := slices.Clone(only)
			for i := range clusters {
				releases, err := planner.plan(cmd.Context(), &clusters[i])
				if err != nil {
					return err
				}
				var offers []fleetview.Offer
				if !newest {
					offers = fleetview.OffersOf(&clusters[i], planner.recorded)
				}
				for _, release := range withOffers(releases, offers) {
					if len(only) > 0 && !slices.Contains(only, release.Name) {
						continue
					}
					missing = slices.DeleteFunc(missing, func(name string) bool { return name == release.Name })
					if err := a.renderRelease(cmd.Context(), planner, &clusters[i], release, offers); err != nil {
						return err
					}
				}
			}
			if len(missing) > 0 {
				return fmt.Errorf("there is no release %s here: `tenderctl status cluster/%s` lists them", missing[0], clusters[0].Name)
			}
			return nil
		},
	}
	a.addClusterChoice(cmd, &choice)
	cmd.Flags().StringSliceVar(&only, "release", nil, "Only these releases")
	cmd.Flags().BoolVar(&newest, "newest", false, "Print what the clusters get once every rollout has reached them")
	return cmd
}

// withOffers adds an empty entry for each release that only a rollout keeps on the cluster.
func withOffers(releases []plan.Release, offers []fleetview.Offer) []plan.Release {
	for _, offer := range offers {
		if !slices.ContainsFunc(releases, func(release plan.Release) bool { return release.Name == offer.Release }) {
			releases = append(releases, plan.Release{Name: offer.Release, SyncedObject: offer.SyncedObject})
		}
	}
	slices.SortFunc(releases, func(a, b plan.Release) int { return cmp.Compare(a.Name, b.Name) })
	return releases
}

// renderRelease prints one release: the revision that the offers name for it, or else the planned content.
func (a *app) renderRelease(ctx context.Context, p *planner, cluster *fleetv1.Cluster, release plan.Release, offers []fleetview.Offer) error {
	if release.Held != "" {
		a.warnf("%s: release %s is held: %s", cluster.Name, release.Name, oneLine(release.Held))
		return nil
	}
	// The hub also holds releases for reasons in its own configuration.
	for _, status := range cluster.Status.Delivery.Releases {
		if status.Name == release.Name && status.State == fleetv1.ReleaseHeld {
			a.warnf("%s: release %s was last reported as held: %s", cluster.Name, release.Name, oneLine(status.Message))
		}
	}
	objects, origin := release.Objects, release.SyncedObject
	if at := slices.IndexFunc(offers, func(offer fleetview.Offer) bool { return offer.Release == release.Name }); at >= 0 {
		offer := offers[at]
		subject, why := cluster.Name+": release "+release.Name, oneLine(offer.Why)
		if offer.Number == 0 {
			a.warnf("%s is left out, because the cluster is offered nothing new (%s): add --newest to see what it would get", subject, why)
			return nil
		}
		name := fmt.Sprintf("revision %d of SyncedObject %s", offer.Number, offer.SyncedObject)
		switch offered, err := p.renderOffer(ctx, cluster, offer); {
		case isUnreadable(err) || apierrors.IsNotFound(err):
			a.warnf("%s is shown as the newest spec has it, but the cluster is offered %s (%s), which cannot be read: %v", subject, name, why, err)
		case err != nil:
			a.warnf("%s is left out, because the cluster keeps %s (%s), which cannot be rendered today: %v", subject, name, why, err)
			return nil
		default:
			a.warnf("%s is shown at %s, because the cluster is not offered the newest change (%s): add --newest to see that", subject, name, why)
			objects, origin = offered, fmt.Sprintf("%s, revision %d", offer.SyncedObject, offer.Number)
		}
	}
	for _, object := range objects {
		text, err := fleetdiff.MaskedYAML(object, nil, "")
		if err != nil {
			return err
		}
		fmt.Fprintf(a.Out, "---\n# Cluster %s, release %s, from SyncedObject %s\n%s", cluster.Name, release.Name, origin, text)
	}
	return nil
}
