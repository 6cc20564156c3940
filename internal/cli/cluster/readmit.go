package cluster

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

func (a *app) readmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "readmit (NAME... | --selector S | --all)",
		Short: "Accept the token of a Cluster that was deleted by mistake",
		Long: `A Cluster that is created under a name that was used before accepts no earlier token. If the earlier Cluster was deleted
by mistake, create it again and run this command. The cluster then connects with the token that it has.

A token that was revoked is never accepted again. With --selector and --all, Clusters that have no earlier token are left out.`,
		Example: "  tenderctl cluster readmit -n stores store-0042",
	}
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "How long to wait for the hub, for each Cluster")
	return a.onClusters(cmd, func(ctx context.Context, f ops.Fleet, clusters []fleetv1.Cluster, names []string) error {
		readmitted, err := f.Readmit(ctx, clusters, len(names) > 0, *timeout)
		for _, name := range readmitted {
			fmt.Fprintf(a.Out, "%s is readmitted, and connects at its next poll. Its releases are Pending until Flux next repairs them.\n", name)
		}
		if len(readmitted) == 0 && err == nil {
			fmt.Fprintln(a.Out, "No Cluster has an earlier token.")
		}
		return err
	})
}
