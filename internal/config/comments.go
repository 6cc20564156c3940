package config

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// remark holds the comments that belong to one key or list item.
type remark struct {
	path string
	// above has whole lines, and beside is what followed on the same line.
	above  []string
	beside string
}

// remarks are a text's comments, in order. Each belongs to what follows it or
// stands on its line; those at the end have an empty path.
type remarks []remark

// remarksOf collects the comments of a text, but for the lines that skip names.
func remarksOf(src *source, skip map[string]bool) remarks {
	c := collector{skip: skip}
	c.gather(src.document.HeadComment)
	c.gather(src.root.HeadComment)
	c.descend(src.root, "")
	c.gather(src.root.LineComment, src.root.FootComment, src.document.FootComment)
	return append(c.remarks, remark{above: c.pending})
}

type collector struct {
	skip    map[string]bool
	pending []string
	remarks remarks
}

func (c *collector) gather(comments ...string) {
	for _, line := range commentLines(strings.Join(comments, "\n")) {
		if !c.skip[line] {
			c.pending = append(c.pending, line)
		}
	}
}

func (c *collector) descend(node *yaml.Node, path string) {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			c.visit(&yaml.Node{}, item, join(path, strconv.Itoa(i)))
		}
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		c.visit(pair[0], pair[1], join(path, pair[0].Value))
	}
}

func (c *collector) visit(key, value *yaml.Node, path string) {
	c.gather(key.HeadComment)
	if len(value.Content) == 0 || key.Kind == 0 {
		c.gather(value.HeadComment)
	}
	beside := strings.Join(commentLines(key.LineComment+"\n"+value.LineComment), " ")
	if len(c.pending) > 0 || beside != "" {
		c.remarks, c.pending = append(c.remarks, remark{path: path, above: c.pending, beside: beside}), nil
	}
	if len(value.Content) > 0 && key.Kind != 0 {
		c.gather(value.HeadComment)
	}
	c.descend(value, path)
	c.gather(value.FootComment, key.FootComment)
}

// commentLines returns the lines of a text that are comments, without their indentation.
func commentLines(text string) []string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}

// take removes the comments of a path and returns them.
func (r *remarks) take(path string) remark {
	var taken remark
	*r = slices.DeleteFunc(*r, func(m remark) bool {
		if m.path == path {
			taken.above, taken.beside = append(taken.above, m.above...), strings.TrimSpace(taken.beside+" "+m.beside)
		}
		return m.path == path
	})
	return taken
}

// lines returns every comment as a line of its own.
func (r remarks) lines() []string {
	var lines []string
	for _, m := range r {
		lines = append(append(lines, m.above...), commentLines(m.beside)...)
	}
	return lines
}
