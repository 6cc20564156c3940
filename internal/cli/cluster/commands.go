// Package cluster has the commands under `tenderctl cluster`.
package cluster

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
)

type app struct{ *command.Env }

// Commands returns the package's top-level commands.
func Commands(env *command.Env) []*cobra.Command {
	a := &app{env}
	return []*cobra.Command{
		command.Group("cluster", "Register clusters, join them to the hub, and inspect their credentials and releases",
			a.importCommand(), a.joinCommand(), a.kubeconfigCommand(), a.renderCommand(), a.rotateTokenCommand(), a.readmitCommand()),
	}
}
