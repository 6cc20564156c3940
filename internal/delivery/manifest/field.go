package manifest

import (
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fieldPath leads from an object's root to one of its fields. A step is a mapping's key, or a list's index in digits.
type fieldPath []string

func (p fieldPath) String() string { return fmt.Sprintf("%.200s", strings.Join(p, ".")) }

// child returns a new path that is one step longer.
func (p fieldPath) child(step string) fieldPath { return append(p[:len(p):len(p)], step) }

// fieldError is a problem in one field of an object. Its path lets the message name that field's line.
type fieldError struct {
	path  fieldPath
	cause string
}

func (e *fieldError) Error() string { return e.cause }

func (p fieldPath) errorf(format string, args ...any) error {
	return &fieldError{path: p, cause: fmt.Sprintf(format, args...)}
}

// placeOf returns where a field is written. For a field that is missing, it is the place of the nearest field around it.
func (d document) placeOf(path fieldPath) Place {
	place, node := d.Place, d.node
	for _, step := range path {
		var line int
		if node, line = childNode(node, step); node == nil {
			break
		}
		place.Line = line
	}
	return place
}

// childNode returns a mapping's value or a list's item, and the line on which its entry starts. It returns nil if there is none.
func childNode(parent *yaml.Node, step string) (child *yaml.Node, line int) {
	switch {
	case parent == nil:
		return nil, 0
	case parent.Kind == yaml.AliasNode:
		return childNode(parent.Alias, step)
	case parent.Kind == yaml.SequenceNode:
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(parent.Content) {
			return parent.Content[i], parent.Content[i].Line
		}
		return nil, 0
	}
	var merged []*yaml.Node
	for i := 0; i+1 < len(parent.Content); i += 2 {
		switch key, value := parent.Content[i], parent.Content[i+1]; {
		case isMerge(key) && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case isMerge(key):
			merged = append(merged, value)
		case key.Value == step:
			return value, key.Line
		}
	}
	for _, source := range merged {
		if child, line = childNode(source, step); child != nil {
			return child, line
		}
	}
	return nil, 0
}

// isMerge looks at the text first, which is much quicker than resolving the tag.
func isMerge(key *yaml.Node) bool { return key.Value == "<<" && key.ShortTag() == "!!merge" }

// walk calls visit for every value inside a decoded one, in no fixed order. visit must copy a path that it keeps.
func walk(parent any, path fieldPath, visit func(path fieldPath, value any)) {
	descend := func(step string, value any) {
		path = append(path, step)
		visit(path, value)
		walk(value, path, visit)
		path = path[:len(path)-1]
	}
	switch typed := parent.(type) {
	case Fields:
		for key, value := range typed {
			descend(key, value)
		}
	case []any:
		for i, item := range typed {
			descend(strconv.Itoa(i), item)
		}
	}
}
