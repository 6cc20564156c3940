// Package sheet reads a table of clusters from CSV, as spreadsheets and people save it.
package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// The limits on a file.
const (
	MaxRows = 100_000
	// maxCells bounds the rows times the columns that are imported.
	maxCells = 5_000_000
	// maxColumns is more than a spreadsheet has, since some save them all.
	maxColumns = 20_000
	// maxTitleLines is how far down the header may be.
	maxTitleLines = 50
)

// Table is the rows below a header.
type Table struct {
	Columns []Column
	Rows    []Row
	// Warnings say how headings were read, and Problems what keeps the table from being imported.
	Warnings []string
	Problems []*Problem

	// imported has the positions of the columns that have a target.
	imported  []int
	problemOf map[string]*Problem
	// hasSecrets says that some column is secret. In a row whose cells have slipped, any of them may then be.
	hasSecrets bool
}

// Row is one row that is not empty.
type Row struct {
	// Number is the one that a spreadsheet shows beside it.
	Number int
	// Cells are those of the columns that are imported, with no spaces around them.
	Cells []string
}

// Read reads a file. Its error is about the file as a whole.
func Read(data []byte, headings Headings) (*Table, error) {
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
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
	rows, columns := strictCSV(text[start:], separator)
	if columns > maxColumns {
		return nil, fmt.Errorf("it has more than %d columns: save only those that you import", maxColumns)
	}
	t := &Table{problemOf: map[string]*Problem{}}
	if err := t.readRows(newReader(rows, separator), strings.Count(text[:start], "\n"), headings); err != nil {
		return nil, err
	}
	return t, nil
}

// readRows reads the header and what follows it. A row's number is its line's, plus the offset, less the line ends that are inside cells.
func (t *Table) readRows(reader *csv.Reader, offset int, headings Headings) error {
	record, _ := reader.Read() // findHeader has read it.
	header := trimAll(slices.Clone(record))
	t.readHeader(offset+1, header, headings)
	offset -= lineEnds(record)
	nameHeading := header[t.imported[t.nameCell()]]
	mayBeHeading := func(cell string) bool {
		return strings.EqualFold(cell, nameHeading) || strings.EqualFold(cell, string(Name))
	}

	for count := 0; count <= MaxRows; {
		if count*len(t.imported) > maxCells {
			return fmt.Errorf("it has more than %d cells to import: split it into several files", maxCells)
		}
		record, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			count++
			t.Addf(syntax.StartLine+offset, len(record), `a quote is not closed, or is inside a cell: put the cell in quotes, and write each " in it as ""`)
			continue
		}
		line, _ := reader.FieldPos(0)
		number := line + offset
		offset -= lineEnds(record)
		// Files that were joined have the header again.
		switch cells := trimAll(record); {
		case !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) || slices.Equal(cells, header):
		case slices.ContainsFunc(cells, mayBeHeading) && headings.countKnown(cells) > 1:
			t.Addf(number, -1, "it is a second header, which differs from the first: import the rows below it as a file of their own")
			return nil
		default:
			count++
			t.addRow(number, cells, reader.Comma)
		}
	}
	return fmt.Errorf("it has more than %d rows: split it into several files", MaxRows)
}

func lineEnds(cells []string) (count int) {
	for _, cell := range cells {
		count += strings.Count(cell, "\n")
	}
	return count
}

// nameCell returns which of a Row's cells has the name.
func (t *Table) nameCell() int {
	return slices.IndexFunc(t.imported, func(column int) bool { return t.Columns[column].Field == Name })
}

// addRow leaves out a row with too many cells or too few, because any of them may be under the wrong heading.
func (t *Table) addRow(number int, cells []string, separator rune) {
	for i, cell := range cells {
		if cell != "" && (i >= len(t.Columns) || t.Columns[i].Heading == "") {
			if t.hasSecrets {
				cell = "***"
			}
			t.Addf(number, i, "%.40q is under no heading: add one or, if a cell has a %q in it, put that cell in quotes", cell, separator)
			return
		}
	}
	if len(cells) <= t.imported[len(t.imported)-1] {
		t.Addf(number, len(cells), "the row ends before this column: add a %q for each cell that is empty", separator)
		return
	}
	row := Row{Number: number, Cells: make([]string, len(t.imported))}
	for i, column := range t.imported {
		row.Cells[i] = cells[column]
	}
	t.Rows = append(t.Rows, row)
}

// findHeader returns where the header starts in the text, or -1, and what separates its cells. The header is the line with a name
// column that has the most known headings, so that a title such as "Name" is not taken for it.
func findHeader(text string, headings Headings) (start int, separator byte) {
	const longestHeader = 256 << 10
	start, offset, most := -1, 0, 0
	for _, line := range strings.SplitAfterN(text, "\n", maxTitleLines) {
		for _, candidate := range []byte(",;\t") {
			head, _ := strictCSV(text[offset:min(len(text), offset+longestHeader)], candidate)
			record, err := newReader(head, candidate).Read()
			if known := headings.countKnown(trimAll(record)); err == nil && known > most && strings.TrimSpace(line) != "" {
				start, separator, most = offset, candidate, known
			}
		}
		offset += len(line)
	}
	return start, separator
}
