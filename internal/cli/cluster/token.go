package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func (a *app) rotateTokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate-token (NAME... | --selector S | --all)",
		Short: "Give clusters a new token",
		Long: `Give a cluster a new token. The cluster fetches it at its next poll, and the old token works until the new one is used.

With --revoke the old token stops working at once. The cluster keeps what it has, and must be joined again.

A Cluster that Flux, Argo CD or Helm owns is not changed. The command prints the change to commit, and exits with 1.`,
		Example: `  tenderctl cluster rotate-token -n stores --all
  tenderctl cluster rotate-token -n stores store-0042 --revoke`,
	}
	revoke := cmd.Flags().Bool("revoke", false, "Refuse every older token at once, for example because one was stolen")
	return a.onClusters(cmd, func(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, _ []string) error {
		var errs []error
		for i := 0; i < len(clusters) && ctx.Err() == nil; i++ {
			if err := a.rotateToken(ctx, f, &clusters[i], *revoke); err != nil {
				errs = append(errs, fmt.Errorf("%s keeps its token: %w", clusters[i].Name, err))
			}
		}
		for _, stale := range f.CheckFreshness(ctx, clusters, nil).Stale {
			a.Warnf("the hub acts on this only once a manager runs: %s", stale.Message)
		}
		return errors.Join(append(errs, ctx.Err())...)
	})
}

func (a *app) rotateToken(ctx context.Context, f ops.Fleet, cluster *fleetv1.Cluster, revoke bool) error {
	generation, err := f.RotateToken(ctx, cluster, revoke)
	switch owned, isOwned := errors.AsType[*ops.OwnedError](err); {
	case isOwned:
		fmt.Fprint(a.Out, owned.Diff)
		return fmt.Errorf("%w, so make the change above at its source", err)
	case err != nil:
		return err
	case revoke:
		fmt.Fprintf(a.Out, "%s has token %d, and older ones are refused. Join it again with `tenderctl cluster join -n %s %[1]s`.\n",
			cluster.Name, generation, cluster.Namespace)
	default:
		fmt.Fprintf(a.Out, "%s has token %d. Its old one works until it uses the new.\n", cluster.Name, generation)
	}
	return nil
}
