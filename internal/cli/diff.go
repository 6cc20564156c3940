package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

type diffOptions struct {
	files                   fileFlags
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

It changes nothing, reads no Secret's data, and masks the values of Secrets. The ClusterRole tender-diff has the rights that it needs.
The comparison is of what the clusters get once every rollout is complete.`,
		Example: `  tenderctl diff -R -f fleet/
  tenderctl diff -k fleet/ --prune --exit-code -o json`,
	}
	addReportFormat(cmd, &o.output)
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		if !o.files.given() {
			return errors.New("name the files to compare with the hub: tenderctl diff -f PATH")
		}
		o.files.paths = append(o.files.paths, more...) // The shell expands -f *.yaml to one flag value and further arguments.
		differs, err := a.diff(cmd.Context(), o)
		if err == nil && differs && o.exitCode {
			return errFound
		}
		return err
	}
	o.files.addTo(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.exitCode, exitCodeFlag, false, "Exit with 1 if anything would change, with 0 if nothing would, and with 2 on an error")
	flags.BoolVar(&o.prune, "prune", false, "Take what the files lack to be deleted, in the namespaces that they have objects in")
	flags.BoolVar(&o.strict, "strict", false, "Fail if there is a warning about the manifests")
	return cmd
}

func (a *app) diff(ctx context.Context, o diffOptions) (differs bool, err error) {
	files, err := a.readFiles(o.files)
	if err != nil {
		return false, err
	}
	f, err := a.fleet()
	if err != nil {
		return false, err
	}
	wanted, err := readFleetFiles(files, f.namespace)
	if err != nil {
		return false, err
	}
	report := diffReport{Namespaces: []namespaceDiff{}, Warnings: []string{}}
	for _, namespace := range slices.Sorted(maps.Keys(wanted)) {
		f.namespace = namespace
		d := &differ{fleet: f, wanted: wanted[namespace], prune: o.prune, report: newNamespaceDiff(namespace)}
		if err := d.run(ctx); err != nil {
			return false, err
		}
		a.warnOfGuesses(d.snapshot)
		report.add(d.report, d.warnings)
	}
	if o.output != "" {
		err = writeData(a.Out, o.output, report)
	} else {
		report.write(a.Out)
	}
	return report.Changed, errors.Join(err, a.reportWarnings(report.Warnings, o.strict))
}
