// Package sheet reads a table of clusters from CSV, as spreadsheets and people save it.
package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// The limits on a file.
const (
	MaxRows = 100_000
	MaxSize = 64 << 20
	// maxTitleLines is how far down the header may be.
	maxTitleLines = 50
)

// Table is the rows below a header.
type Table struct {
	Columns []Column
	Rows    []Row
	// Warnings say how headings were read, and Problems what keeps the table from being imported.
	Warnings []string
	Problems []Problem
}

// Row is one row that is not empty.
type Row struct {
	// Number is the one that a spreadsheet shows beside it.
	Number int
	// Cells have no spaces around them. There are fewer than there are columns if the line ends early.
	Cells []string
}

// Problem is a mistake in one cell, or in a whole row if Column is empty.
type Problem struct {
	Row           int
	Column, Cause string
}

func (p Problem) String() string {
	if p.Column == "" {
		return fmt.Sprintf("row %d: %s", p.Row, p.Cause)
	}
	return fmt.Sprintf("row %d, column %s: %s", p.Row, p.Column, p.Cause)
}

// Addf records a problem in a cell. column is its position, or -1 for the whole row.
func (t *Table) Addf(row, column int, format string, args ...any) {
	problem := Problem{Row: row, Cause: fmt.Sprintf(format, args...)}
	for rest := column; rest >= 0; rest = rest/26 - 1 {
		problem.Column = string(rune('A'+rest%26)) + problem.Column
	}
	if column >= 0 && column < len(t.Columns) && t.Columns[column].Heading != "" {
		problem.Column += fmt.Sprintf(" (%.60s)", t.Columns[column].Heading)
	}
	t.Problems = append(t.Problems, problem)
}

// Read reads a file. Its error is about the file as a whole.
func Read(data []byte, headings Headings) (*Table, error) {
	switch {
	case len(data) > MaxSize:
		return nil, fmt.Errorf("it is over the limit of %d MiB: split it into several files", MaxSize>>20)
	case strings.HasPrefix(string(data[:min(len(data), 4)]), "PK\x03\x04"):
		return nil, errors.New("it is a workbook, and not CSV: save the sheet as CSV UTF-8")
	}
	text, err := yamltext.Normalize(data)
	if err != nil {
		return nil, err
	}
	start, separator := findHeader(text, headings)
	if start < 0 {
		return nil, errors.New("it has no header with a column called name: add one, or map a heading of your own, as in --column 'Store no.=name'")
	}

	t, reader := &Table{}, newReader(text[start:], separator)
	// A row's number is its line's, less the line ends that are inside cells.
	offset := strings.Count(text[:start], "\n")
	header, _ := reader.Read() // findHeader has read it.
	t.readHeader(offset+1, trimAll(header), headings)
	offset -= strings.Count(strings.Join(header, ""), "\n")
	for count := 0; count <= MaxRows; {
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			count++
			t.Addf(syntax.StartLine+offset, len(record), `a quote is not closed, or is inside a cell: put the cell in quotes, and write each " in it as ""`)
			continue
		}
		line, _ := reader.FieldPos(0)
		// Files that were joined have the header again.
		switch cells := trimAll(record); {
		case strings.Join(cells, "") == "" || slices.Equal(cells, trimAll(header)):
		case headings.countKnown(cells) > 1:
			t.Addf(line+offset, -1, "it is a second header, which differs from the first: import the rows below it as a file of their own")
			return t, nil
		default:
			count++
			t.addRow(Row{Number: line + offset, Cells: cells}, separator)
		}
		offset -= strings.Count(strings.Join(record, ""), "\n")
	}
	return nil, fmt.Errorf("it has more than %d rows: split it into several files", MaxRows)
}

func (t *Table) addRow(row Row, separator rune) {
	for i, cell := range row.Cells {
		if cell != "" && (i >= len(t.Columns) || t.Columns[i].Heading == "") {
			t.Addf(row.Number, i, "%.40q is under no heading: add one or, if a cell has a %q in it, put that cell in quotes", cell, separator)
			break
		}
	}
	// A cell may be missing anywhere in a short row, and the rest would then be under the wrong headings.
	if short := len(row.Cells); short < len(t.Columns) && slices.ContainsFunc(t.Columns[short:], func(c Column) bool { return c.Field != "" }) {
		t.Addf(row.Number, short, "the row ends before this column: add a %q for each cell that is empty", separator)
	}
	row.Cells = row.Cells[:min(len(row.Cells), len(t.Columns))]
	t.Rows = append(t.Rows, row)
}

// findHeader returns where the header starts in the text, or -1, and what separates its cells. The header is the line with a name
// column that has the most known headings, so that a title such as "Name" is not taken for it.
func findHeader(text string, headings Headings) (start int, separator rune) {
	const longestHeader = 64 << 10
	start, offset, most := -1, 0, 0
	for _, line := range strings.SplitAfterN(text[:min(len(text), longestHeader)], "\n", maxTitleLines) {
		for _, candidate := range ",;\t" {
			record, err := newReader(text[offset:min(len(text), offset+longestHeader)], candidate).Read()
			if known := headings.countKnown(trimAll(record)); err == nil && known > most && strings.TrimSpace(line) != "" {
				start, separator, most = offset, candidate, known
			}
		}
		offset += len(line)
	}
	return start, separator
}

func newReader(text string, separator rune) *csv.Reader {
	// encoding/csv refuses spaces around a quoted cell, and the ="0042" with which exports keep a spreadsheet from dropping the zeros.
	quoted := regexp.MustCompile(`(?m)(^|` + string(separator) + `)[ \x{a0}]*=?("(?:[^"]|"")*")[ \x{a0}]*`)
	if strings.Contains(text, `"`) {
		text = quoted.ReplaceAllString(text, "$1$2")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	return reader
}

func trimAll(record []string) []string {
	cells := make([]string, len(record))
	for i, cell := range record {
		cells[i] = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
	}
	return cells
}
