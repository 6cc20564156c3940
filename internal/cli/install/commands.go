// Package install has the commands that install, upgrade and delete Tender on the hub.
package install

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
)

type app struct{ *command.Env }

// Commands returns the package's top-level commands.
func Commands(env *command.Env) []*cobra.Command {
	a := &app{env}
	return []*cobra.Command{a.initCommand(), a.upgradeCommand(), a.deleteCommand(), a.versionCommand()}
}
