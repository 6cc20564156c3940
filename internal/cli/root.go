// Package cli implements the commands of tenderctl.
package cli

import (
	"context"
	"errors"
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
		exit, hasCode := errors.AsType[exitError](err)
		if !hasCode {
			exit = exitError{code: 1, cause: err}
		}
		if exit.cause != nil {
			fmt.Fprintln(root.ErrOrStderr(), "error:", printable(exit.cause.Error()))
		}
		return exit.code
	}
	return 0
}

// exitError ends a command with a code of its own. Without a cause, nothing is printed.
type exitError struct {
	code  int
	cause error
}

func (e exitError) Error() string { return fmt.Sprint("exit code ", e.code) }

// withExitCode is the result of a command that has --exit-code. With that flag, 1 says that the command found something, and 2 that it failed.
func withExitCode(err error, found, exitCodeFlag bool) error {
	switch {
	case exitCodeFlag && err != nil:
		return exitError{code: 2, cause: err}
	case exitCodeFlag && found:
		return exitError{code: 1}
	}
	return err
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
		group("cluster", "Register clusters, join them to the hub, and inspect their credentials and releases",
			a.importCommand(), a.joinCommand(), a.kubeconfigCommand(), a.renderCommand(), a.rotateTokenCommand()),
		a.syncCommand(), a.unsyncCommand(), a.diffCommand(), a.rolloutCommand(),
		a.fleetStatusCommand(), a.explainCommand(), a.dashboardCommand(),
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
