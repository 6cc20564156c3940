// Package yamltext decodes YAML files in the encodings and line endings that editors save,
// and parses them into nodes with line numbers. Its errors name the usual mistakes.
package yamltext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Error is a mistake in the text, with its position. Document and Line count from 1, and are 0 if unknown.
type Error struct {
	Document int
	Line     int
	Cause    string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Cause
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
}

// Normalize returns data as UTF-8 with no byte order mark and with Unix line endings.
// It reads UTF-8, and UTF-16 that starts with a byte order mark. The error is an *Error.
func Normalize(data []byte) (string, error) {
	// After a UTF-8 byte order mark, the decoder would replace invalid bytes silently, so that mark is removed first.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), bytes.TrimPrefix(data, []byte(byteOrderMark)))
	if err != nil {
		return "", &Error{Cause: "the text is neither UTF-8 nor UTF-16: save it as UTF-8"}
	}
	// Files that were joined with cat keep their marks at the start of a line.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	text = strings.ReplaceAll(text, "\n"+byteOrderMark, "\n")
	number := 0
	for line := range strings.Lines(text) {
		switch number++; {
		case strings.Contains(line, "\x00"):
			return "", &Error{Line: number, Cause: "the text has NUL bytes, so it may be UTF-16 without a byte order mark: save it as UTF-8"}
		case !utf8.ValidString(line):
			return "", &Error{Line: number, Cause: "the text is not UTF-8: save it as UTF-8"}
		}
	}
	return text, nil
}

const byteOrderMark = "\ufeff"

// Document is one of the YAML documents in a text.
type Document struct {
	// Number is its position in the text, from 1. Empty documents are not counted.
	Number int
	// Node is the document node, which carries the comments around Root.
	Node *yaml.Node
	// Root is the document's top-level value.
	Root *yaml.Node
}

// Documents parses a normalized text and leaves out its empty documents. It
// refuses a text whose aliases would expand it beyond maxExpanded bytes, without
// expanding them. The error is an *Error.
func Documents(text string, maxExpanded int) ([]Document, error) {
	var documents []Document
	decoder := yaml.NewDecoder(strings.NewReader(text))
	expanded := expansion{limit: maxExpanded, sizes: map[*yaml.Node]int{}}
	for total := 0; ; {
		node, number := &yaml.Node{}, len(documents)+1
		if err := decoder.Decode(node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, syntaxError(text, number, err)
		}
		if len(node.Content) == 0 || node.Content[0].ShortTag() == "!!null" {
			continue
		}
		root := node.Content[0]
		if total += expanded.size(root); total > maxExpanded {
			return nil, &Error{Document: number, Line: root.Line, Cause: fmt.Sprintf(
				"its aliases expand to more than the limit of %d MiB: write the repeated parts out, or use fewer of them", maxExpanded>>20)}
		}
		documents = append(documents, Document{Number: number, Node: node, Root: root})
	}
}

// expansion measures a tree as if its aliases were written out, visiting each node once.
type expansion struct {
	limit int
	sizes map[*yaml.Node]int
}

func (e expansion) size(node *yaml.Node) int {
	if node.Kind == yaml.AliasNode {
		if size, done := e.sizes[node.Alias]; done {
			return size
		}
		return e.limit + 1 // The alias is inside its own anchor, so it would expand forever.
	}
	size := len(node.Value) + 2
	for _, child := range node.Content {
		size = min(size+e.size(child), e.limit+1)
	}
	if node.Anchor != "" {
		e.sizes[node] = size
	}
	return size
}

var parserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// syntaxError gives the parser's error its document and line. For the usual mistakes, which
// the parser only reports as a symptom, it names the cause instead.
func syntaxError(text string, document int, err error) *Error {
	fault := &Error{Document: document, Line: 1, Cause: err.Error()}
	if match := parserMessage.FindStringSubmatch(fault.Cause); match != nil {
		line, _ := strconv.Atoi(match[1])
		fault.Line, fault.Cause = max(line, 1), match[2]
	}
	fault.Cause = "not valid YAML: " + fault.Cause
	if strings.Contains(fault.Cause, "escape") && json.Valid([]byte(text)) {
		fault.Cause += `: JSON is read as YAML, which has neither \/ nor surrogate pairs, so write the character itself`
	}
	lines := strings.Split(text, "\n")
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "//") {
		for i, line := range lines[:min(fault.Line+1, len(lines))] {
			if strings.HasPrefix(strings.TrimSpace(line), "//") {
				return &Error{Document: document, Line: i + 1, Cause: "neither JSON nor YAML has comments that start with //: remove the line"}
			}
		}
	}
	// The parser often names the line before the one with the mistake.
	for i := fault.Line - 1; i < min(fault.Line+1, len(lines)); i++ {
		indent := lines[i][:len(lines[i])-len(strings.TrimLeft(lines[i], " \t\u00a0"))]
		switch {
		case strings.Contains(indent, "\t"):
			return &Error{Document: document, Line: i + 1, Cause: "a tab is used for indentation: YAML needs spaces"}
		case strings.Contains(indent, "\u00a0"):
			return &Error{Document: document, Line: i + 1, Cause: "a non-breaking space is used for indentation: YAML needs plain spaces"}
		case strings.HasPrefix(lines[i], "```"):
			return &Error{Document: document, Line: i + 1, Cause: "this is a Markdown fence, not YAML: remove the lines of backticks"}
		}
	}
	// With a non-breaking space after its colon, a line is not read as a key, and the parser fails only on the next line.
	for i := max(fault.Line-2, 0); i < min(fault.Line+1, len(lines)); i++ {
		if strings.Contains(lines[i], ":\u00a0") {
			return &Error{Document: document, Line: i + 1, Cause: "a non-breaking space follows a colon: YAML needs a plain one"}
		}
	}
	return fault
}
