package cluster

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/sheet"
)

func (a *app) importCommand() *cobra.Command {
	var (
		mappings []string
		dryRun   bool
	)
	cmd := &cobra.Command{
		Use:   "import FILE.csv",
		Short: "Create and update Clusters from a spreadsheet",
		Long: `Create or update a Cluster for each row of a CSV file, or of standard input for -. It never deletes a Cluster, and can be run again.

The columns are name, type, timeZone, label:KEY and value:KEY, and only name is needed. The type of a new Cluster defaults to edge.
Labels and values that have no column are left alone. An empty cell removes that label, value or time zone from the Cluster.
It says how the updates spread to each release, at once or by a ramp, and which releases stop selecting a cluster.

If any row is wrong, every cause is named and nothing is written. A file may have up to 100,000 rows.`,
		Example: `  tenderctl cluster import -n stores shops.csv --dry-run
  tenderctl cluster import -n stores shops.csv --column 'Store no.=name' --column 'Region=label:region'`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var headings sheet.Headings
			for _, mapping := range mappings {
				if err := headings.Map(mapping); err != nil {
					return err
				}
			}
			return a.importClusters(cmd.Context(), args[0], headings, dryRun)
		},
	}
	cmd.Flags().StringArrayVar(&mappings, "column", nil, "Read a heading of your own as one of Tender's, as HEADING=TARGET; the target - leaves it out")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Change nothing, and show what would be created and updated")
	return cmd
}

func (a *app) importClusters(ctx context.Context, file string, headings sheet.Headings, dryRun bool) error {
	data, err := a.Read(file)
	if err != nil {
		return err
	}
	f, err := a.Fleet()
	if err != nil {
		return err
	}
	plan, err := f.PlanImport(ctx, command.DisplayName(file), data, headings)
	if err != nil {
		return err
	}
	a.WarnAll(plan.Warnings)
	if err := refuseTable(command.DisplayName(file), plan.Table); err != nil {
		return err
	}
	if err := plan.Check(ctx); err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	spreads, err := plan.Spreads(ctx)
	if apierrors.IsForbidden(err) {
		a.Warnf("how the changes spread is not shown, because you may not list SyncedObjects and RolloutStrategies")
	} else if err != nil {
		return fmt.Errorf("nothing was written: %w", err)
	}
	if !dryRun {
		if err := a.writeChanges(ctx, plan); err != nil {
			return err
		}
	}
	writeImport(a.Out, plan, dryRun)
	describe.Spreads(a.Out, spreads)
	return nil
}

func writeImport(w io.Writer, plan *ops.Import, dryRun bool) {
	rows, created, updated := len(plan.Rows), len(plan.Created), len(plan.Updated)
	if created > 0 {
		fmt.Fprintf(w, "New: %s\n", display.SomeNames(plan.Created, display.MaxNamesShown))
	}
	for _, line := range plan.Updated {
		fmt.Fprintln(w, display.Printable(line))
	}
	counts := fmt.Sprintf("%d created, %d updated, %d unchanged", created, updated, rows-created-updated)
	if dryRun {
		counts += " (dry run)"
	}
	fmt.Fprintf(w, "%s: %s\n", display.Counted(rows, "Cluster"), counts)
}

func refuseTable(name string, table *sheet.Table) error {
	if len(table.Problems) == 0 && len(table.Rows) == 0 {
		return fmt.Errorf("%s has no rows below its header", name)
	} else if len(table.Problems) == 0 {
		return nil
	}
	slices.SortStableFunc(table.Problems, func(a, b *sheet.Problem) int { return a.Row - b.Row })
	count, lines := 0, ""
	for _, problem := range table.Problems {
		count += problem.Count
		lines += "\n  " + problem.String()
	}
	return fmt.Errorf("%s has %s, so nothing was written:%s", name, display.Counted(count, "problem"), lines)
}

// writeChanges shows its progress on standard error.
func (a *app) writeChanges(ctx context.Context, plan *ops.Import) error {
	total := len(plan.Created) + len(plan.Updated)
	progress, sometimes := display.ProgressLine{Out: a.ErrOut}, rate.Sometimes{Interval: time.Second}
	if _, _, terminal := display.TerminalSize(a.ErrOut); terminal {
		sometimes.Interval /= 10
	}
	sometimes.Do(func() {}) // A quick import prints only its last line.
	defer progress.Finish()
	var done atomic.Int64
	show := func() {
		progress.Show(int(done.Load()), total, fmt.Sprintf("wrote %d of %s", done.Load(), display.Counted(total, "Cluster")))
	}
	err := plan.Write(ctx, func() {
		done.Add(1)
		sometimes.Do(show)
	})
	if total > 0 {
		show()
	}
	if err != nil {
		return fmt.Errorf("the import stopped, and running it again does the rest: %w", err)
	}
	return nil
}
