package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Group returns a command that only has subcommands.
func Group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: summary,
		// Without these, cobra answers a misspelt subcommand with the help and exit code 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// ExitCodeFlag makes a command exit with 1 if it has found something, and with 2 if it has failed.
const ExitCodeFlag = "exit-code"

// ErrFound ends a command that has found something, and was given ExitCodeFlag. It is not printed.
var ErrFound = errors.New("found something")

// AddReportFormat adds --output to a command that prints a table unless it is asked for json or yaml.
func AddReportFormat(cmd *cobra.Command, format *string) {
	cmd.Flags().StringVarP(format, "output", "o", "", "json or yaml")
	cmd.PreRunE = func(*cobra.Command, []string) error { return CheckOutputFormat(*format) }
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp))
}

// CheckOutputFormat refuses an --output other than json or yaml.
func CheckOutputFormat(format string) error {
	if format != "" && format != "json" && format != "yaml" {
		return fmt.Errorf("--output is json or yaml, not %q", format)
	}
	return nil
}

// CheckDryRunOutput refuses an --output other than that of --dry-run -o yaml.
func CheckDryRunOutput(output string, dryRun bool) error {
	if output != "" && (output != "yaml" || !dryRun) {
		return errors.New("the only use of --output is --dry-run -o yaml")
	}
	return nil
}

// CompleteNames returns a shell completion for the names of a kind's objects, each with a prefix.
func (env *Env) CompleteNames(kind, prefix string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		f, err := env.Fleet()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		objects, _ := f.Metadata(cmd.Context(), kind)
		var names []cobra.Completion
		for _, obj := range objects {
			if name := prefix + obj.Name; strings.HasPrefix(name, typed) && !slices.Contains(given, name) {
				names = append(names, name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

// ParseKind returns the kind for any name that kubectl accepts or prints for it, or "" for another word.
func ParseKind(word string) string {
	switch strings.TrimSuffix(strings.ToLower(word), "."+fleetv1.Group) {
	case "cluster", "clusters", "tcl":
		return fleetv1.ClusterKind
	case "syncedobject", "syncedobjects", "tso":
		return fleetv1.SyncedObjectKind
	default:
		return ""
	}
}

// CountTrue counts how many of some alternatives were chosen.
func CountTrue(facts ...bool) (n int) {
	for _, fact := range facts {
		if fact {
			n++
		}
	}
	return n
}

// DefaultRolloutTimeout is how long --wait waits for the clusters.
const DefaultRolloutTimeout = 10 * time.Minute
