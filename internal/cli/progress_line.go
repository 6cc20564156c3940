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
	const cells, clearLine = 24, "\r\x1b[K"
	full := cells * done / max(total, 1)
	// A line that wraps cannot be redrawn.
	fmt.Fprint(p.out, clearLine, ellipsized("["+strings.Repeat("#", full)+strings.Repeat("-", cells-full)+"] "+text, width-1))
}

func (p *progressLine) finish() {
	if _, _, terminal := terminalSize(p.out); terminal && p.last != "" {
		fmt.Fprintln(p.out)
	}
}
