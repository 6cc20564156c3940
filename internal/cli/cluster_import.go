package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/sheet"
	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/view"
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
	data, err := a.read(file)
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
	if headings.IsSecret, err = f.secretKeys(ctx); err != nil {
		return err
	}
	table, err := sheet.Read(data, headings)
	if err != nil {
		return fmt.Errorf("%s: %w", displayName(file), err)
	}
	a.warnAll(table.Warnings)

	changes := table.Changes(f.namespace, existing)
	outline := outlineImport(table, changes)
	if err := refuseTable(displayName(file), table); err != nil {
		return err
	}
	// One of each kind shows a missing right or namespace before anything is written.
	for _, change := range outline.examples {
		if err := writeChange(ctx, client.NewDryRunClient(f), change); err != nil {
			return fmt.Errorf("nothing was written: %w", err)
		}
	}

	if !dryRun {
		if err := a.writeChanges(ctx, f, changes, len(outline.created)+len(outline.updated)); err != nil {
			return err
		}
	}
	outline.write(a.Out, len(table.Rows), dryRun)
	return nil
}

// secretKeys returns a function that reports whether the value of a key fills a Secret. To a user who may not find that out, any may.
func (f fleet) secretKeys(ctx context.Context) (func(key string) bool, error) {
	var written fleetv1.SyncedObjectList
	err := f.List(ctx, &written, f.wholeList(), client.MatchingLabelsSelector{Selector: view.WrittenByUsers()})
	if apierrors.IsForbidden(err) {
		return func(string) bool { return true }, nil
	}
	return diff.SecretValuesOf(written.Items).Has, err
}

// importOutline is what an import does, without the Clusters themselves.
type importOutline struct {
	// created has a name for each new Cluster, and updated a line for each one that changes.
	created, updated []string
	// examples are the first creation and the first update.
	examples []sheet.Change
}

func outlineImport(table *sheet.Table, changes iter.Seq2[int, sheet.Change]) (o importOutline) {
	add := func(list []string, text string, change sheet.Change) []string {
		if len(list) == 0 {
			o.examples = append(o.examples, change)
		}
		return append(list, text)
	}
	for _, change := range changes {
		switch name := change.After.Name; {
		case change.Before == nil:
			o.created = add(o.created, name, change)
		case len(change.Edits) > 0 && gitOpsOwner(change.Before) != "":
			table.Addf(change.Row, -1, "%s owns cluster/%s and would undo this: edit it at its source", gitOpsOwner(change.Before), name)
		case len(change.Edits) > 0:
			o.updated = add(o.updated, "cluster/"+name+": "+strings.Join(change.Edits, "; "), change)
		}
	}
	return o
}

func (o importOutline) write(w io.Writer, rows int, dryRun bool) {
	if len(o.created) > 0 {
		fmt.Fprintf(w, "New: %s\n", someNames(o.created, maxNamesShown))
	}
	for _, line := range o.updated {
		fmt.Fprintln(w, printable(line))
	}
	counts := fmt.Sprintf("%d created, %d updated, %d unchanged", len(o.created), len(o.updated), rows-len(o.created)-len(o.updated))
	if dryRun {
		counts += " (dry run)"
	}
	fmt.Fprintf(w, "%s: %s\n", counted(rows, "Cluster"), counts)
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
	return fmt.Errorf("%s has %s, so nothing was written:%s", name, counted(count, "problem"), lines)
}

func writeChange(ctx context.Context, hub client.Client, change sheet.Change) (err error) {
	if change.Before == nil {
		err = createUnlessTaken(ctx, hub, change.After)
	} else {
		err = patchUnlessEdited(ctx, hub, change.Before, change.After)
	}
	if err != nil {
		return fmt.Errorf("row %d, cluster/%s: %w", change.Row, change.After.Name, err)
	}
	return nil
}

// writeAll stops at the first failure. It counts each Cluster that it has written in done.
func writeAll(ctx context.Context, f fleet, changes iter.Seq2[int, sheet.Change], done *atomic.Int64) error {
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(importWriters)
	for _, change := range changes {
		if writing.Err() != nil {
			break
		}
		if change.Before == nil || len(change.Edits) > 0 {
			writers.Go(func() error {
				err := writeChange(writing, f, change)
				if err == nil {
					done.Add(1)
				}
				return err
			})
		}
	}
	return cmp.Or(writers.Wait(), ctx.Err())
}

// writeChanges shows its progress on standard error. total is how many of the changes need a write.
func (a *app) writeChanges(ctx context.Context, f fleet, changes iter.Seq2[int, sheet.Change], total int) error {
	var done atomic.Int64
	ended := make(chan error)
	go func() { ended <- writeAll(ctx, f, changes, &done) }()

	progress, interval := progressLine{out: a.ErrOut}, time.Second
	if _, _, terminal := terminalSize(a.ErrOut); terminal {
		interval /= 10
	}
	show := func() {
		progress.show(int(done.Load()), total, fmt.Sprintf("wrote %d of %s", done.Load(), counted(total, "Cluster")))
	}
	defer progress.finish()
	for ticks := time.Tick(interval); ; {
		select {
		case <-ticks:
			show()
		case err := <-ended:
			if total > 0 {
				show()
			}
			if err != nil {
				return fmt.Errorf("the import stopped, and running it again does the rest: %w", err)
			}
			return nil
		}
	}
}
