package ops

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/fleet/diff"
	"github.com/tenderfleet/tender/internal/fleet/sheet"
)

// importWriters is how many Clusters are written at once.
const importWriters = 16

// Import is what a spreadsheet does to the Clusters.
type Import struct {
	// Table has the rows, the warnings, and the problems that forbid the import.
	*sheet.Table
	// Created has a name for each new Cluster, and Updated a line for each one that changes.
	Created, Updated []string

	fleet   Fleet
	changes iter.Seq[sheet.Change]
	// examples are the first creation and the first update.
	examples []sheet.Change
}

// PlanImport compares a spreadsheet with the Clusters, and changes nothing. name is what errors call it.
func (f Fleet) PlanImport(ctx context.Context, name string, data []byte, headings sheet.Headings) (*Import, error) {
	existing, err := f.ListClusters(ctx, labels.Everything())
	if err != nil {
		return nil, err
	}
	headings.InUse = sheet.TargetsOf(existing)
	if headings.IsSecret, err = f.secretKeys(ctx); err != nil {
		return nil, err
	}
	table, err := sheet.Read(data, headings)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	i := &Import{Table: table, fleet: f, changes: table.Changes(f.Namespace, existing)}
	add := func(list []string, text string, change sheet.Change) []string {
		if len(list) == 0 {
			i.examples = append(i.examples, change)
		}
		return append(list, text)
	}
	for change := range i.changes {
		switch name := change.After.Name; {
		case change.Before == nil:
			i.Created = add(i.Created, name, change)
		case len(change.Edits) > 0 && GitOpsOwner(change.Before) != "":
			table.Addf(change.Row, -1, "%s owns cluster/%s and would undo this: edit it at its source", GitOpsOwner(change.Before), name)
		case len(change.Edits) > 0:
			i.Updated = add(i.Updated, "cluster/"+name+": "+strings.Join(change.Edits, "; "), change)
		}
	}
	return i, nil
}

// secretKeys returns a function that reports whether the value of a key fills a Secret. To a user who may not find that out, any may.
func (f Fleet) secretKeys(ctx context.Context) (func(key string) bool, error) {
	written, err := f.Load(ctx, Query{SyncedObjects: Written()})
	if apierrors.IsForbidden(err) {
		return func(string) bool { return true }, nil
	}
	return diff.SecretValuesOf(written.SyncedObjects).Has, err
}

// Spreads says how the updates would reach the clusters. It must be called before Write.
func (i *Import) Spreads(ctx context.Context) ([]*Spread, error) {
	if len(i.Updated) == 0 {
		return nil, nil
	}
	d, err := i.fleet.newDiffer(ctx, newPreview(i.fleet.Namespace))
	if err != nil {
		return nil, err
	}
	strategies, err := i.fleet.strategies(ctx)
	if err != nil {
		return nil, err
	}
	d.spreader = newSpreader(d.planner, strategies)
	for change := range i.changes {
		if change.Before != nil && len(change.Edits) > 0 {
			d.editedClusters[change.After.Name] = change.After
		}
	}
	err = d.comparePlans(ByObject)
	return d.report.Spreads, err
}

// Check tries one creation and one update without keeping them, which shows a missing right or namespace.
func (i *Import) Check(ctx context.Context) error {
	for _, change := range i.examples {
		if err := writeChange(ctx, client.NewDryRunClient(i.fleet), change); err != nil {
			return err
		}
	}
	return nil
}

// Write carries out an import that has no problems, and stops at the first failure. It calls wrote, from several goroutines, for each Cluster.
func (i *Import) Write(ctx context.Context, wrote func()) error {
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(importWriters)
	for change := range i.changes {
		if writing.Err() != nil {
			break
		}
		if change.Before == nil || len(change.Edits) > 0 {
			writers.Go(func() error {
				err := writeChange(writing, i.fleet, change)
				if err == nil {
					wrote()
				}
				return err
			})
		}
	}
	return cmp.Or(writers.Wait(), ctx.Err())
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
