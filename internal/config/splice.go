package config

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// splice returns the source's text with an edit in it. Where it can, it rewrites
// only the smallest entry that contains the edit, so that a diff shows little else.
func splice(src *source, edited *yaml.Node, steps []pathStep) string {
	// Editing by lines can go wrong: changing an anchor, for example, changes its aliases too.
	// So the result is parsed again, and the whole file is printed anew if it is not what was meant.
	if text := spliceEntry(src, edited, steps); text != "" {
		if result, err := parseSource([]byte(text)); err == nil && sameValue(result.root, edited) {
			return text
		}
	}
	p := printer{comments: commentsOf(src, nil)}
	p.root(edited)
	return p.text()
}

// spliceEntry returns nothing for a text that it cannot edit by lines, such as JSON.
func spliceEntry(src *source, edited *yaml.Node, steps []pathStep) string {
	if !isBlock(src.root) || strings.ContainsAny(src.text, "\u0085\u2028\u2029") { // The parser counts these as line ends.
		return ""
	}
	mapping, path := src.root, ""
	for i := 0; ; i++ {
		key := steps[i].key
		path, edited = joinPath(path, key), valueAt(edited, key)
		own := ownEntry(mapping, key)
		// A mapping that loses its last key becomes {}, on its parent's line.
		if own.key == nil || i+1 == len(steps) || !isBlock(own.value) || len(edited.Content) == 0 {
			return rewrite(src, mapping, own, entry{stringNode(key), edited}, path)
		}
		mapping = own.value
	}
}

func sameValue(a, b *yaml.Node) bool {
	sorted := func(node *yaml.Node) string { return jsonOf(nodeOfJSON([]byte(jsonOf(node)))) }
	return sorted(a) == sorted(b)
}

// rewrite puts next in the place of old, or at the end of the mapping if it has
// no such entry. If next has no value, old is only taken out.
func rewrite(src *source, mapping *yaml.Node, old, next entry, path string) string {
	lines := strings.Split(strings.TrimSuffix(src.text, "\n"), "\n")
	// The comments above the key and after the entry stay where they are in the text.
	comments := slices.DeleteFunc(commentsOf(src, nil), func(r comment) bool { return !strings.HasPrefix(r.path+".", path+".") })
	comments = append(comments, comment{path: path, beside: comments.take(path).beside})
	p := printer{comments: comments}
	indent := strings.Repeat(" ", mapping.Content[0].Column-1)
	if next.value != nil {
		p.entry(next, indent, path)
	}
	orphans := printer{}
	orphans.writeComment(indent, p.comments.lines()...)

	var from, to int
	if old.key != nil {
		from, to = old.key.Line-1, lastLine(lines, old)
	} else {
		last := mapping.Content[len(mapping.Content)-2:]
		from = lastLine(lines, entry{last[0], last[1]})
		to = from
	}
	return strings.Join(slices.Concat(lines[:from], orphans.lines, p.lines, lines[to:]), "\n") + "\n"
}

// lastLine returns the number of an entry's last line, which the parser does not keep.
func lastLine(lines []string, e entry) int {
	tail := e.value
	for len(tail.Content) > 0 {
		tail = tail.Content[len(tail.Content)-1]
	}
	endsInText := tail.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0
	last := e.key.Line
	for i := last; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		depth := len(lines[i]) - len(content) - (e.key.Column - 1)
		switch {
		case strings.TrimSpace(content) == "":
		case content[0] == '#' && (!endsInText || depth <= 0):
		case depth > 0, i < tail.Line, content[0] == ']', content[0] == '}':
			last = i + 1
		default:
			return last
		}
	}
	return last
}

// isBlock reports whether a node is a mapping with a key on each line.
func isBlock(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0
}

// ownEntry returns an entry as it is written, with no alias or << followed.
func ownEntry(mapping *yaml.Node, key string) entry {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return entry{pair[0], pair[1]}
		}
	}
	return entry{}
}
