package config

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// printer writes nodes as block YAML, with comments placed by path. The
// library's encoder cannot do this, because it moves comments and drops blank lines.
type printer struct {
	lines []string
	// comments are the user's own. Each is removed from the list once it is written.
	comments commentList
	// descriptions are the comments that Tender ships, by path.
	descriptions map[string]string
}

const indentStep = "  "

func (p *printer) text() string { return strings.Join(p.lines, "\n") + "\n" }

func (p *printer) writeComment(indent string, lines ...string) {
	for _, line := range lines {
		p.lines = append(p.lines, indent+line)
	}
}

// root writes a whole file, and ends it with the comments whose keys are gone.
func (p *printer) root(node *yaml.Node) {
	for _, e := range entriesOf(node) {
		if p.descriptions[e.key.Value] != "" {
			p.lines = append(p.lines, "")
		}
		p.entry(e, "", e.key.Value)
	}
	if rest := p.comments.lines(); len(rest) > 0 {
		p.lines = append(append(p.lines, ""), rest...)
	}
}

func (p *printer) entry(e entry, indent, path string) {
	r := p.comments.take(path)
	p.writeComment(indent, r.above...)
	if caption := p.descriptions[path]; caption != "" {
		p.writeComment(indent, "# "+caption)
	}
	p.value(indent+inline(stringNode(e.key.Value))+":", e.value, indent, path, r.beside)
}

// value writes lead, which is a key or a dash, and the value that follows it.
func (p *printer) value(lead string, node *yaml.Node, indent, path, beside string) {
	first := func(text string) {
		parts := slices.DeleteFunc([]string{lead, text, beside}, func(part string) bool { return part == "" })
		p.lines = append(p.lines, strings.Join(parts, " "))
	}
	switch node = resolve(node); {
	case fitsLiteral(node):
		body, endsLine := strings.CutSuffix(node.Value, "\n")
		if endsLine {
			first("|")
		} else {
			first("|-")
		}
		for line := range strings.SplitSeq(body, "\n") {
			p.lines = append(p.lines, strings.TrimRight(indent+indentStep+line, " "))
		}
	case len(node.Content) == 0 || p.fitsLine(node, path):
		first(inline(node))
	case node.Kind == yaml.MappingNode:
		first("")
		for _, e := range entriesOf(node) {
			p.entry(e, indent+indentStep, joinPath(path, e.key.Value))
		}
	default:
		first("")
		for i, item := range node.Content {
			p.item(item, indent+indentStep, joinPath(path, strconv.Itoa(i)))
		}
	}
}

func (p *printer) item(node *yaml.Node, indent, path string) {
	r := p.comments.take(path)
	p.writeComment(indent, r.above...)
	entries := entriesOf(node)
	if len(entries) == 0 {
		p.value(indent+"-", node, indent, path, r.beside)
		return
	}
	// The first key shares the dash's line.
	key := entries[0].key.Value
	first := p.comments.take(joinPath(path, key))
	p.writeComment(indent, append(commentLines(r.beside), first.above...)...)
	p.value(indent+"- "+inline(stringNode(key))+":", entries[0].value, indent+indentStep, joinPath(path, key), first.beside)
	for _, e := range entries[1:] {
		p.entry(e, indent+indentStep, joinPath(path, e.key.Value))
	}
}

// fitsLine reports whether a node is a short list of scalars that can be written in brackets on one line.
func (p *printer) fitsLine(node *yaml.Node, path string) bool {
	const width = 80
	return node.Kind == yaml.SequenceNode && node.Style&yaml.FlowStyle != 0 &&
		!slices.ContainsFunc(node.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) &&
		!slices.ContainsFunc(p.comments, func(r comment) bool { return strings.HasPrefix(r.path, path+".") }) &&
		len(inline(node)) <= width
}

// fitsLiteral reports whether a node is a string of several lines that a | block preserves exactly.
func fitsLiteral(node *yaml.Node) bool {
	text := node.Value
	return strings.Contains(text, "\n") && !unicode.IsSpace(rune(text[0])) &&
		!strings.HasSuffix(text, "\n\n") && !strings.Contains(text+"\n", " \n") &&
		!strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

// inline returns a scalar, a list of them, or an empty mapping.
func inline(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "{}"
	case node.Kind == yaml.SequenceNode:
		var items []string
		for _, item := range node.Content {
			items = append(items, inline(item))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case isNull(node):
		return "null"
	case node.Style != 0 || strings.Contains(node.Value, "\n"):
		return strconv.Quote(node.Value) // YAML has all of Go's escapes.
	default:
		return node.Value
	}
}
