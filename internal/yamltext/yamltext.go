// Package yamltext decodes YAML files in the encodings and line endings that editors save,
// and parses them into nodes with line numbers. Its errors name the usual mistakes.
package yamltext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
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
	// OverLimit says that the text is too large, and not wrong.
	OverLimit bool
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
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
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
	// Bytes is its size with its aliases written out, and Repeated counts the keys and values that they add.
	Bytes, Repeated int
}

// Documents parses a normalized text and leaves out its empty documents. It refuses a text whose aliases would expand it beyond
// maxExpanded bytes, without expanding them. The error is an *Error.
func Documents(text string, maxExpanded int) ([]Document, error) {
	var documents []Document
	for document, err := range Stream(text, maxExpanded) {
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// Stream is Documents for a text whose nodes would not all fit in memory: it parses a document when that is asked for.
// An error ends the sequence.
func Stream(text string, maxExpanded int) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		input := &limitedReader{unread: strings.NewReader(text)}
		parser, limits := yaml.NewDecoder(input), &limits{maxBytes: maxExpanded, anchors: map[string]extent{}}
		for number := 1; ; {
			input.separators, input.bracketed = 0, false
			node := &yaml.Node{}
			switch err := parser.Decode(node); {
			case errors.Is(err, io.EOF):
				return
			case err != nil && input.overLimit():
				line := lineAt(text, len(text)-input.unread.Len())
				yield(Document{}, &Error{Document: number, Line: line, Cause: errTooManySeparators.Error(), OverLimit: true})
				return
			case err != nil:
				yield(Document{}, syntaxError(text, number, err))
				return
			case len(node.Content) == 0 || node.Content[0].ShortTag() == "!!null":
				continue
			}
			root := node.Content[0]
			size, err := limits.add(root)
			if err != nil {
				yield(Document{}, &Error{Document: number, Line: root.Line, Cause: err.Error(), OverLimit: true})
				return
			}
			if !yield(Document{Number: number, Node: node, Root: root, Bytes: size.bytes, Repeated: size.repeated}, nil) {
				return
			}
			number++
		}
	}
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }

var parserMessage = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)

// syntaxError gives the parser's error its document and line. For the usual mistakes, which
// the parser only reports as a symptom, it names the cause instead.
func syntaxError(text string, document int, err error) *Error {
	// This error has no line, and quotes what may be a password.
	if alias := quotedAlias.FindStringSubmatch(err.Error()); alias != nil {
		return &Error{Document: document, Line: lineAt(text, max(strings.Index(text, "*"+alias[1]), 0)), Cause: unknownAlias}
	}
	fault := &Error{Document: document, Line: 1, Cause: err.Error()}
	if match := parserMessage.FindStringSubmatch(fault.Cause); match != nil {
		line, _ := strconv.Atoi(match[1])
		fault.Line, fault.Cause = max(line, 1), match[2]
	}
	fault.Cause = "not valid YAML: " + fault.Cause
	if strings.Contains(fault.Cause, "escape") && json.Valid([]byte(text)) {
		fault.Cause += `: JSON is read as YAML, which has neither \/ nor surrogate pairs, so write the character itself`
	}
	lines := strings.SplitN(text, "\n", fault.Line+2)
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
