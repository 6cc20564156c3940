package fluentbit

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// section holds the properties of one Fluent Bit plugin, in order. Fluent Bit reads every value as a string.
type section []property

type property struct {
	key   string
	value *yaml.Node
}

func scalar(key, value string) property { return property{key, textNode(value)} }

func list(key string, values []string) property {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, value := range values {
		node.Content = append(node.Content, textNode(value))
	}
	return property{key, node}
}

// logProcessor returns the property that makes an output run a filter on its own copy of the records.
func logProcessor(filter section) property {
	filters := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{filter.node()}}
	return property{"processors", section{{"logs", filters}}.node()}
}

var (
	camelCase = regexp.MustCompile(`^[a-z][^_]*$`)
	capital   = regexp.MustCompile(`[A-Z]`)
)

// canonicalKey returns the form in which Fluent Bit compares keys. Retry_Limit and retryLimit both mean retry_limit.
func canonicalKey(key string) string {
	if camelCase.MatchString(key) {
		key = capital.ReplaceAllString(key, "_$0")
	}
	return strings.ToLower(key)
}

func (s section) index(key string) int {
	return slices.IndexFunc(s, func(p property) bool { return canonicalKey(p.key) == key })
}

func (s section) isOn(key string) bool {
	i := s.index(key)
	return i >= 0 && slices.Contains([]string{"on", "true", "yes"}, strings.ToLower(strings.TrimSpace(s[i].value.Value)))
}

// withDefault adds a property, unless the section already sets it.
func (s section) withDefault(key, value string) section {
	if s.index(key) >= 0 {
		return s
	}
	return append(s, scalar(key, value))
}

// MarshalYAML keeps the properties in order.
func (s section) MarshalYAML() (any, error) { return s.node(), nil }

func (s section) node() *yaml.Node {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, p := range s {
		mapping.Content = append(mapping.Content, textNode(p.key), p.value)
	}
	return mapping
}

func textNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.Contains(text, "\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}
