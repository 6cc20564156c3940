// Package cli implements the commands of tenderctl.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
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
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errFound):
		return 1
	}
	fmt.Fprintln(root.ErrOrStderr(), "error:", printable(err.Error()))
	// Parsing ends at a mistyped flag, so --exit-code may be among the arguments without having been read.
	if flag := cmd.Flags().Lookup(exitCodeFlag); flag != nil && (flag.Value.String() == "true" || slices.Contains(os.Args, "--"+exitCodeFlag)) {
		return 2
	}
	return 1
}

// exitCodeFlag makes a command exit with 1 if it has found something, and with 2 if it has failed.
const exitCodeFlag = "exit-code"

// errFound ends a command that has found something, and was given exitCodeFlag. It is not printed.
var errFound = errors.New("found something")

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
		group("cluster", "Register clusters, join them to the hub, and inspect their credentials and releases",
			a.importCommand(), a.joinCommand(), a.kubeconfigCommand(), a.renderCommand(), a.rotateTokenCommand(), a.readmitCommand()),
		a.syncCommand(), a.unsyncCommand(), a.diffCommand(), a.rolloutCommand(),
		a.fleetStatusCommand(), a.explainCommand(), a.dashboardCommand(),
	)
	refuseRepeats(root)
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
