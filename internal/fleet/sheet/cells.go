package sheet

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// newReader returns a reader for the rows of a text, each of which is valid until the next is read.
func newReader(text string, separator byte) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = rune(separator), -1, true
	return reader
}

// strictCSV rewrites what encoding/csv refuses: spaces around a quoted cell, and a formula such as ="0042" that is not in quotes itself.
// It counts the columns as it goes, because encoding/csv would take memory for any number of them.
func strictCSV(text string, separator byte) (_ string, mostColumns int) {
	const spaces = " \u00a0"
	var strict strings.Builder
	strict.Grow(len(text))
	for columns := 1; text != ""; columns++ {
		mostColumns = max(mostColumns, columns)
		start, isFormula := strings.CutPrefix(strings.TrimLeft(text, spaces), "=")
		if quoted := quotedPrefix(start); quoted != "" {
			text = strings.TrimLeft(start[len(quoted):], spaces)
			if isFormula {
				quoted = `"=` + strings.ReplaceAll(quoted, `"`, `""`) + `"`
			}
			strict.WriteString(quoted)
		}
		end := 0
		for end < len(text)-1 && text[end] != separator && text[end] != '\n' {
			end++
		}
		end = min(end+1, len(text))
		strict.WriteString(text[:end])
		if strings.HasSuffix(text[:end], "\n") {
			columns = 0
		}
		text = text[end:]
	}
	return strict.String(), mostColumns
}

// quotedPrefix returns the quoted text that a text starts with, or "".
func quotedPrefix(text string) string {
	for end := 0; strings.HasPrefix(text[end:], `"`); {
		closing := strings.IndexByte(text[end+1:], '"')
		if closing < 0 {
			break
		}
		end += closing + len(`""`)
		if !strings.HasPrefix(text[end:], `"`) {
			return text[:end]
		}
	}
	return ""
}

// trimAll takes the spaces from around each cell.
func trimAll(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' || r == '\ufeff' })
	}
	return cells
}

// textOf returns what a cell says. exact is true for a formula such as ="0042", which keeps a spreadsheet from changing a number.
func textOf(cell string) (text string, exact bool) {
	quoted, isFormula := strings.CutPrefix(cell, "=")
	if !isFormula || quoted == "" || quotedPrefix(quoted) != quoted {
		return cell, false
	}
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `""`, `"`), true
}

var (
	// scientific is how a spreadsheet saves a number that is too long for it, without most of its digits.
	scientific = regexp.MustCompile(`^-?\d([.,]\d+)?[Ee][-+]\d{2,3}$`)
	decimal    = regexp.MustCompile(`^\+?\d+(\.\d+)?$`)
	// formulaError is what a spreadsheet saves for a formula that has failed.
	formulaError = []string{"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}
)

// asNumber returns a text as a spreadsheet saves it once it has taken it for a number: 42 for 0042, and 1.1 for 1.10.
func asNumber(text string) string {
	if !decimal.MatchString(text) {
		return text
	}
	whole, fraction, _ := strings.Cut(strings.TrimLeft(text, "+0"), ".")
	if whole == "" {
		whole = "0"
	}
	return strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".")
}

// checkUnharmed reports whether a cell is as a person wrote it, as far as can be told. onHub is what the hub has in its place.
// Its messages quote no cell, which may fill a Secret.
func (t *Table) checkUnharmed(row, column int, cell, onHub string) bool {
	const advice = `format the column as text and enter it again or, if the cell is right, write it as ="..."`
	switch {
	case strings.ContainsAny(cell, "+-") && scientific.MatchString(cell):
		t.Addf(row, column, "a spreadsheet has changed the number to the form 1.2E+11, and lost digits: "+advice)
	case len(cell) < len(onHub) && cell == asNumber(onHub):
		t.Addf(row, column, "a spreadsheet has dropped zeros or a + from the number that the hub has: "+advice)
	case slices.Contains(formulaError, cell):
		t.Addf(row, column, "the cell has a spreadsheet's error, %s: correct its formula", cell)
	default:
		return true
	}
	return false
}
