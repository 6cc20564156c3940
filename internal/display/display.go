// Package display writes text for a person: tables, counts and progress, with nothing in them that could steer a terminal.
package display

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// Printable makes untrusted text safe for a terminal. It replaces every character that could move the cursor, start an escape
// sequence or reverse the direction of the text. Line ends and tabs stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// OneLine is printable for a table's cell or a progress line.
func OneLine(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

// Ellipsized cuts text to a number of characters, and ends it with "..." if it was longer.
func Ellipsized(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:max(width-3, 0)]) + "..."
	}
	return text
}

// TerminalSize reports whether w is a terminal that can redraw a line, and how large.
func TerminalSize(w io.Writer) (width, height int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil && width > 0
}

// WriteTable writes rows in columns as kubectl does, the first as their heading.
func WriteTable(w io.Writer, rows [][]string) {
	columns := printers.GetNewTabWriter(w)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = OneLine(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush()
}

// WithoutEmpty takes the columns with some headings out of a table, if none of their cells has more than a dash.
func WithoutEmpty(rows [][]string, headings ...string) [][]string {
	kept := make([][]string, len(rows))
	for i, row := range rows {
		for column, cell := range row {
			if !slices.Contains(headings, rows[0][column]) {
				kept[i] = append(kept[i], cell)
			} else if i > 0 && cell != "" && cell != "-" {
				return rows
			}
		}
	}
	return kept
}

// WriteData writes a report for a program to read, as json or else as yaml.
func WriteData[Report any](w io.Writer, format string, report Report) error {
	if format == "json" {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	}
	text, err := yaml.Marshal(report)
	fmt.Fprintf(w, "---\n%s", text)
	return err
}

// Counted returns a number with its noun, such as "1 cluster" or "2 clusters".
func Counted[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// FormatTime writes a time in UTC.
func FormatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// WriteSection writes a table below another, unless it has only its heading.
func WriteSection(w io.Writer, rows [][]string) {
	if len(rows) > 1 {
		fmt.Fprintln(w)
		WriteTable(w, rows)
	}
}

// SomeNames lists the first few names, and says how many more there are.
func SomeNames(names []string, limit int) string {
	text := strings.Join(names[:min(len(names), limit)], ", ")
	if len(names) > limit {
		text += fmt.Sprintf(" and %d more", len(names)-limit)
	}
	return text
}

// MaxNamesShown is how many clusters are named above a change that they share.
const MaxNamesShown = 10
