package cluster

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

func (a *app) readmitCommand() *cobra.Command {
	var choice clusterChoice
	cmd := &cobra.Command{
		Use:   "readmit (NAME... | --selector S | --all)",
		Short: "Accept the token of a Cluster that was deleted by mistake",
		Long: `A Cluster that is created under a name that was used before accepts no earlier token. If the earlier Cluster was deleted
by mistake, create it again and run this command. The cluster then connects with the token that it has.

A token that was revoked is never accepted again. With --selector and --all, Clusters that have no earlier token are left out.`,
		Example: "  tenderctl cluster readmit -n stores store-0042",
	}
	timeout := cmd.Flags().Duration("timeout", 30*time.Second, "How long to wait for the hub, for each Cluster")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		f, clusters, err := a.chosenClusters(cmd.Context(), choice, names)
		if err != nil {
			return err
		}
		readmitted, err := f.Readmit(cmd.Context(), clusters, len(names) > 0, *timeout)
		for _, name := range readmitted {
			fmt.Fprintf(a.Out, "%s is readmitted, and connects at its next poll. Its releases are Pending until Flux next repairs them.\n", name)
		}
		if len(readmitted) == 0 && err == nil {
			fmt.Fprintln(a.Out, "No Cluster has an earlier token.")
		}
		return err
	}
	a.addClusterChoice(cmd, &choice)
	return cmd
}
