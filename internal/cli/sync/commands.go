// Package sync has the commands that deliver manifests, take them back and compare them.
package sync

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
)

type app struct{ *command.Env }

// Commands returns the package's top-level commands.
func Commands(env *command.Env) []*cobra.Command {
	a := &app{env}
	return []*cobra.Command{a.syncCommand(), a.unsyncCommand(), a.diffCommand()}
}
