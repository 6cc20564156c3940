// Package docs_test checks the manual against the code, and runs its examples through the real loader and API server.
package docs_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// page is a Markdown file.
type page struct {
	// path is relative to the checkout, with slashes.
	path string
	// prose has every line outside a fenced block, and an empty one for each line inside.
	prose  []string
	blocks []block
}

// block is fenced code.
type block struct {
	language, text string
	line           int
}

func (p page) at(line int) string { return fmt.Sprintf("%s:%d", p.path, line) }

// pages returns the manual, and the Markdown files at the top of the checkout.
func pages(t *testing.T) []page {
	t.Helper()
	checkout := os.DirFS(harness.Root())
	paths, err := fs.Glob(checkout, "*.md")
	harness.Must(t, err)
	harness.Must(t, fs.WalkDir(checkout, "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			paths = append(paths, path)
		}
		return err
	}))
	var all []page
	for _, path := range paths {
		all = append(all, readPage(t, path))
	}
	return all
}

func readPage(t *testing.T, path string) page {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(harness.Root(), path))
	harness.Must(t, err)
	p := page{path: path}
	var open *block
	var indent string
	for i, line := range strings.Split(string(data), "\n") {
		before, language, isFence := strings.Cut(line, "```")
		switch isFence = isFence && strings.TrimSpace(before) == ""; {
		case isFence && open == nil:
			open, indent = &block{language: language, line: i + 1}, before
		case isFence:
			p.blocks, open = append(p.blocks, *open), nil
		case open != nil:
			open.text += strings.TrimPrefix(line, indent) + "\n"
		default:
			p.prose = append(p.prose, line)
			continue
		}
		p.prose = append(p.prose, "")
	}
	if open != nil {
		t.Errorf("%s: this block never ends", p.at(open.line))
	}
	return p
}

// section returns the lines under a second-level heading.
func (p page) section(heading string) []string {
	start := slices.Index(p.prose, "## "+heading)
	if start < 0 {
		return nil
	}
	lines := p.prose[start+1:]
	if end := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "## ") }); end >= 0 {
		return lines[:end]
	}
	return lines
}

// column returns the code spans in the column with that title, of every table among the lines.
func column(lines []string, title string) []string {
	var spans []string
	index, inTable := -1, false
	for _, line := range lines {
		cells := strings.Split(strings.ReplaceAll(line, `\|`, ""), "|")
		switch {
		case !strings.HasPrefix(line, "|"):
			inTable = false
		case !inTable:
			index, inTable = slices.IndexFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) == title }), true
		case index >= 0 && index < len(cells):
			spans = append(spans, codeSpans(cells[index])...)
		}
	}
	return spans
}

var codeSpan = regexp.MustCompile("`([^`]+)`")

func codeSpans(lines ...string) []string {
	var spans []string
	for _, match := range codeSpan.FindAllStringSubmatch(strings.Join(lines, " "), -1) {
		spans = append(spans, match[1])
	}
	return spans
}
