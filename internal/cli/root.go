// Package cli puts tenderctl together. Each group of commands has a package below this one, with flags in and text out.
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

	"github.com/tenderfleet/tender/internal/cli/cluster"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/cli/config"
	"github.com/tenderfleet/tender/internal/cli/dashboard"
	"github.com/tenderfleet/tender/internal/cli/install"
	"github.com/tenderfleet/tender/internal/cli/rollout"
	"github.com/tenderfleet/tender/internal/cli/status"
	"github.com/tenderfleet/tender/internal/cli/sync"
	managerconfig "github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/display"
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
	case errors.Is(err, command.ErrFound):
		return 1
	}
	fmt.Fprintln(root.ErrOrStderr(), "error:", display.Printable(err.Error()))
	// Parsing ends at a mistyped flag, so --exit-code may be among the arguments without having been read.
	if flag := cmd.Flags().Lookup(command.ExitCodeFlag); flag != nil && (flag.Value.String() == "true" || slices.Contains(os.Args, "--"+command.ExitCodeFlag)) {
		return 2
	}
	return 1
}

// New returns the root command.
func New(loader managerconfig.Loader, streams genericiooptions.IOStreams) *cobra.Command {
	env := &command.Env{IOStreams: streams, Loader: loader, Kube: genericclioptions.NewConfigFlags(true)}
	root := &cobra.Command{
		Use:           "tenderctl",
		Short:         "Install Tender and manage a fleet of clusters",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(streams.In)
	root.SetOut(streams.Out)
	root.SetErr(streams.ErrOut)
	env.Kube.AddFlags(root.PersistentFlags())
	root.AddCommand(slices.Concat(install.Commands(env), config.Commands(env), cluster.Commands(env), sync.Commands(env),
		rollout.Commands(env), status.Commands(env))...)
	root.AddCommand(dashboard.Command(env))
	refuseRepeats(root)
	return root
}
