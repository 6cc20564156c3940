package sheet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Field is the part of a Cluster that a column sets.
type Field string

// The fields. A column with none is not imported.
const (
	Name     Field = "name"
	Type     Field = "type"
	TimeZone Field = "timeZone"
	Label    Field = "label"
	Value    Field = "value"
)

// Target is a field and, for a label or a value, its key.
type Target struct {
	Field Field
	Key   string
}

func (t Target) String() string { return strings.TrimSuffix(string(t.Field)+":"+t.Key, ":") }

// Column is one column of a table.
type Column struct {
	Heading string
	Target
	// secret says that its cells are never shown.
	secret bool
}

// Headings say how to read a header.
type Headings struct {
	// Mapped has the targets of the user's own headings. Use Map to add one.
	Mapped map[string]Target
	// InUse are the labels and values that the hub's Clusters have. They tell a key's case where a heading has lost it.
	InUse []Target
	// IsSecret, if set, reports whether the value of a key must not be shown.
	IsSecret func(key string) bool
}

// Map adds a mapping that is written HEADING=TARGET. The target - leaves the column out.
func (h *Headings) Map(mapping string) error {
	at := strings.LastIndexByte(mapping, '=')
	target := parseTarget(mapping[at+1:])
	if at <= 0 || target.Field == "" && strings.TrimSpace(mapping[at+1:]) != "-" {
		return fmt.Errorf("--column %q must be HEADING=TARGET, where TARGET is name, type, timeZone, label:KEY, value:KEY or -", mapping)
	}
	if h.Mapped == nil {
		h.Mapped = map[string]Target{}
	}
	h.Mapped[fold(mapping[:at])] = target
	return nil
}

func fold(heading string) string { return strings.ToLower(strings.Join(strings.Fields(heading), " ")) }

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// parseTarget returns the zero Target for a heading that is not one of Tender's.
func parseTarget(heading string) Target {
	prefix, key, hasKey := strings.Cut(heading, ":")
	word := separators.Replace(fold(prefix))
	for _, field := range []Field{Name, Type, TimeZone, Label, Value} {
		if word == strings.ToLower(string(field)) && hasKey == (field == Label || field == Value) {
			return Target{field, strings.TrimSpace(key)}
		}
	}
	return Target{}
}

// targetOf returns a heading's target, and whether the user has mapped it. A column of the file's own gives way to one that is mapped.
func (h Headings) targetOf(heading string) (target Target, mapped bool) {
	if target, mapped = h.Mapped[fold(heading)]; mapped {
		return target, true
	}
	if target = parseTarget(heading); slices.Contains(slices.Collect(maps.Values(h.Mapped)), target) {
		return Target{}, false
	}
	return target, false
}

// countKnown counts the cells that are known headings. It returns 0 unless one of them is the name.
func (h Headings) countKnown(cells []string) (known int) {
	hasName := false
	for _, cell := range cells {
		if cell == "" {
			continue
		}
		if target, _ := h.targetOf(cell); target.Field != "" {
			known, hasName = known+1, hasName || target.Field == Name
		}
	}
	if !hasName {
		return 0
	}
	return known
}

func (t *Table) readHeader(row int, cells []string, headings Headings) {
	const maxNamed = 10
	taken, leftOut := map[Target]bool{}, 0
	for i, heading := range cells {
		target, mapped := headings.targetOf(heading)
		if !mapped && target.Field != "" {
			target.Key = t.restoreCase(heading, target, headings.InUse)
		}
		secret := target.Field == Value && headings.IsSecret != nil && headings.IsSecret(target.Key)
		t.Columns = append(t.Columns, Column{Heading: strings.Join(strings.Fields(heading), " "), Target: target, secret: secret})
		t.hasSecrets = t.hasSecrets || secret
		if target.Field != "" {
			t.imported = append(t.imported, i)
		}
		switch {
		case target.Field == "" && (mapped || heading == ""):
		case target.Field == "" && isMisspelt(heading):
			t.Addf(row, i, "the heading looks misspelt: use type, timeZone, label:KEY or value:KEY, or leave the column out with --column '%.60s=-'", heading)
		case target.Field == "":
			leftOut++
			if leftOut <= maxNamed {
				t.Warnings = append(t.Warnings, fmt.Sprintf("the column %.60q is left out: to import it, map it, as in --column '%.60[1]s=value:KEY'", heading))
			}
		case taken[target]:
			t.Addf(row, i, "an earlier column is %s too: remove one of them", target)
		case target.Field == Label && len(validation.IsQualifiedName(target.Key)) > 0:
			t.Addf(row, i, "%.70q cannot be a label's key: use at most 63 letters, digits, -, _ and dots", target.Key)
		case target.Field == Value && (target.Key == "" || strings.ContainsAny(target.Key, "{}|: \t\n")):
			t.Addf(row, i, "%.70q cannot be used in ${cluster.values.KEY}: write the key without spaces, braces, | and colons", target.Key)
		}
		taken[target] = true
	}
	if leftOut > maxNamed {
		t.Warnings = append(t.Warnings, fmt.Sprintf("in all, %d columns are left out", leftOut))
	}
	for _, heading := range slices.Sorted(maps.Keys(headings.Mapped)) {
		if !slices.ContainsFunc(cells, func(cell string) bool { return fold(cell) == heading }) {
			t.Addf(row, -1, "the header has no column %q, which --column names", heading)
		}
	}
}

// restoreCase returns the key that a heading stands for. A key is case-sensitive, and a spreadsheet may have capitalized the whole heading.
func (t *Table) restoreCase(heading string, target Target, inUse []Target) string {
	key := target.Key
	if key == strings.ToLower(key) && !slices.ContainsFunc(inUse, target.differsInCase) || slices.Contains(inUse, target) {
		return key
	}
	capitalized := !strings.HasPrefix(heading, string(target.Field)) && key != "" && unicode.IsUpper(rune(key[0])) &&
		(key == strings.ToUpper(key) || key[1:] == strings.ToLower(key[1:]))
	if at := slices.IndexFunc(inUse, target.differsInCase); at >= 0 {
		key = inUse[at].Key
	} else if capitalized {
		key = strings.ToLower(key)
	}
	if key != target.Key {
		t.Warnings = append(t.Warnings,
			fmt.Sprintf("the column %.60q is read as %s:%s; for another spelling, map it with --column", heading, target.Field, key))
	}
	return key
}

func (t Target) differsInCase(other Target) bool {
	return t.Field == other.Field && t.Key != other.Key && strings.EqualFold(t.Key, other.Key)
}

// isMisspelt reports whether an unknown heading was probably meant to be one of Tender's.
func isMisspelt(heading string) bool {
	word, _, hasKey := strings.Cut(fold(heading), ":")
	near := func(field Field, distance int) bool {
		return len(word) < 20 && levenshtein.ComputeDistance(word, strings.ToLower(string(field))) <= distance
	}
	return hasKey && (near(Label, 2) || near(Value, 2)) || near(TimeZone, 2) || word == "typ" || word == "tpye" || word == "types"
}
