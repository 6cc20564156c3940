package cli

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
)

func (a *app) configDefaultsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "defaults",
		Short:   "Print a configuration with every field at its default",
		Example: "  tenderctl config defaults > config.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := a.Out.Write(a.loader.DefaultFile())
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
			name, data, err := a.readConfigFile(args[0])
			if err != nil {
				return err
			}
			result, err := a.loader.Load(data)
			if err != nil {
				return invalidConfigFile(name, err)
			}
			if newest := configv1.GroupVersion.String(); result.From != newest {
				fmt.Fprintf(a.ErrOut, "note: %s is an older version: `tenderctl config migrate` prints it as %s\n", result.From, newest)
			}
			a.warnAll(result.Warnings)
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
			name, data, err := a.readConfigFile(args[0])
			if err != nil {
				return err
			}
			migrated, warnings, err := a.loader.Merge(data, nil)
			if err != nil {
				return invalidConfigFile(name, err)
			}
			a.warnAll(warnings)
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
			schema, err := a.loader.Schema()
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

// readConfigFile reads a configuration from a file or standard input, and returns it with a name to use in messages.
// It stops reading just past the size limit, which is enough for the loader to refuse a larger file.
func (a *app) readConfigFile(file string) (name string, data []byte, err error) {
	name, in := "standard input", a.In
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return "", nil, err
		}
		defer opened.Close()
		name, in = file, opened
	}
	data, err = io.ReadAll(io.LimitReader(in, config.MaxSize+1))
	if err != nil {
		return "", nil, err
	}
	if data, err = config.UnwrapBinaryData(data); err != nil {
		return "", nil, invalidConfigFile(name, err)
	}
	return name, data, nil
}

func invalidConfigFile(name string, err error) error {
	return fmt.Errorf("%s is not valid:\n  %s", name, strings.ReplaceAll(err.Error(), "\n", "\n  "))
}
