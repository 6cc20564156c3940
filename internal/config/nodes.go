package config

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// entry is a key of a mapping and its value, with aliases resolved.
type entry struct{ key, value *yaml.Node }

func resolve(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entriesOf returns a mapping's own entries, repeated ones included, and then
// those that << brings in. Any other node has none.
func entriesOf(node *yaml.Node) []entry {
	if node = resolve(node); node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	var entries []entry
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := resolve(pair[0]), resolve(pair[1])
		sources := []*yaml.Node{value}
		if value.Kind == yaml.SequenceNode {
			sources = value.Content
		}
		if key.ShortTag() == "!!merge" && !slices.ContainsFunc(sources, func(n *yaml.Node) bool { return resolve(n).Kind != yaml.MappingNode }) {
			merged = append(merged, sources...)
		} else {
			entries = append(entries, entry{key, value})
		}
	}
	if len(merged) == 0 {
		return entries
	}
	seen := map[string]bool{}
	for _, e := range entries {
		seen[e.key.Value] = true
	}
	for _, source := range merged {
		for _, e := range entriesOf(source) {
			if !seen[e.key.Value] {
				seen[e.key.Value], entries = true, append(entries, e)
			}
		}
	}
	return entries
}

// valueAt returns the value of a key, or nil.
func valueAt(node *yaml.Node, key string) *yaml.Node {
	for _, e := range entriesOf(node) {
		if e.key.Value == key {
			return e.value
		}
	}
	return nil
}

func scalarAt(node *yaml.Node, key string) string {
	if value := valueAt(node, key); value != nil {
		return value.Value
	}
	return ""
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

// describe names a node for a message.
func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	default:
		return quote(node.Value)
	}
}

func scalarNode(tag, value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: tag, Value: value}
}

var plainWord = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)

// stringNode quotes any string that a YAML 1.1 or 1.2 parser could read as another type.
func stringNode(value string) *yaml.Node {
	node := scalarNode("!!str", value)
	if _, isBool := parseBool(value); isBool || !plainWord.MatchString(value) || slices.Contains([]string{"null", "y", "n"}, strings.ToLower(value)) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// jsonOf returns a node as compact JSON, with its keys in the order that they have.
func jsonOf(node *yaml.Node) string {
	var parts []string
	switch node = resolve(node); node.Kind {
	case yaml.MappingNode:
		for _, e := range entriesOf(node) {
			parts = append(parts, jsonString(e.key.Value)+":"+jsonOf(e.value))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, jsonOf(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	switch tag := node.ShortTag(); {
	case tag == "!!null":
		return "null"
	case tag == "!!bool":
		value, _ := parseBool(node.Value)
		return strconv.FormatBool(value)
	case (tag == "!!int" || tag == "!!float") && json.Valid([]byte(node.Value)):
		return node.Value
	default:
		return jsonString(node.Value)
	}
}

func jsonString(text string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return strings.TrimSuffix(out.String(), "\n")
}

// nodeOfJSON is the inverse of jsonOf, with keys sorted. What is not JSON comes back as a string.
func nodeOfJSON(data []byte) *yaml.Node {
	var (
		object map[string]json.RawMessage
		items  []json.RawMessage
		text   string
	)
	switch trimmed := strings.TrimSpace(string(data)); {
	case trimmed == "" || trimmed == "null":
		return scalarNode("!!null", "null")
	case json.Unmarshal(data, &object) == nil:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(object)) {
			node.Content = append(node.Content, stringNode(key), nodeOfJSON(object[key]))
		}
		return node
	case json.Unmarshal(data, &items) == nil:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range items {
			node.Content = append(node.Content, nodeOfJSON(item))
		}
		return node
	case json.Unmarshal(data, &text) == nil:
		return stringNode(text)
	case json.Valid(data):
		return scalarNode("", trimmed)
	default:
		return stringNode(trimmed)
	}
}
