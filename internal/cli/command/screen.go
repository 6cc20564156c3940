package command

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tenderfleet/tender/internal/display"
)

// Screen shows the latest text of a watch.
type Screen struct {
	Out io.Writer
	// Output is the value of --output, and Hint says how to see what does not fit.
	Output, Hint string

	shown string
}

// Show replaces a terminal's screen with as much of a new text as fits, and appends it to any other output.
// The warnings go above a table, which would wipe them off standard error. JSON and YAML have them as fields.
func (s *Screen) Show(text string, warnings []string) {
	table := s.Output == "" || s.Output == "wide"
	for _, warning := range slices.Backward(warnings) {
		if table {
			text = "warning: " + display.OneLine(warning) + "\n" + text
		}
	}
	before := s.shown
	if text == before {
		return
	}
	s.shown = text
	_, height, terminal := display.TerminalSize(s.Out)
	switch lines := strings.SplitAfter(text, "\n"); {
	case table && terminal:
		if room := max(height-2, 1); len(lines)-1 > room {
			text = strings.Join(lines[:room], "") + fmt.Sprintf("... and %d more lines: %s\n", len(lines)-1-room, s.Hint)
		}
		const homeAndClear = "\x1b[H\x1b[J"
		text = homeAndClear + text
	case table && before != "":
		text = "\n" + text
	}
	fmt.Fprint(s.Out, text)
}
