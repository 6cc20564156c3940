package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// printable makes untrusted text safe for a terminal. It replaces every character that could move the cursor, start an escape
// sequence or reverse the direction of the text. Line ends and tabs stay.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) || r == '\n' || r == '\t' {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

// oneLine is printable for a table's cell or a progress line.
func oneLine(text string) string { return printable(strings.Join(strings.Fields(text), " ")) }

// ellipsized cuts text to a number of characters, and ends it with "..." if it was longer.
func ellipsized(text string, width int) string {
	if runes := []rune(text); len(runes) > width {
		return string(runes[:max(width-3, 0)]) + "..."
	}
	return text
}

// terminalSize reports whether w is a terminal that can redraw a line, and how large.
func terminalSize(w io.Writer) (width, height int, ok bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	width, height, err := term.GetSize(int(file.Fd()))
	return width, height, err == nil && width > 0
}

// writeTable writes rows in columns as kubectl does, the first as their heading.
func writeTable(w io.Writer, rows [][]string) {
	columns := printers.GetNewTabWriter(w)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = oneLine(cell)
		}
		fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush()
}

// writeData writes a report for a program to read, as json or else as yaml.
func writeData[Report any](w io.Writer, format string, report Report) error {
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

// counted returns a number with its noun, such as "1 cluster" or "2 clusters".
func counted[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
