package sync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/cli/input"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
)

type diffOptions struct {
	files                   input.Flags
	output                  string
	exitCode, prune, strict bool
}

func (a *app) diffCommand() *cobra.Command {
	var o diffOptions
	cmd := &cobra.Command{
		Use:   "diff (-f PATH... | -k DIR)",
		Short: "Show what the SyncedObjects, Clusters and RolloutStrategies in some files would change on which clusters",
		Long: `Compare the SyncedObjects, Clusters and RolloutStrategies in some files with those on the hub, and print a unified diff of
the objects on the clusters. Clusters that change alike are grouped, and those that would be held or lose objects are named.
It says how each release's change would spread: at once, in stages or by a ramp.

It changes nothing, reads no Secret's data, and masks the values of Secrets. The ClusterRole tender-diff has the rights that it needs.
The comparison is of what the clusters get once every rollout is complete.`,
		Example: `  tenderctl diff -R -f fleet/
  tenderctl diff -k fleet/ --prune --exit-code -o json`,
	}
	command.AddReportFormat(cmd, &o.output)
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		if !o.files.Given() {
			return errors.New("name the files to compare with the hub: tenderctl diff -f PATH")
		}
		o.files.Paths = append(o.files.Paths, more...) // The shell expands -f *.yaml to one flag value and further arguments.
		differs, err := a.diff(cmd.Context(), o)
		if err == nil && differs && o.exitCode {
			return command.ErrFound
		}
		return err
	}
	o.files.AddTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.exitCode, command.ExitCodeFlag, false, "Exit with 1 if anything would change, with 0 if nothing would, and with 2 on an error")
	flags.BoolVar(&o.prune, "prune", false, "Take what the files lack to be deleted, in the namespaces that they have objects in")
	flags.BoolVar(&o.strict, "strict", false, "Fail if there is a warning about the manifests")
	return cmd
}

func (a *app) diff(ctx context.Context, o diffOptions) (differs bool, err error) {
	files, err := input.Read(a.Env, o.files)
	if err != nil {
		return false, err
	}
	f, err := a.Fleet()
	if err != nil {
		return false, err
	}
	wanted, err := input.FleetObjects(files, f.Namespace)
	if err != nil {
		return false, err
	}
	report := diffReport{Namespaces: []*ops.Preview{}, Warnings: []string{}}
	for _, namespace := range slices.Sorted(maps.Keys(wanted)) {
		preview, err := f.In(namespace).Compare(ctx, wanted[namespace], o.prune)
		if err != nil {
			return false, err
		}
		a.WarnAll(preview.Warnings)
		report.Changed = report.Changed || len(preview.Objects) > 0
		report.Namespaces = append(report.Namespaces, preview)
		for _, finding := range preview.Findings {
			report.Warnings = append(report.Warnings, display.Printable(finding))
		}
	}
	if o.output != "" {
		err = display.WriteData(a.Out, o.output, report)
	} else {
		report.write(a.Out)
	}
	return report.Changed, errors.Join(err, a.reportWarnings(report.Warnings, o.strict))
}

// diffReport is what `diff` prints.
type diffReport struct {
	Changed    bool           `json:"changed"`
	Namespaces []*ops.Preview `json:"namespaces"`
	Warnings   []string       `json:"warnings"`
}

// write prints nothing if nothing changes, as git does.
func (r *diffReport) write(w io.Writer) {
	const maxNamed = 50
	for _, n := range r.Namespaces {
		if len(n.Objects) == 0 {
			continue
		}
		fmt.Fprintf(w, "# On the hub, in namespace %s\n", display.OneLine(n.Namespace))
		for _, object := range n.Objects {
			fmt.Fprint(w, display.Printable(object.Diff))
		}
		fmt.Fprintln(w)
		describe.Preview(w, n)
		fmt.Fprintf(w, "This would affect %s.\n", describe.Affected(n))
		// The clusters that would be held are named below, for all releases together.
		describe.Spreads(w, slices.DeleteFunc(slices.Clone(n.Spreads), func(s *ops.Spread) bool { return s.Way == ops.Held }))
		if len(n.Held) > 0 {
			fmt.Fprintf(w, "%s would be held: %s\n", display.Counted(len(n.Held), "cluster"), display.OneLine(display.SomeNames(n.Held, maxNamed)))
		}
		if len(n.Losing) > 0 {
			fmt.Fprintf(w, "%s would lose objects: %s\n", display.Counted(len(n.Losing), "cluster"), display.OneLine(display.SomeNames(n.Losing, maxNamed)))
		}
	}
}
