package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/cli/sheet"
)

// importWriters is how many Clusters are written at once.
const importWriters = 16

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
	data, err := a.readAtMost(file, sheet.MaxSize+1)
	if err != nil {
		return err
	}
	f, err := a.fleet()
	if err != nil {
		return err
	}
	existing, err := f.listClusters(ctx, labels.Everything())
	if err != nil {
		return err
	}
	headings.InUse = sheet.TargetsOf(existing)
	table, err := sheet.Read(data, headings)
	if err != nil {
		return fmt.Errorf("%s: %w", displayName(file), err)
	}
	a.warnAll(table.Warnings)

	var creations, updates []sheet.Change
	for _, change := range table.Changes(f.namespace, existing) {
		switch {
		case change.Before == nil:
			creations = append(creations, change)
		case len(change.Edits) > 0 && gitOpsOwner(change.Before) != "":
			table.Addf(change.Row, -1, "%s owns cluster/%s and would undo this: edit it at its source", gitOpsOwner(change.Before), change.Before.Name)
		case len(change.Edits) > 0:
			updates = append(updates, change)
		}
	}
	if err := refuseTable(displayName(file), table); err != nil {
		return err
	}
	// One of each kind shows a missing right or namespace before anything is written.
	for _, change := range slices.Concat(creations[:min(len(creations), 1)], updates[:min(len(updates), 1)]) {
		if err := writeChange(ctx, client.NewDryRunClient(f), change); err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}

	if !dryRun {
		if err := a.writeChanges(ctx, f, slices.Concat(creations, updates)); err != nil {
			return err
		}
	}
	a.reportImport(creations, updates, len(table.Rows), dryRun)
	return nil
}

func (a *app) readAtMost(file string, limit int64) ([]byte, error) {
	in := a.In
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		in = opened
	}
	return io.ReadAll(io.LimitReader(in, limit))
}

func refuseTable(name string, table *sheet.Table) error {
	if len(table.Problems) == 0 && len(table.Rows) == 0 {
		return fmt.Errorf("%s has no rows below its header", name)
	} else if len(table.Problems) == 0 {
		return nil
	}
	slices.SortStableFunc(table.Problems, func(a, b sheet.Problem) int { return a.Row - b.Row })
	var text strings.Builder
	fmt.Fprintf(&text, "%s has %s, so nothing was written:", name, counted(len(table.Problems), "problem"))
	for _, problem := range table.Problems {
		text.WriteString("\n  " + problem.String())
	}
	return errors.New(text.String())
}

func writeChange(ctx context.Context, hub client.Writer, change sheet.Change) (err error) {
	if change.Before == nil {
		err = hub.Create(ctx, change.After.DeepCopy())
	} else {
		err = hub.Patch(ctx, change.After.DeepCopy(), client.MergeFrom(change.Before))
	}
	if err != nil {
		return fmt.Errorf("row %d, cluster/%s: %w", change.Row, change.After.Name, err)
	}
	return nil
}

// writeChanges shows its progress on standard error. It stops at the first failure.
func (a *app) writeChanges(ctx context.Context, f fleet, changes []sheet.Change) error {
	var next, done atomic.Int64
	writers, ctx := errgroup.WithContext(ctx)
	for range importWriters {
		writers.Go(func() error {
			for i := next.Add(1) - 1; i < int64(len(changes)); i = next.Add(1) - 1 {
				if err := writeChange(ctx, f, changes[i]); err != nil {
					return err
				}
				done.Add(1)
			}
			return nil
		})
	}
	ended := make(chan error)
	go func() { ended <- writers.Wait() }()

	progress, interval := progressLine{out: a.ErrOut}, time.Second
	if _, _, terminal := terminalSize(a.ErrOut); terminal {
		interval /= 10
	}
	show := func() {
		progress.show(int(done.Load()), len(changes), fmt.Sprintf("wrote %d of %s", done.Load(), counted(len(changes), "Cluster")))
	}
	defer progress.finish()
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			show()
		case err := <-ended:
			if len(changes) > 0 {
				show()
			}
			if err != nil {
				return fmt.Errorf("the import stopped, and running it again does the rest: %w", err)
			}
			return nil
		}
	}
}

func (a *app) reportImport(creations, updates []sheet.Change, rows int, dryRun bool) {
	if len(creations) > 0 {
		names := make([]string, len(creations))
		for i, change := range creations {
			names[i] = change.After.Name
		}
		fmt.Fprintf(a.Out, "New: %s\n", someNames(names, maxNamesShown))
	}
	for _, change := range updates {
		fmt.Fprintf(a.Out, "cluster/%s: %s\n", change.After.Name, printable(strings.Join(change.Edits, "; ")))
	}
	counts := fmt.Sprintf("%d created, %d updated, %d unchanged", len(creations), len(updates), rows-len(creations)-len(updates))
	if dryRun {
		counts += " (dry run)"
	}
	fmt.Fprintf(a.Out, "%s: %s\n", counted(rows, "Cluster"), counts)
}
