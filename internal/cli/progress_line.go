package cli

import (
	"fmt"
	"io"
	"strings"
)

// progressLine is a bar that is redrawn on a terminal, and a line for each change anywhere else.
type progressLine struct {
	out  io.Writer
	last string
}

func (p *progressLine) show(done, total int, text string) {
	if text == p.last {
		return
	}
	p.last = text
	width, _, terminal := terminalSize(p.out)
	if !terminal {
		fmt.Fprintln(p.out, text)
		return
	}
	const clearLine = "\r\x1b[K"
	// A line that wraps cannot be redrawn.
	fmt.Fprint(p.out, clearLine, ellipsized(progressBar(done, 0, total)+" "+text, width-1))
}

// progressBar draws # for what is done and ! for what has failed. It is full only if all is done, and shows even a single failure.
func progressBar(done, failed, total int) string {
	const cells = 24
	total = max(total, done+failed, 1)
	broken := (cells*failed + total - 1) / total
	full := min(cells*done/total, cells-broken)
	return "[" + strings.Repeat("#", full) + strings.Repeat("!", broken) + strings.Repeat("-", cells-full-broken) + "]"
}

func (p *progressLine) finish() {
	if _, _, terminal := terminalSize(p.out); terminal && p.last != "" {
		fmt.Fprintln(p.out)
	}
}
