package install

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/install"
)

func (a *app) deleteCommand() *cobra.Command {
	var options install.DeleteOptions
	var timeout time.Duration
	var yes bool
	cmd := &cobra.Command{
		Use:   "delete",
		Short: "Remove the manager, or a provider, from the hub",
		Long: `Remove the manager, or a provider, from the hub.

The CRDs and their objects, the configuration and its history, the stored flags
and the fleet's identity stay, so a later init continues with them. Whatever the
flags, every cluster keeps what was delivered to it, and no infrastructure is
deleted.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("provider") && options.Provider == "" {
				return errors.New("--provider is empty: name one, or leave it out to delete the manager")
			}
			installer, err := a.installer(timeout)
			if err != nil {
				return err
			}
			removal, err := installer.PlanDelete(cmd.Context(), options)
			if err != nil {
				return err
			}
			if err := a.confirmLosses(cmd.Context(), removal, yes); err != nil {
				return err
			}
			if err := installer.Delete(cmd.Context(), removal); err != nil {
				return err
			}
			if len(removal.Objects)+len(removal.CRDs)+len(removal.Namespaces) == 0 {
				fmt.Fprintln(a.Out, "There was nothing to delete.")
			}
			for _, kept := range removal.Kept {
				fmt.Fprintln(a.Out, "Kept:", kept)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&options.Provider, "provider", "", "Delete this provider, and not the manager")
	cmd.Flags().BoolVar(&options.IncludeCRDs, "include-crds", false, "Also delete the CRDs that nobody else uses, and all their objects")
	cmd.Flags().BoolVar(&options.IncludeNamespace, "include-namespace", false,
		"Also delete the namespace; the manager's holds the configuration and the fleet's identity")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask before data is lost")
	addInstallTimeout(cmd.Flags(), &timeout)
	return cmd
}

// confirmLosses lists the data that a removal would destroy, if any, and asks the user to confirm.
func (a *app) confirmLosses(ctx context.Context, removal *install.Removal, yes bool) error {
	if len(removal.CRDs)+len(removal.Namespaces) == 0 {
		return nil
	}
	fmt.Fprintln(a.ErrOut, "This will be lost from the hub:")
	for _, loss := range removal.CRDs {
		fmt.Fprintf(a.ErrOut, "  %s\n", loss)
	}
	if len(removal.CRDs) > 0 {
		fmt.Fprintln(a.ErrOut, "  whatever those objects own, such as a Cluster's generated Secrets")
	}
	for _, namespace := range removal.Namespaces {
		fmt.Fprintf(a.ErrOut, "  %s, with all that is in it\n", namespace)
		if namespace.Name == a.ManagerNamespace() {
			fmt.Fprintln(a.ErrOut, "  the fleet's identity: without a backup of it, every cluster has to join again")
		}
	}
	for _, state := range removal.State {
		fmt.Fprintf(a.ErrOut, "  %s\n", state)
	}
	if yes || a.Confirm(ctx, "Delete it?") {
		return nil
	}
	return errors.New("nothing was deleted: answer yes, or pass --yes")
}
