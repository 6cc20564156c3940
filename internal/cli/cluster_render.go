package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) renderCommand() *cobra.Command {
	var (
		choice          clusterChoice
		only            []string
		newest, running bool
	)
	cmd := &cobra.Command{
		Use:   "render (NAME... | --selector S | --all)",
		Short: "Print the objects that clusters are offered, or run",
		Long: `Print the objects that a cluster is offered, release by release, with today's values filled in and Secrets masked.
A warning names the releases that it has not applied. With --running, print the revisions that it last applied instead.

While a cluster waits for its stage or window, or after a rollback, it is offered an earlier revision, and a warning says so.
A held release is offered no objects, because the cluster keeps what it had. A warning says why it is held.`,
		Example: `  tenderctl cluster render -n stores store-0042
  tenderctl cluster render -n stores store-0042 --running
  tenderctl cluster render -n stores store-0042 --release pos | kubectl --context store-0042 diff -f -`,
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx := cmd.Context()
			f, clusters, err := a.chosenClusters(ctx, choice, names)
			if err != nil {
				return err
			}
			r := &clusterRenderer{app: a, only: only, missing: slices.Clone(only)}
			if r.planner, err = newPlanner(ctx, f); err != nil {
				return err
			}
			switch {
			case running:
				a.warnAll(f.checkFreshness(ctx, clusters, nil).Warnings())
				return r.print(ctx, clusters, "what the cluster runs", r.running)
			case newest:
				return r.print(ctx, clusters, "what the cluster gets once every rollout has reached it", r.newest)
			}
			if r.unfinished, err = r.unfinishedRollouts(ctx); err != nil {
				return err
			}
			return r.print(ctx, clusters, "what the cluster is offered", r.offered)
		},
	}
	a.addClusterChoice(cmd, &choice)
	cmd.Flags().StringSliceVar(&only, "release", nil, "Only these releases")
	cmd.Flags().BoolVar(&newest, "newest", false, "Print what the clusters get once every rollout has reached them")
	cmd.Flags().BoolVar(&running, "running", false, "Print what the clusters last reported that they run")
	cmd.MarkFlagsMutuallyExclusive("newest", "running")
	return cmd
}

// clusterRenderer is one run of `cluster render`.
type clusterRenderer struct {
	*app
	planner *planner
	// only is --release, and missing has those of them that no cluster has had so far.
	only, missing []string
	// unfinished is the result of unfinishedRollouts.
	unfinished []view.Offer
}

// renderedRelease is the objects of one release. origin names their SyncedObject, and their revision unless it is the newest.
type renderedRelease struct {
	name, origin string
	objects      []manifest.Object
}

func originOf(offer view.Offer) string {
	return fmt.Sprintf("%s, revision %d", offer.SyncedObject, offer.Number)
}

// releaseChooser returns the releases to print for a cluster, given those of the newest specs.
type releaseChooser func(context.Context, *fleetv1.Cluster, []plan.Goal) ([]renderedRelease, error)

// print writes each cluster's objects, under a comment that says what they are.
func (r *clusterRenderer) print(ctx context.Context, clusters []fleetv1.Cluster, what string, choose releaseChooser) error {
	secrets := diff.SecretValuesOf(r.planner.written)
	for i := range clusters {
		cluster := &clusters[i]
		planned, err := r.planner.plan(ctx, cluster)
		if err != nil {
			return err
		}
		releases, err := choose(ctx, cluster, planned)
		if err != nil {
			return err
		}
		for _, release := range releases {
			for _, object := range release.objects {
				text, err := secrets.MaskedYAML(object, cluster)
				if err != nil {
					return err
				}
				fmt.Fprintf(r.Out, "---\n# Cluster %s, release %s, from SyncedObject %s\n# This is %s.\n%s",
					cluster.Name, release.name, release.origin, what, text)
			}
		}
	}
	if len(r.missing) > 0 {
		return fmt.Errorf("there is no release %s here: `tenderctl status cluster/%s` lists them", r.missing[0], clusters[0].Name)
	}
	return nil
}

// wants reports whether --release lets a release through, and notes that it exists.
func (r *clusterRenderer) wants(release string) bool {
	r.missing = slices.DeleteFunc(r.missing, func(name string) bool { return name == release })
	return len(r.only) == 0 || slices.Contains(r.only, release)
}
