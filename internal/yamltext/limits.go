package yamltext

import (
	"fmt"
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

// add measures a document, and returns an error if that takes the text over a limit.
func (l *limits) add(root *yaml.Node) (extent, error) {
	left := MaxValues - l.anchored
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

// A document is also given up while it is read, because a megabyte of short values would take 200 MiB as nodes before
// its tree could be measured. The parser has no limit of its own, but makes at most two nodes for each separator.
const (
	separators    = ",:-?[{"
	maxSeparators = 400_000
)

var errTooManySeparators = fmt.Errorf("it has more than the limit of %d keys and values, or more than %d of the "+
	"characters %s: make the object smaller, or put its data in base64", MaxValues, maxSeparators, separators)

// limitedReader gives the parser its input, which that asks for a few hundred bytes at a time.
type limitedReader struct {
	unread *strings.Reader
	// separators counts those that were read for the current document, in strings too.
	separators int
	// bracketed says that the document has had a bracket. Until then a comma is text, as in a ConfigMap that holds a CSV file.
	bracketed bool
}

func (r *limitedReader) overLimit() bool { return r.separators > maxSeparators }

func (r *limitedReader) Read(buffer []byte) (int, error) {
	if r.overLimit() {
		return 0, errTooManySeparators
	}
	n, err := r.unread.Read(buffer)
	for _, char := range buffer[:n] {
		r.bracketed = r.bracketed || char == '[' || char == '{'
		if strings.IndexByte(separators, char) >= 0 && (char != ',' || r.bracketed) {
			r.separators++
		}
	}
	return n, err
}
