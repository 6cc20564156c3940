package yamltext

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on a text, with its aliases written out. Memory follows the number of values far more than the number of bytes.
const (
	// MaxValues bounds the keys and values of one document. The largest objects that Kubernetes can store have fewer.
	MaxValues = 150_000
	// MaxDepth bounds how deeply mappings and lists are nested.
	MaxDepth = 200
	// maxTotalValues bounds the keys and values of all documents, and so the time that they take.
	maxTotalValues = 3_000_000
	// maxDocumentBytes bounds one document.
	maxDocumentBytes = 8 << 20
)

// The errors for one document that is over a limit.
var (
	ErrTooManyValues = fmt.Errorf("it has more than the limit of %d keys and values, counting what aliases repeat: "+
		"write a List's items as documents of their own, or make the object smaller", MaxValues)
	ErrTooDeep = fmt.Errorf("it is nested more than the limit of %d levels deep: make the object flatter", MaxDepth)
)

// extent is the size of a tree with its aliases written out.
type extent struct {
	bytes, values, depth int
	// repeated counts those of the values that come from aliases.
	repeated int
}

// limits measures the documents of a text, visiting each node once.
type limits struct {
	maxBytes int
	total    extent
	anchors  map[string]extent
	// anchored counts the values under anchors, which the parser keeps until the end of the text.
	anchored int
}

// valuesLeft is how many values the next document may have.
func (l *limits) valuesLeft() int { return MaxValues - l.anchored }

// add measures a document, and returns an error if that takes the text over a limit.
func (l *limits) add(root *yaml.Node) (extent, error) {
	left := l.valuesLeft()
	size := l.measure(root, false)
	l.total.bytes, l.total.values = l.total.bytes+size.bytes, l.total.values+size.values
	return size, l.check(size, left)
}

func (l *limits) check(size extent, valuesLeft int) error {
	switch {
	case size.bytes > min(maxDocumentBytes, l.maxBytes):
		return errTooLarge(min(maxDocumentBytes, l.maxBytes))
	case l.total.bytes > l.maxBytes:
		return errTooLarge(l.maxBytes)
	case size.values > valuesLeft:
		return ErrTooManyValues
	case size.depth > MaxDepth:
		return ErrTooDeep
	case l.total.values > maxTotalValues:
		return fmt.Errorf("the text has more than the limit of %d keys and values, counting what aliases repeat: split it", maxTotalValues)
	}
	return nil
}

func errTooLarge(limit int) error {
	return fmt.Errorf("its aliases expand to more than the limit of %d MiB, or it is that large as written: make it smaller", limit>>20)
}

func (l *limits) measure(node *yaml.Node, underAnchor bool) extent {
	endless := extent{bytes: l.maxBytes + 1, values: MaxValues + 1}
	if node.Kind == yaml.AliasNode {
		size := l.anchors[node.Value]
		size.repeated = size.values
		return size
	}
	if node.Anchor != "" {
		l.anchors[node.Anchor], underAnchor = endless, true // An alias inside its own anchor would expand for ever.
	}
	if underAnchor {
		l.anchored++
	}
	size := extent{bytes: len(node.Value) + 2, values: 1}
	for _, b := range []byte(node.Value) {
		if b < '\t' || b > '\r' && b < ' ' {
			size.bytes += len("u0000") // JSON needs an escape for it.
		}
	}
	for _, child := range node.Content {
		inner := l.measure(child, underAnchor)
		size = extent{
			bytes: min(size.bytes+inner.bytes, endless.bytes), values: min(size.values+inner.values, endless.values),
			depth: max(size.depth, inner.depth+1), repeated: min(size.repeated+inner.repeated, endless.values),
		}
	}
	if node.Anchor != "" {
		l.anchors[node.Anchor] = size
	}
	return size
}

// tokensPerValue is the most tokens that a key or a value takes, with the punctuation around it.
const tokensPerValue = 3

// limitedParser stops in the middle of a document that has too many values. A megabyte of them would take 200 MiB as nodes,
// before the tree could be measured.
type limitedParser struct {
	text    string
	unread  *strings.Reader
	decoder *yaml.Decoder
	// tokens is the decoder's count of the tokens that it has consumed. The library has no limit of its own, and does not export this.
	tokens reflect.Value
	// maxTokens is the count at which the current document is given up.
	maxTokens int64
}

func newLimitedParser(text string) *limitedParser {
	p := &limitedParser{text: text, unread: strings.NewReader(text)}
	p.decoder = yaml.NewDecoder(p)
	p.tokens = p.state().FieldByName("parser").FieldByName("tokens_parsed")
	return p
}

func (p *limitedParser) state() reflect.Value {
	return reflect.ValueOf(p.decoder).Elem().FieldByName("parser").Elem()
}

// eventLine is the line of the value at which the parser has stopped. The library's error about an alias has none.
func (p *limitedParser) eventLine() int {
	return int(p.state().FieldByName("event").FieldByName("start_mark").FieldByName("line").Int()) + 1
}

func (p *limitedParser) overLimit() bool { return p.tokens.Int() > p.maxTokens }

// Read gives the decoder its input, which it asks for a few hundred bytes at a time.
func (p *limitedParser) Read(buffer []byte) (int, error) {
	if p.overLimit() {
		return 0, errors.New("too many tokens")
	}
	n, err := p.unread.Read(buffer)
	// A question mark alone is one token and two values: an empty key with an empty value.
	p.maxTokens -= tokensPerValue * int64(bytes.Count(buffer[:n], []byte("?")))
	return n, err
}

// next parses the next document. It returns ErrTooManyValues if that has far more than maxValues, and io.EOF at the end.
func (p *limitedParser) next(maxValues int) (*yaml.Node, error) {
	p.maxTokens = p.tokens.Int() + tokensPerValue*int64(maxValues)
	node := &yaml.Node{}
	err := p.decoder.Decode(node)
	if err != nil && p.overLimit() {
		return nil, ErrTooManyValues
	}
	return node, err
}

// line is the line that the parser has read up to.
func (p *limitedParser) line() int {
	return strings.Count(p.text[:len(p.text)-p.unread.Len()], "\n") + 1
}
