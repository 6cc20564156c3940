package config

import (
	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

func (a *app) configSetCommand() *cobra.Command {
	var options editOptions
	cmd := &cobra.Command{
		Use:   "set PATH=VALUE...",
		Short: "Change fields of the configuration, and wait until every replica has them",
		Long:  "Change fields in the ConfigMap, keeping its comments. An invalid result is refused.\n" + editHelp,
		Example: "  tenderctl config set logging.verbosity=2\n" +
			"  tenderctl config set plugins.cluster-info.enabled=true 'cache.namespaces=[stores, factories]'",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, assignments []string) error {
			options.rebases = !options.accept // An acceptance must not cover someone else's edit.
			return a.editConfig(cmd.Context(), options, a.assignFields(assignments))
		},
	}
	options.addFlags(cmd)
	return cmd
}

// assignFields returns the edit that applies PATH=VALUE arguments to the ConfigMap's text.
func (a *app) assignFields(assignments []string) textEdit {
	return func(live *liveConfig) (string, error) {
		text, err := a.Loader.Set([]byte(live.text), assignments...)
		if err != nil {
			return "", err
		}
		if before, err := a.Loader.Load([]byte(live.text)); err == nil && before.From != before.Config.APIVersion {
			a.Warnf("this also migrates the text from %s to %s", before.From, before.Config.APIVersion)
			a.WarnAll(before.Warnings)
		}
		if live.probation().Verdict == configstatus.Undone && string(text) != live.text {
			a.Warnf("this builds on the ConfigMap's text, which has an edit that was undone; `tenderctl config rollback` takes that edit back")
		}
		return string(text), nil
	}
}

func (a *app) configApplyCommand() *cobra.Command {
	var options editOptions
	var file string
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Replace the configuration with a file, and wait until every replica has it",
		Long: "Replace the ConfigMap's text with a file, comments included. A field that the file\n" +
			"leaves out goes back to its default. An invalid file is refused.\n" + editHelp,
		Example: "  tenderctl config view --as-written > config.yaml\n" +
			"  tenderctl config apply -f config.yaml",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			edit, err := a.replaceWithFile(file)
			if err != nil {
				return err
			}
			return a.editConfig(cmd.Context(), options, edit)
		},
	}
	addConfigFileFlag(cmd, &file)
	_ = cmd.MarkFlagRequired("filename") // The flag exists.
	options.addFlags(cmd)
	return cmd
}

func addConfigFileFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVarP(file, "filename", "f", "", "A configuration of any version, a ConfigMap that holds one, or - for standard input")
}

// replaceWithFile reads and validates a file, and returns the edit that replaces the ConfigMap's text with it.
func (a *app) replaceWithFile(file string) (textEdit, error) {
	name, data, err := a.ReadConfigFile(file)
	if err != nil {
		return nil, err
	}
	// The whole file is loaded before it is unwrapped, so that an error has the file's line number.
	if _, err := a.Loader.Load(data); err != nil {
		return nil, command.InvalidConfigFile(name, err)
	}
	text, err := config.Unwrap(data)
	return replaceText(string(text)), err
}

func replaceText(text string) textEdit {
	return func(*liveConfig) (string, error) { return text, nil }
}
