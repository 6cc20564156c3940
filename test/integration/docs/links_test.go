package docs_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

var (
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|^\[[^\]]+\]: +(\S+)`)
	heading     = regexp.MustCompile(`^#+ +(.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// link leads to a file of the checkout.
type link struct {
	line         int
	file, anchor string
}

func (p page) links() []link {
	var links []link
	for i, line := range p.prose {
		for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "code"), -1) {
			file, anchor, _ := strings.Cut(match[1]+match[2], "#")
			if file == "" {
				file = path.Base(p.path)
			}
			if !strings.Contains(file, ":") {
				links = append(links, link{line: i + 1, file: path.Join(path.Dir(p.path), file), anchor: anchor})
			}
		}
	}
	return links
}

func (p page) linksTo(file string) bool {
	return slices.ContainsFunc(p.links(), func(l link) bool { return l.file == file })
}

// anchors returns the names that GitHub gives to the headings.
func (p page) anchors() []string {
	var anchors []string
	seen := map[string]int{}
	for _, line := range p.prose {
		if match := heading.FindStringSubmatch(line); match != nil {
			anchor := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
			if seen[anchor]++; seen[anchor] > 1 {
				anchor = fmt.Sprintf("%s-%d", anchor, seen[anchor]-1)
			}
			anchors = append(anchors, anchor)
		}
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, p := range pages(t) {
		for _, l := range p.links() {
			if _, err := os.Stat(filepath.Join(harness.Root(), l.file)); err != nil || !filepath.IsLocal(l.file) {
				t.Errorf("%s: the checkout has no %s", p.at(l.line), l.file)
			} else if l.anchor != "" && path.Ext(l.file) == ".md" && !slices.Contains(readPage(t, l.file).anchors(), l.anchor) {
				t.Errorf("%s: %s has no heading #%s", p.at(l.line), l.file, l.anchor)
			}
		}
	}
}

func TestAnIndexLinksToEveryPage(t *testing.T) {
	for _, p := range pages(t) {
		index := "docs/README.md"
		if path.Dir(p.path) == "docs/controllers" && path.Base(p.path) != "README.md" {
			index = "docs/controllers/README.md"
		}
		if strings.HasPrefix(p.path, "docs/") && p.path != index && !readPage(t, index).linksTo(p.path) {
			t.Errorf("%s does not link to %s", index, p.path)
		}
	}
}
