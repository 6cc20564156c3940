package display

import (
	"fmt"
	"io"
	"strings"
)

// ProgressLine is a bar that is redrawn on a terminal, and a line for each change anywhere else.
type ProgressLine struct {
	Out  io.Writer
	last string
}

// Show draws the line, unless its text is as before.
func (p *ProgressLine) Show(done, total int, text string) {
	if text == p.last {
		return
	}
	p.last = text
	width, _, terminal := TerminalSize(p.Out)
	if !terminal {
		fmt.Fprintln(p.Out, text)
		return
	}
	const clearLine = "\r\x1b[K"
	// A line that wraps cannot be redrawn.
	fmt.Fprint(p.Out, clearLine, Ellipsized(ProgressBar(done, 0, total)+" "+text, width-1))
}

// ProgressBar draws # for what is done and ! for what has failed. It is full only if all is done, and shows even a single failure.
func ProgressBar(done, failed, total int) string {
	const cells = 24
	total = max(total, done+failed, 1)
	broken := (cells*failed + total - 1) / total
	full := min(cells*done/total, cells-broken)
	return "[" + strings.Repeat("#", full) + strings.Repeat("!", broken) + strings.Repeat("-", cells-full-broken) + "]"
}

// Finish ends a line that was redrawn.
func (p *ProgressLine) Finish() {
	if _, _, terminal := TerminalSize(p.Out); terminal && p.last != "" {
		fmt.Fprintln(p.Out)
	}
}
