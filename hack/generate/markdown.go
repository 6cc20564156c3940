package main

import (
	"bytes"
	"fmt"
	"strings"
)

// page builds a Markdown page.
type page struct{ bytes.Buffer }

func newPage(title, introduction string) *page {
	p := &page{}
	fmt.Fprintf(p, "%s# %s\n\n%s\n", pageNotice, title, introduction)
	return p
}

// block starts a heading or a paragraph.
func (p *page) block(format string, args ...any) { fmt.Fprintf(p, "\n"+format+"\n", args...) }

func (p *page) table(columns ...string) {
	p.block("| %s |\n|%s", strings.Join(columns, " | "), strings.Repeat("---|", len(columns)))
}

func (p *page) row(cells ...string) {
	p.WriteString("|")
	for _, cell := range cells {
		fmt.Fprintf(p, " %s |", strings.ReplaceAll(strings.Join(strings.Fields(cell), " "), "|", `\|`))
	}
	p.WriteString("\n")
}

// prose keeps a placeholder such as <cluster> from being read as HTML.
func prose(text string) string {
	parts := strings.Split(text, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.NewReplacer("<", `\<`, "*", `\*`).Replace(parts[i])
	}
	return strings.Join(parts, "`")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

// limits returns sentences on the values that a field may have.
func limits(enum []string, least, most string) string {
	switch {
	case len(enum) == 1:
		return " Only " + code(enum[0]) + "."
	case len(enum) > 0:
		return " One of " + code(strings.Join(enum, "`, `")) + "."
	case least != "" && most != "":
		return fmt.Sprintf(" From %s to %s.", least, most)
	case least != "":
		return fmt.Sprintf(" At least %s.", least)
	case most != "":
		return fmt.Sprintf(" At most %s.", most)
	}
	return ""
}
