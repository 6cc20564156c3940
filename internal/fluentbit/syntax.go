package fluentbit

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// section is a plugin's properties, in order. To Fluent Bit every value is text.
type section []property

type property struct {
	key    string
	values []string
	list   bool
}

func one(key, value string) property { return property{key: key, values: []string{value}} }

// get finds a property as Fluent Bit does, in any letter case.
func (s section) get(key string) string {
	for _, p := range s {
		if strings.EqualFold(p.key, key) && len(p.values) > 0 {
			return p.values[0]
		}
	}
	return ""
}

func (s section) orElse(key, value string) section {
	if s.get(key) != "" {
		return s
	}
	return append(s, one(key, value))
}

// MarshalYAML keeps the properties in order.
func (s section) MarshalYAML() (any, error) {
	mapping := &yaml.Node{Kind: yaml.MappingNode}
	for _, p := range s {
		value := &yaml.Node{Kind: yaml.SequenceNode}
		for _, text := range p.values {
			value.Content = append(value.Content, scalar(text))
		}
		if !p.list {
			value = value.Content[0]
		}
		mapping.Content = append(mapping.Content, scalar(p.key), value)
	}
	return mapping, nil
}

func scalar(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if strings.Contains(text, "\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// Fluent Bit has no escape for ${NAME}, but it expands a value only once: what a variable yields stays text.
const (
	dollarVariable = "TENDER_DOLLAR"
	braceVariable  = "TENDER_BRACE"
)

func escapes() section { return section{one(dollarVariable, "$"), one(braceVariable, "}")} }

// literal keeps Fluent Bit from expanding text. A brace is hidden too, since
// Fluent Bit ends a variable at the first one, even before its start.
func literal(text string) string {
	if !strings.ContainsAny(text, "$}\x00") {
		return text
	}
	return strings.NewReplacer("$", "${"+dollarVariable+"}", "}", "${"+braceVariable+"}", "\x00", "\uFFFD").Replace(text)
}

// token makes text one word of a property that Fluent Bit splits at spaces.
func token(text string) string {
	if !strings.ContainsAny(text, " \"\t\r\n") {
		return literal(text)
	}
	if strings.HasSuffix(text, `\`) {
		text += " " // Nothing escapes a backslash, and this one would escape the closing quote.
	}
	return `"` + literal(strings.ReplaceAll(text, `"`, `\"`)) + `"`
}
