// Package config has the commands that check and change the manager's configuration and log level.
package config

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
)

type app struct{ *command.Env }

// Commands returns the package's top-level commands.
func Commands(env *command.Env) []*cobra.Command {
	a := &app{env}
	return []*cobra.Command{
		command.Group("config", "Check, preview, change and roll back the manager's configuration",
			a.configDefaultsCommand(), a.configValidateCommand(), a.configMigrateCommand(), a.configSchemaCommand(),
			a.configViewCommand(), a.configStatusCommand(), a.configPlanCommand(), a.configSetCommand(), a.configApplyCommand(),
			a.configHistoryCommand(), a.configDiffCommand(), a.configRollbackCommand(), a.configAcceptCommand()),
		a.logLevelCommand(),
	}
}
