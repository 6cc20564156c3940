package cluster

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func (a *app) renderCommand() *cobra.Command {
	var (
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
	}
	cmd.Flags().StringSliceVar(&only, "release", nil, "Only these releases")
	cmd.Flags().BoolVar(&newest, "newest", false, "Print what the clusters get once every rollout has reached them")
	cmd.Flags().BoolVar(&running, "running", false, "Print what the clusters last reported that they run")
	cmd.MarkFlagsMutuallyExclusive("newest", "running")
	return a.onClusters(cmd, func(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, _ []string) error {
		moment, what := ops.Offered, "what the cluster is offered"
		if running {
			moment, what = ops.Running, "what the cluster runs"
			a.WarnAll(f.CheckFreshness(ctx, clusters, nil).Warnings())
		} else if newest {
			moment, what = ops.Newest, "what the cluster gets once every rollout has reached it"
		}
		return f.Render(ctx, clusters, moment, only, func(rendering ops.Rendering) { a.printRendering(rendering, what) })
	})
}

// printRendering writes each object under a comment that says what it is.
func (a *app) printRendering(rendering ops.Rendering, what string) {
	a.WarnAll(rendering.Warnings)
	for _, release := range rendering.Releases {
		for _, document := range release.Documents {
			fmt.Fprintf(a.Out, "---\n# Cluster %s, release %s, from SyncedObject %s\n# This is %s.\n%s",
				rendering.Cluster, release.Name, release.Origin, what, document)
		}
	}
}
