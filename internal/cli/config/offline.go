package config

import (
	"fmt"

	"github.com/spf13/cobra"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/cli/command"
)

func (a *app) configDefaultsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "defaults",
		Short:   "Print a configuration with every field at its default",
		Example: "  tenderctl config defaults > config.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.Out.Write(a.Loader.DefaultFile())
			return err
		},
	}
}

func (a *app) configValidateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate FILE",
		Short: "Check a configuration as the manager would",
		Long: `Check a configuration as the manager would, without a cluster.

FILE is a configuration of any version, a ConfigMap that holds one, or - for
standard input. Warnings go to standard error, and leave the exit code at 0.`,
		Example: `  tenderctl config validate config.yaml
  kubectl -n tender-system get configmap tender-config -o yaml | tenderctl config validate -`,
		Args: oneConfigFile,
		RunE: func(_ *cobra.Command, args []string) error {
			name, data, err := a.ReadConfigFile(args[0])
			if err != nil {
				return err
			}
			result, err := a.Loader.Load(data)
			if err != nil {
				return command.InvalidConfigFile(name, err)
			}
			if newest := configv1.GroupVersion.String(); result.From != newest {
				fmt.Fprintf(a.ErrOut, "note: %s is an older version: `tenderctl config migrate` prints it as %s\n", result.From, newest)
			}
			a.WarnAll(result.Warnings)
			_, err = fmt.Fprintf(a.Out, "%s is valid\n", name)
			return err
		},
	}
}

func (a *app) configMigrateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "migrate FILE",
		Short: "Print a configuration in the newest version, with every field written out",
		Long: `Print a configuration in the newest version, with every field written out.

FILE is a configuration of any version, a ConfigMap that holds one, or - for
standard input. The result is the configuration alone, with the file's values and
comments. Each value that is dropped or changed gets a warning on standard error.`,
		Example: "  tenderctl config migrate controller_manager_config.yaml > config.yaml",
		Args:    oneConfigFile,
		RunE: func(_ *cobra.Command, args []string) error {
			name, data, err := a.ReadConfigFile(args[0])
			if err != nil {
				return err
			}
			migrated, warnings, err := a.Loader.Merge(data, nil)
			if err != nil {
				return command.InvalidConfigFile(name, err)
			}
			a.WarnAll(warnings)
			_, err = a.Out.Write(migrated)
			return err
		},
	}
}

func (a *app) configSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the configuration's JSON Schema, for editors",
		Example: "  tenderctl config schema > config.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			schema, err := a.Loader.Schema()
			if err != nil {
				return err
			}
			_, err = a.Out.Write(schema)
			return err
		},
	}
}

func oneConfigFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes one FILE, or - for standard input", cmd.CommandPath())
	}
	return nil
}
