// Package cli implements the commands of tenderctl.
package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenderfleet/tender/internal/config"
)

// Run executes the root command, prints its error if it fails, and returns the exit code.
func Run(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctrllog.SetLogger(logr.Discard()) // Anything that the user needs to know is returned as an error.
	if err := root.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(root.ErrOrStderr(), "error:", printable(err.Error()))
		return 1
	}
	return 0
}

// New returns the root command.
func New(loader config.Loader, streams genericiooptions.IOStreams) *cobra.Command {
	a := &app{IOStreams: streams, loader: loader, kube: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:           "tenderctl",
		Short:         "Install Tender and manage a fleet of clusters",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	a.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(
		a.initCommand(), a.upgradeCommand(), a.deleteCommand(), a.versionCommand(),
		group("config", "Check, preview, change and roll back the manager's configuration",
			a.configDefaultsCommand(), a.configValidateCommand(), a.configMigrateCommand(), a.configSchemaCommand(),
			a.configViewCommand(), a.configStatusCommand(), a.configPlanCommand(), a.configSetCommand(), a.configApplyCommand(),
			a.configHistoryCommand(), a.configDiffCommand(), a.configRollbackCommand(), a.configAcceptCommand()),
		a.logLevelCommand(),
		group("cluster", "Join clusters to the hub, and inspect their credentials and releases",
			a.joinCommand(), a.kubeconfigCommand(), a.renderCommand(), a.rotateTokenCommand()),
		a.syncCommand(), a.unsyncCommand(), a.rolloutCommand(), a.fleetStatusCommand(),
	)
	return root
}

// group returns a command that only has subcommands.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: summary,
		// Without these, cobra answers a misspelt subcommand with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}
