// Package status has the commands that show the state of the fleet.
package status

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
)

type app struct{ *command.Env }

// Commands returns the package's top-level commands.
func Commands(env *command.Env) []*cobra.Command {
	a := &app{env}
	return []*cobra.Command{a.fleetStatusCommand(), a.explainCommand()}
}
