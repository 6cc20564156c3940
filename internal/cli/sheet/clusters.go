package sheet

import (
	"cmp"
	"fmt"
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

// Changes returns what each row would do to the Clusters of a namespace. It adds to the table's Problems.
func (t *Table) Changes(namespace string, existing []fleetv1.Cluster) (changes []Change) {
	byName, firstRow, zones := map[string]*fleetv1.Cluster{}, map[string]int{}, map[string]bool{"": true}
	for i := range existing {
		byName[existing[i].Name] = &existing[i]
	}
	nameColumn := slices.IndexFunc(t.Columns, func(column Column) bool { return column.Field == Name })
	for _, row := range t.Rows {
		name := ""
		if nameColumn < len(row.Cells) {
			name = row.Cells[nameColumn]
		}
		if t.checkName(row.Number, nameColumn, name, firstRow[name]); firstRow[name] == 0 {
			firstRow[name] = row.Number
		}
		change := Change{Row: row.Number, Before: byName[name], After: byName[name].DeepCopy()}
		if change.Before == nil {
			change.After = &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: fleetv1.ClusterSpec{Type: DefaultType}}
		}
		for i, cell := range row.Cells {
			if cause := change.set(t.Columns[i].Target, cell, zones); cause != "" {
				t.Addf(row.Number, i, "%s", cause)
			}
		}
		if len(change.After.Spec.Values) > maxValues {
			t.Addf(row.Number, -1, "the Cluster would have %d values, and the limit is %d: leave some columns out", len(change.After.Spec.Values), maxValues)
		}
		if len(change.Edits) > 0 && change.After.DeletionTimestamp != nil {
			t.Addf(row.Number, nameColumn, "the Cluster is being deleted: take the row out, or wait until it is gone")
		}
		changes = append(changes, change)
	}
	return changes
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

// set gives the Cluster one cell, and returns what is wrong with that, if anything is. zones has the time zones that were found valid.
func (c *Change) set(target Target, cell string, zones map[string]bool) (cause string) {
	spec := &c.After.Spec
	switch {
	case target.Field == "" || target.Field == Name:
	case len(cell) > maxCell:
		return fmt.Sprintf("the cell is over the limit of %d KiB: check for a stray quote", maxCell>>10)
	case target.Field == Type:
		return c.setType(cell)
	case target.Field == TimeZone:
		c.note(target, spec.TimeZone, cell)
		if spec.TimeZone = cell; !zones[cell] {
			if _, err := rollout.TimeZone(c.After); err != nil || cell[0] < 'A' || cell[0] > 'Z' {
				return fmt.Sprintf("%.70q is no time zone: use a name from the tz database, such as Europe/Berlin", cell)
			}
			zones[cell] = true
		}
	case target.Field == Label && len(validation.IsValidLabelValue(cell)) > 0:
		return fmt.Sprintf("%.70q cannot be a label's value: use at most 63 letters, digits, -, _ and dots, or import the column as value:%s", cell, target.Key)
	case target.Field == Label:
		c.setEntry(&c.After.Labels, target, cell)
	default:
		c.setEntry(&spec.Values, target, cell)
	}
	return ""
}

func (c *Change) setType(cell string) (cause string) {
	switch {
	case cell == "" || cell == c.After.Spec.Type:
	case c.Before != nil:
		return fmt.Sprintf("the Cluster has the type %s, which cannot be changed to %.70q: correct the cell, or register a Cluster of another name",
			c.Before.Spec.Type, cell)
	case cell != fleetv1.ClusterTypeGKE && strings.EqualFold(cell, fleetv1.ClusterTypeGKE):
		return "write the type as GKE, in capitals"
	case len(cell) > maxTypeLength:
		return fmt.Sprintf("a type has at most %d characters", maxTypeLength)
	default:
		if c.After.Spec.Type = cell; cell == fleetv1.ClusterTypeGKE {
			c.After.Spec.GKE = &fleetv1.GKESpec{}
		}
	}
	return ""
}

// setEntry sets a label or a value. An empty cell says that the cluster has none.
func (c *Change) setEntry(entries *map[string]string, target Target, cell string) {
	before := (*entries)[target.Key]
	switch c.note(target, before, cell); {
	case cell == before:
	case cell == "":
		delete(*entries, target.Key)
	case *entries == nil:
		*entries = map[string]string{target.Key: cell}
	default:
		(*entries)[target.Key] = cell
	}
}

func (c *Change) note(target Target, before, after string) {
	switch {
	case c.Before == nil || before == after:
	case before == "":
		c.Edits = append(c.Edits, fmt.Sprintf("%s is set to %q", target, after))
	case after == "":
		c.Edits = append(c.Edits, fmt.Sprintf("%s is removed, and was %q", target, before))
	default:
		c.Edits = append(c.Edits, fmt.Sprintf("%s changes from %q to %q", target, before, after))
	}
}
