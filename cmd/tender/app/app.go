// Package app builds the command of Tender's controller manager. Import it to build a manager with plugins of your own:
//
//	func main() {
//		os.Exit(app.Run(app.NewCommand(app.WithPlugin(inventory.New, inventory.Summary))))
//	}
//
// Build tenderctl with the same plugins, using the package cmd/tenderctl/app.
package app

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/manager"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/plugins/builtin"
)

// Option changes the command that NewCommand returns.
type Option func(*options)

type options struct{ plugins []plugins.Registration }

// WithPlugin adds a plugin. Plugins run in the order in which they are added, after the built-in ones.
// The summary is the comment above the plugin's key in the configuration. See the package [plugin] for the constructor and its settings.
func WithPlugin[Settings any, P plugin.ClusterRegistrationPlugin](constructor func(Settings) P, summary string) Option {
	return func(o *options) { o.plugins = append(o.plugins, plugins.Register(constructor, summary)) }
}

// NewCommand returns the manager's command. If a plugin cannot be registered, the command fails and says why.
func NewCommand(opts ...Option) *cobra.Command {
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	return &cobra.Command{
		Use:   "tender",
		Short: "Run Tender's controller manager",
		// The manager parses its own flags, because it accepts -config as well as --config, and cobra does not.
		DisableFlagParsing: true,
		Args:               cobra.ArbitraryArgs,
		CompletionOptions:  cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceUsage:       true,
		SilenceErrors:      true,
		RunE: func(cmd *cobra.Command, args []string) error {
			registry, err := builtin.Registry().With(o.plugins...)
			if err != nil {
				cmd.PrintErrln("error:", err)
				return err
			}
			if code := manager.Main(args, registry); code != 0 {
				return exitError(code)
			}
			return nil
		},
	}
}

// Run executes a command from NewCommand until the process gets SIGTERM or SIGINT, and returns the exit code.
func Run(cmd *cobra.Command) int {
	err := cmd.Execute()
	if code, ok := errors.AsType[exitError](err); ok {
		return int(code)
	}
	if err != nil {
		return 1
	}
	return 0
}

// exitError is the exit code of a manager that has already printed why it failed.
type exitError int

func (e exitError) Error() string { return fmt.Sprintf("the manager exited with code %d", int(e)) }
