package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenderfleet/tender/internal/display"
)

// maxOthersNamed is how many more rows or columns are named for one cause.
const maxOthersNamed = 4

// Problem is one kind of mistake. It is described for the first cell that has it, or for a whole row if Column is empty.
type Problem struct {
	Row           int
	Column, Cause string
	// Count is how many cells or rows have it.
	Count int

	// rows and columns are all those that have it, and column is the position of Column.
	rows, columns sets.Set[int]
	column        int
}

// others names some places, except for the first, as in "rows 3, 4 and 7 more". It returns nothing if there are none.
func others(noun string, places sets.Set[int], first int, name func(int) string) []string {
	var names []string
	for _, place := range sets.List(places.Clone().Delete(first)) {
		names = append(names, name(place))
	}
	if len(names) == 0 {
		return nil
	} else if len(names) > 1 {
		noun += "s"
	}
	return []string{noun + " " + display.SomeNames(names, maxOthersNamed)}
}

func (p Problem) String() string {
	text := fmt.Sprintf("row %d: %s", p.Row, p.Cause)
	if p.Column != "" {
		text = fmt.Sprintf("row %d, column %s: %s", p.Row, p.Column, p.Cause)
	}
	if more := slices.Concat(others("row", p.rows, p.Row, strconv.Itoa), others("column", p.columns, p.column, columnLetters)); len(more) > 0 {
		text += " (also in " + strings.Join(more, ", and in ") + ")"
	}
	return text
}

// Addf records a problem in a cell. column is its position, or -1 for the whole row. Problems with the same format are of one kind.
func (t *Table) Addf(row, column int, format string, args ...any) {
	problem := t.problemOf[format]
	if problem == nil {
		problem = &Problem{Row: row, Column: columnLetters(column), Cause: fmt.Sprintf(format, args...)}
		problem.rows, problem.columns, problem.column = sets.New[int](), sets.New[int](), column
		if column >= 0 && column < len(t.Columns) && t.Columns[column].Heading != "" {
			problem.Column += fmt.Sprintf(" (%.60s)", t.Columns[column].Heading)
		}
		t.problemOf[format] = problem
		t.Problems = append(t.Problems, problem)
	}
	problem.Count++
	problem.rows.Insert(row)
	problem.columns.Insert(column)
}

// columnLetters returns what a spreadsheet shows above a column.
func columnLetters(column int) (letters string) {
	for rest := column; rest >= 0; rest = rest/26 - 1 {
		letters = string(rune('A'+rest%26)) + letters
	}
	return letters
}
