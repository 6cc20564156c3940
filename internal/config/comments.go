package config

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// comment holds the comments that belong to one key or list item.
type comment struct {
	path string
	// above has the lines before the key, and beside is the comment at the end of its line.
	above  []string
	beside string
}

// commentList holds a text's comments, in order. Each belongs to the key that follows it or
// that is on the same line. Those at the end of the text have an empty path.
type commentList []comment

// commentsOf collects the comments of a text, except the lines that are in skip.
func commentsOf(src *source, skip map[string]bool) commentList {
	c := commentCollector{skip: skip}
	c.gather(src.document.HeadComment)
	c.gather(src.root.HeadComment)
	c.descend(src.root, "")
	c.gather(src.root.LineComment, src.root.FootComment, src.document.FootComment)
	return append(c.found, comment{above: c.pending})
}

type commentCollector struct {
	skip    map[string]bool
	pending []string
	found   commentList
}

func (c *commentCollector) gather(comments ...string) {
	for _, line := range commentLines(strings.Join(comments, "\n")) {
		if !c.skip[line] {
			c.pending = append(c.pending, line)
		}
	}
}

func (c *commentCollector) descend(node *yaml.Node, path string) {
	if node.Kind == yaml.SequenceNode {
		for i, item := range node.Content {
			c.visit(&yaml.Node{}, item, joinPath(path, strconv.Itoa(i)))
		}
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		c.visit(pair[0], pair[1], joinPath(path, pair[0].Value))
	}
}

func (c *commentCollector) visit(key, value *yaml.Node, path string) {
	c.gather(key.HeadComment)
	if len(value.Content) == 0 || key.Kind == 0 {
		c.gather(value.HeadComment)
	}
	beside := strings.Join(commentLines(key.LineComment+"\n"+value.LineComment), " ")
	if len(c.pending) > 0 || beside != "" {
		c.found, c.pending = append(c.found, comment{path: path, above: c.pending, beside: beside}), nil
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
func (r *commentList) take(path string) comment {
	var taken comment
	*r = slices.DeleteFunc(*r, func(m comment) bool {
		if m.path == path {
			taken.above, taken.beside = append(taken.above, m.above...), strings.TrimSpace(taken.beside+" "+m.beside)
		}
		return m.path == path
	})
	return taken
}

// lines returns every comment as a line of its own.
func (r commentList) lines() []string {
	var lines []string
	for _, m := range r {
		lines = append(append(lines, m.above...), commentLines(m.beside)...)
	}
	return lines
}
