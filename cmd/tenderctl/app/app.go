// Package app builds the tenderctl command. Import it to build a tenderctl that knows the settings of plugins of your own:
//
//	func main() {
//		os.Exit(app.Run(app.NewCommand(app.WithPlugin(inventory.New, inventory.Summary))))
//	}
//
// Build the manager with the same plugins, using the package cmd/tender/app.
package app

import (
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cli"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
)

// Option changes the command that NewCommand returns.
type Option func(*options)

type options struct{ plugins []plugins.Registration }

// WithPlugin adds a plugin, so that tenderctl can validate, edit and upgrade a configuration that has it. tenderctl never runs the plugin.
// The summary is the comment above the plugin's key in the configuration. See the package [plugin] for the constructor and its settings.
func WithPlugin[Settings any, P plugin.ClusterRegistrationPlugin](constructor func(Settings) P, summary string) Option {
	return func(o *options) { o.plugins = append(o.plugins, plugins.Register(constructor, summary)) }
}

// NewCommand returns the tenderctl command. If a plugin cannot be registered, the command fails and says why.
func NewCommand(opts ...Option) *cobra.Command {
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	registry, err := builtin.Registry().With(o.plugins...)
	if err != nil {
		return &cobra.Command{
			Use: "tenderctl", DisableFlagParsing: true, Args: cobra.ArbitraryArgs, SilenceUsage: true, SilenceErrors: true,
			RunE: func(*cobra.Command, []string) error { return err },
		}
	}
	return cli.New(registry.Loader(), genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
}

// Run executes a command from NewCommand, prints its error if it fails, and returns the exit code.
func Run(cmd *cobra.Command) int { return cli.Run(cmd) }
