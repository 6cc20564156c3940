package sheet

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxOthersNamed is how many more rows or columns are named for one cause.
const maxOthersNamed = 4

// Problem is one kind of mistake. It is described for the first cell that has it, or for a whole row if Column is empty.
type Problem struct {
	Row           int
	Column, Cause string
	// Count is how many cells or rows have it.
	Count int

	rows, columns places
}

// places are the first few of some rows or columns, and the number of them all.
type places struct {
	first []int
	seen  map[int]bool
}

func (p *places) add(place int) {
	if !p.seen[place] && len(p.first) <= maxOthersNamed {
		p.first = append(p.first, place)
	}
	p.seen[place] = true
}

// others names all but the first, as in "rows 3, 4 and 7 more". It returns nothing if there are none.
func (p *places) others(noun string, name func(int) string) []string {
	if len(p.first) < 2 {
		return nil
	}
	var names []string
	for _, place := range p.first[1:] {
		names = append(names, name(place))
	}
	if len(names) > 1 {
		noun += "s"
	}
	text := noun + " " + strings.Join(names, ", ")
	if more := len(p.seen) - len(p.first); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return []string{text}
}

func (p Problem) String() string {
	text := fmt.Sprintf("row %d: %s", p.Row, p.Cause)
	if p.Column != "" {
		text = fmt.Sprintf("row %d, column %s: %s", p.Row, p.Column, p.Cause)
	}
	if others := slices.Concat(p.rows.others("row", strconv.Itoa), p.columns.others("column", columnLetters)); len(others) > 0 {
		text += " (also in " + strings.Join(others, ", and in ") + ")"
	}
	return text
}

// Addf records a problem in a cell. column is its position, or -1 for the whole row. Problems with the same format are of one kind.
func (t *Table) Addf(row, column int, format string, args ...any) {
	problem := t.problemOf[format]
	if problem == nil {
		problem = &Problem{Row: row, Column: columnLetters(column), Cause: fmt.Sprintf(format, args...)}
		problem.rows.seen, problem.columns.seen = map[int]bool{}, map[int]bool{}
		if column >= 0 && column < len(t.Columns) && t.Columns[column].Heading != "" {
			problem.Column += fmt.Sprintf(" (%.60s)", t.Columns[column].Heading)
		}
		t.problemOf[format] = problem
		t.Problems = append(t.Problems, problem)
	}
	problem.Count++
	problem.rows.add(row)
	problem.columns.add(column)
}

// columnLetters returns what a spreadsheet shows above a column.
func columnLetters(column int) (letters string) {
	for rest := column; rest >= 0; rest = rest/26 - 1 {
		letters = string(rune('A'+rest%26)) + letters
	}
	return letters
}
