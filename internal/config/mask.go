package config

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// Hidden stands for a credential wherever a configuration is shown. The loader refuses it as a value.
const Hidden = "(hidden)"

// Mask hides the credentials in a configuration's text, or in a part of one, and leaves the rest as it is. The text may be invalid.
func Mask(text string) string {
	if normalized, err := yamltext.Normalize([]byte(text)); err == nil {
		text = normalized
	}
	documents, err := yamltext.Documents(text, 2*MaxSize)
	if err != nil {
		return maskUnparsed(text)
	}
	var credentials []*yaml.Node
	for _, document := range documents {
		credentials = appendCredentials(credentials, "", document.Root)
	}
	slices.SortFunc(credentials, func(a, b *yaml.Node) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	var masked strings.Builder
	at, copied := position{line: 1, column: 1}, 0
	for _, node := range slices.Compact(credentials) {
		at.advanceTo(node, text)
		start, end, found := spanOf(node, text, at.offset)
		if !found || start < copied {
			return maskUnparsed(text)
		}
		masked.WriteString(text[copied:start] + strconv.Quote(Hidden))
		copied = end
	}
	return commentText.ReplaceAllStringFunc(masked.String()+text[copied:], maskLine)
}

// Masked returns the change with its credentials hidden.
func (c Change) Masked() Change {
	mask := func(value string) string {
		if holdsCredential(c.Path[strings.LastIndexByte(c.Path, '.')+1:], value) && !strings.ContainsAny(value[:1], "[{") {
			return Hidden
		}
		return Mask(value)
	}
	c.Old, c.New = mask(c.Old), mask(c.New)
	return c
}

// appendCredentials finds the scalars that hold a credential. name is the nearest key above the node.
func appendCredentials(found []*yaml.Node, name string, node *yaml.Node) []*yaml.Node {
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			found = appendCredentials(found, "", pair[0])
			found = appendCredentials(found, resolve(pair[0]).Value, pair[1])
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			found = appendCredentials(found, name, item)
		}
	default:
		// Without a space after its colon, a setting is one scalar.
		key, value, _ := strings.Cut(node.Value, ":")
		if !isNull(node) && node.ShortTag() != "!!bool" && (holdsCredential(name, node.Value) || credentialName.MatchString(key) && isLiteral(value)) {
			found = append(found, node)
		}
	}
	return found
}

var (
	nodeProperties = regexp.MustCompile(`^(?:[&!]\S*\s+)*(?:[|>].*\n)?`)
	quotedScalar   = regexp.MustCompile(`(?s)^(?:"(?:\\.|[^"\\])*"|'(?:''|[^'])*')`)
	commentText    = regexp.MustCompile(`(?m)(?:^|[ \t])#.*`)
	keyInLine      = regexp.MustCompile(`([-\w.]+)["']?:[ \t]*`)
	headerInLine   = regexp.MustCompile(`(?i)\b(?:authorization|cookie|\w+-[-\w]*(?:auth|key|token|secret)[-\w]*):?[ \t]+(\S.*)`)
	leadingKey     = regexp.MustCompile(`^[-\s]*["']?([-\w.]+)["']?:`)
)

// position is a place in a text, both as the parser counts and in bytes.
type position struct{ line, column, offset int }

func (p *position) advanceTo(node *yaml.Node, text string) {
	for p.offset < len(text) && (p.line < node.Line || p.line == node.Line && p.column < node.Column) {
		char, size := utf8.DecodeRuneInString(text[p.offset:])
		p.offset += size
		p.column++
		if strings.ContainsRune("\n\u0085\u2028\u2029", char) {
			p.line++
			p.column = 1
		}
	}
}

// spanOf returns where the value of a scalar that starts at an offset is written.
func spanOf(node *yaml.Node, text string, offset int) (start, end int, found bool) {
	start = offset + len(nodeProperties.FindString(text[offset:]))
	if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		quoted := quotedScalar.FindString(text[start:])
		return start, start + len(quoted), quoted != ""
	}
	// In any other style the words are written as they are, with any white space between them.
	start = len(text) - len(strings.TrimLeft(text[start:], " \t\n"))
	end = start
	for word := range strings.FieldsSeq(node.Value) {
		at := strings.Index(text[end:], word)
		if at < 0 {
			return 0, 0, false
		}
		end += at + len(word)
	}
	return start, end, true
}

// maskUnparsed is Mask for a text that is not YAML. It goes by the lines, and hides more rather than less.
func maskUnparsed(text string) string {
	lines := strings.Split(text, "\n")
	blockIndent := -1 // That of a credential's key whose value may go on in the lines below.
	for i, line := range lines {
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		if blockIndent >= 0 && indent > blockIndent {
			lines[i] = line[:indent] + Hidden
			continue
		}
		lines[i], blockIndent = maskLine(line), -1
		// At the top level, webhook is a section.
		if key := leadingKey.FindStringSubmatch(line); key != nil && indent > 0 && credentialName.MatchString(key[1]) {
			blockIndent = indent
		}
	}
	return strings.Join(lines, "\n")
}

// maskLine hides a line from its first credential on.
func maskLine(line string) string {
	cut := len(line)
	if header := headerInLine.FindStringSubmatchIndex(line); header != nil && isLiteral(line[header[2]:]) {
		cut = header[2]
	}
	for _, key := range keyInLine.FindAllStringSubmatchIndex(line, maxProblems) {
		if key[1] < cut && holdsCredential(line[key[2]:key[3]], line[key[1]:]) {
			cut = key[1]
		}
	}
	if cut == len(line) {
		return line
	}
	return line[:cut] + Hidden
}
