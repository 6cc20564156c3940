package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// Set applies assignments such as logging.verbosity=4 to a text, and leaves its
// other lines as they are. A value is YAML, except that a string needs no
// quotes and a list may be written a,b. The value null puts a field back
// to its default, and removes an entry of a map or a list, or an unknown key. An
// older version is migrated first. The text may be invalid, but the result may not.
func (l Loader) Set(text []byte, assignments ...string) ([]byte, error) {
	src, err := parseSource(text)
	if err != nil {
		return nil, err
	}
	text = []byte(src.text)
	if v, err := identify(src); err == nil && v.empty != nil {
		if text, _, err = l.Merge(text, nil); err != nil {
			return nil, err
		}
	}
	for _, assignment := range assignments {
		if text, err = l.assign(text, assignment); err != nil {
			return nil, fmt.Errorf("%s: %w", quote(assignment), err)
		}
	}
	if _, err := l.Load(text); err != nil {
		return nil, err
	}
	return text, nil
}

func (l Loader) assign(text []byte, assignment string) ([]byte, error) {
	path, value, ok := strings.Cut(assignment, "=")
	if !ok || path == "" {
		return nil, errors.New("write PATH=VALUE, such as logging.verbosity=4")
	}
	src, err := parseSource(text)
	if err != nil {
		return nil, err
	}
	path = canonicalPath(strings.TrimSpace(path))
	steps, err := parsePath(path, l.newDocument().Value)
	if stray := stepsToUnknownKey(src.root, path); err != nil && value == "null" && stray != nil {
		steps = stray
	} else if err != nil {
		return nil, err
	}
	node, err := parseValue(value, steps[len(steps)-1].defaultValue.Type())
	if err != nil {
		return nil, err
	}
	edited, err := replace(src.root, steps, node)
	if err != nil {
		return nil, err
	}
	return []byte(splice(src, edited, steps)), nil
}

// pathStep is one part of a path.
type pathStep struct {
	key string
	// parentKind is the kind of what holds it: a struct, a map or a slice.
	parentKind reflect.Kind
	// defaultValue is its value where the text does not give one.
	defaultValue reflect.Value
}

// parsePath follows a path through the types, since only they tell whether a dot is part of a map's key.
func parsePath(path string, root reflect.Value) ([]pathStep, error) {
	var steps []pathStep
	for at, walked := root, ""; path != ""; {
		for at.Kind() == reflect.Pointer {
			at = newValue(at.Type().Elem())
		}
		t := at.Type()
		key, rest, _ := strings.Cut(path, ".")
		switch {
		case hasOwnJSONForm(t) || !slices.Contains([]reflect.Kind{reflect.Struct, reflect.Map, reflect.Slice}, t.Kind()):
			return nil, fmt.Errorf("%s is a single value, with no field %s", walked, quote(key))
		case t.Kind() == reflect.Struct:
			m, ok := structFieldByKey(t, key)
			if !ok && walked == "plugins" {
				return nil, errors.New(explainUnknownPlugin(key, keysOf(t)))
			}
			if !ok {
				return nil, fmt.Errorf("unknown field %s: %s", quote(joinPath(walked, key)), suggestField(key, t, root.Type()))
			}
			at = m.valueIn(at)
		default:
			if element, _ := elementOf(t); t.Kind() == reflect.Map && !isSection(element) {
				key, rest = path, ""
			}
			at = newValue(t.Elem())
		}
		steps, walked, path = append(steps, pathStep{key: key, parentKind: t.Kind(), defaultValue: at}), joinPath(walked, key), rest
	}
	if len(steps) == 0 {
		return nil, errors.New("the path is empty")
	}
	return steps, nil
}

// stepsToUnknownKey returns the steps to a key that the text has, whatever the types say, so that a mistyped key can be removed.
func stepsToUnknownKey(node *yaml.Node, path string) []pathStep {
	var steps []pathStep
	for key := range strings.SplitSeq(path, ".") {
		if node = valueAt(node, key); node == nil {
			return nil
		}
		steps = append(steps, pathStep{key: key, parentKind: reflect.Map, defaultValue: reflect.ValueOf("")})
	}
	return steps
}

func parseValue(text string, t reflect.Type) (*yaml.Node, error) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case text == "null":
		return scalarNode("!!null", text), nil
	case t.Kind() == reflect.String && !strings.HasPrefix(text, `"`):
		return stringNode(text), nil
	case t.Kind() == reflect.Slice && !strings.HasPrefix(strings.TrimSpace(text), "["):
		text = "[" + text + "]"
	}
	documents, err := yamltext.Documents(text, MaxSize)
	if err != nil {
		return nil, fmt.Errorf("reading the value: %w", err)
	}
	if len(documents) != 1 {
		return nil, errors.New("give one value, or null for the default")
	}
	return documents[0].Root, nil
}

// replace returns a copy of node that has value at the end of the steps. It changes nothing that an alias may share.
func replace(node *yaml.Node, steps []pathStep, value *yaml.Node) (*yaml.Node, error) {
	s := steps[0]
	edited, position, width := &yaml.Node{Kind: yaml.MappingNode}, -1, 2
	if s.parentKind == reflect.Slice {
		edited, width = &yaml.Node{Kind: yaml.SequenceNode, Style: node.Style}, 1
		if node.Kind == yaml.SequenceNode {
			edited.Content = slices.Clone(node.Content)
		}
		index, err := strconv.Atoi(s.key)
		if err != nil || index < 0 || index > len(edited.Content) {
			return nil, fmt.Errorf("the list has no item %s: the first is [0], and [%d] adds one", quote(s.key), len(edited.Content))
		}
		if index < len(edited.Content) {
			position = index
		}
	} else {
		for _, e := range entriesOf(node) {
			if edited.Content = append(edited.Content, e.key, e.value); e.key.Value == s.key {
				position = len(edited.Content) - 1
			}
		}
	}
	if position < 0 {
		if s.parentKind != reflect.Slice {
			edited.Content = append(edited.Content, stringNode(s.key))
		}
		edited.Content = append(edited.Content, scalarNode("!!null", "null"))
		position = len(edited.Content) - 1
	}

	var err error
	switch current := resolve(edited.Content[position]); {
	case len(steps) > 1:
		if isNull(current) && !isSection(s.defaultValue.Type()) {
			current = encode(s.defaultValue) // A list or a map in the text replaces its whole default.
		}
		edited.Content[position], err = replace(current, steps[1:], value)
	case !isNull(value):
		edited.Content[position] = value
	case s.parentKind == reflect.Struct:
		edited.Content[position] = encode(s.defaultValue)
	default:
		edited.Content = slices.Delete(edited.Content, position+1-width, position+1)
	}
	return edited, err
}
