package sheet

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

const (
	// DefaultType is the type of a new Cluster whose row gives none.
	DefaultType = "edge"
	// These are the limits of the Cluster's CRD.
	maxValues, maxTypeLength = 256, 63
	// maxCell keeps a row far below the size of object that etcd takes.
	maxCell = 4 << 10
)

// Change is what one row does to the hub.
type Change struct {
	Row int
	// Before is nil for a Cluster that is new.
	Before, After *fleetv1.Cluster
	// Edits describe how an existing Cluster changes, such as "label:ring from lab to canary". There are none if it does not.
	Edits []string
}

// TargetsOf returns the labels and values that some Clusters have.
func TargetsOf(clusters []fleetv1.Cluster) []Target {
	targets := map[Target]bool{}
	for i := range clusters {
		for key := range clusters[i].Labels {
			targets[Target{Label, key}] = true
		}
		for key := range clusters[i].Spec.Values {
			targets[Target{Value, key}] = true
		}
	}
	return slices.SortedFunc(maps.Keys(targets), func(a, b Target) int { return cmp.Compare(a.String(), b.String()) })
}

// Changes yields what each row would do to the Clusters of a namespace. It adds to the table's Problems.
// The Clusters are made one at a time, because together they would take many times the memory of the file.
func (t *Table) Changes(namespace string, existing []fleetv1.Cluster) iter.Seq[Change] {
	return func(yield func(Change) bool) {
		e := &editor{Table: t, namespace: namespace, nameCell: t.nameCell(), firstRow: map[string]int{}}
		e.byName, e.byNumber = map[string]*fleetv1.Cluster{}, map[string]string{}
		for i := range existing {
			e.byName[existing[i].Name], e.byNumber[asNumber(existing[i].Name)] = &existing[i], existing[i].Name
		}
		for _, row := range t.Rows {
			if !yield(e.change(row)) {
				return
			}
		}
	}
}

// editor turns a table's rows into Clusters.
type editor struct {
	*Table
	namespace string
	nameCell  int
	byName    map[string]*fleetv1.Cluster
	// byNumber has the Clusters' names, by what a spreadsheet would make of them.
	byNumber map[string]string
	// firstRow is the row in which each name was seen.
	firstRow map[string]int
}

func (e *editor) change(row Row) Change {
	nameColumn := e.imported[e.nameCell]
	name, exact := textOf(row.Cells[e.nameCell])
	if exact || e.byName[name] != nil || e.checkUnharmed(row.Number, nameColumn, name, e.byNumber[name]) {
		e.checkName(row.Number, nameColumn, name, e.firstRow[name])
	}
	e.firstRow[name] = cmp.Or(e.firstRow[name], row.Number)
	change := Change{Row: row.Number, Before: e.byName[name], After: e.byName[name].DeepCopy()}
	if change.Before == nil {
		change.After = &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: e.namespace, Name: name}, Spec: fleetv1.ClusterSpec{Type: DefaultType}}
	}
	for i, cell := range row.Cells {
		e.set(&change, e.imported[i], cell)
	}
	if len(change.After.Spec.Values) > maxValues {
		e.Addf(row.Number, -1, "the Cluster would have %d values, and the limit is %d: leave some columns out", len(change.After.Spec.Values), maxValues)
	}
	if len(change.Edits) > 0 && change.After.DeletionTimestamp != nil {
		e.Addf(row.Number, nameColumn, "the Cluster is being deleted: take the row out, or wait until it is gone")
	}
	return change
}

// checkName checks a row's name. firstRow is an earlier row that has it, or 0.
func (t *Table) checkName(row, column int, name string, firstRow int) {
	switch {
	case name == "":
		t.Addf(row, column, "the name is empty: fill it in, or take the row out")
	case firstRow > 0:
		t.Addf(row, column, "%.70s is in row %d too: take one of them out", name, firstRow)
	case len(name) > validation.DNS1123LabelMaxLength || len(validation.IsDNS1123Subdomain(name)) > 0:
		t.Addf(row, column, "%.70q cannot be a Cluster's name: use at most 63 lower-case letters, digits and -, with a letter or a digit at each end", name)
	}
}

// set gives a Cluster the cell of the column at a position.
func (e *editor) set(c *Change, at int, cell string) {
	column, spec := e.Columns[at], &c.After.Spec
	entries := &spec.Values
	if column.Field == Label {
		entries = &c.After.Labels
	}
	switch cell, exact := textOf(cell); {
	case column.Field == Name:
	case len(cell) > maxCell:
		e.Addf(c.Row, at, "the cell is over the limit of %d KiB: check for a stray quote", maxCell>>10)
	case !exact && !e.checkUnharmed(c.Row, at, cell, (*entries)[column.Key]):
	case column.Field == Type:
		e.setType(c, at, cell)
	case column.Field == TimeZone:
		e.setTimeZone(c, at, cell)
	case column.Field == Label && len(validation.IsValidLabelValue(cell)) > 0:
		e.Addf(c.Row, at, "%.70q cannot be a label's value: use at most 63 letters, digits, -, _ and dots, or import the column as value:%s", cell, column.Key)
	default:
		c.setEntry(entries, column, cell)
	}
}

func (e *editor) setTimeZone(c *Change, at int, cell string) {
	c.note(e.Columns[at], c.After.Spec.TimeZone, cell)
	c.After.Spec.TimeZone = cell
	if _, err := rollout.TimeZone(c.After); cell != "" && (err != nil || cell[0] < 'A' || cell[0] > 'Z') {
		e.Addf(c.Row, at, "%.70q is no time zone: use a name from the tz database, such as Europe/Berlin", cell)
	}
}

func (e *editor) setType(c *Change, at int, cell string) {
	switch {
	case cell == "" || cell == c.After.Spec.Type:
	case c.Before != nil:
		e.Addf(c.Row, at, "the Cluster has the type %s, which cannot be changed to %.70q: correct the cell, or register a Cluster of another name",
			c.Before.Spec.Type, cell)
	case cell != fleetv1.ClusterTypeGKE && strings.EqualFold(cell, fleetv1.ClusterTypeGKE):
		e.Addf(c.Row, at, "write the type as GKE, in capitals")
	case len(cell) > maxTypeLength:
		e.Addf(c.Row, at, "a type has at most %d characters", maxTypeLength)
	default:
		if c.After.Spec.Type = cell; cell == fleetv1.ClusterTypeGKE {
			c.After.Spec.GKE = &fleetv1.GKESpec{}
		}
	}
}

// setEntry sets a label or a value. An empty cell says that the cluster has none.
func (c *Change) setEntry(entries *map[string]string, column Column, cell string) {
	before := (*entries)[column.Key]
	switch c.note(column, before, cell); {
	case cell == before:
	case cell == "":
		delete(*entries, column.Key)
	case *entries == nil:
		*entries = map[string]string{column.Key: cell}
	default:
		(*entries)[column.Key] = cell
	}
}

func (c *Change) note(column Column, before, after string) {
	if c.Before == nil || before == after {
		return
	}
	var edit, values string
	switch {
	case before == "":
		edit, values = "is set", fmt.Sprintf(" to %q", after)
	case after == "":
		edit, values = "is removed", fmt.Sprintf(", and was %q", before)
	default:
		edit, values = "changes", fmt.Sprintf(" from %q to %q", before, after)
	}
	if !column.secret {
		edit += values
	}
	c.Edits = append(c.Edits, column.String()+" "+edit)
}
