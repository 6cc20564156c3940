package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// encode returns a value as nodes. Values that mean the same, such as a nil
// list and an empty one, give the same nodes.
func encode(value reflect.Value) *yaml.Node { return encodeIn(value, true) }

// encodeIn writes out every setting of a section. Inside a single setting, such as a selector, it omits optional fields that are unset.
func encodeIn(value reflect.Value, inSection bool) *yaml.Node {
	switch t := value.Type(); {
	case t.Kind() == reflect.Pointer && value.IsNil():
		return scalarNode("!!null", "null")
	case t.Kind() == reflect.Pointer:
		return encodeIn(value.Elem(), false)
	case isDuration(t):
		return scalarNode("!!str", FormatDuration(time.Duration(value.Field(0).Int())))
	case hasOwnJSONForm(t):
		data, err := json.Marshal(addressable(value).Addr().Interface())
		if err != nil {
			return stringNode(err.Error()) // The error appears in the text, which then fails to load.
		}
		return nodeOfJSON(data)
	case t.Kind() == reflect.Struct:
		node, inSection := &yaml.Node{Kind: yaml.MappingNode}, inSection && isSection(t)
		for _, m := range structFieldsOf(t) {
			if inSection || !m.unset(m.valueIn(value)) {
				node.Content = append(node.Content, stringNode(m.key), encodeIn(m.valueIn(value), inSection))
			}
		}
		return node
	case t.Kind() == reflect.Map:
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range sortedKeys(value) {
			node.Content = append(node.Content, stringNode(fmt.Sprint(key)), encodeIn(value.MapIndex(key), false))
		}
		return node
	case t.Kind() == reflect.Slice:
		node := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
		for i := range value.Len() {
			node.Content = append(node.Content, encodeIn(value.Index(i), false))
		}
		return node
	case t.Kind() == reflect.String:
		return stringNode(value.String())
	case t.Kind() == reflect.Bool:
		return scalarNode("!!bool", strconv.FormatBool(value.Bool()))
	case value.CanFloat():
		return scalarNode("!!float", strconv.FormatFloat(value.Float(), 'f', -1, t.Bits()))
	case value.CanUint():
		return scalarNode("!!int", strconv.FormatUint(value.Uint(), 10))
	default:
		return scalarNode("!!int", strconv.FormatInt(value.Int(), 10))
	}
}

// FormatDuration writes 10h where Go writes 10h0m0s.
func FormatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// oneLine returns a node on one line, for a message.
func oneLine(node *yaml.Node) string {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		return node.Value
	}
	return jsonOf(node)
}

func sortedKeys(value reflect.Value) []reflect.Value {
	return slices.SortedFunc(slices.Values(value.MapKeys()), func(a, b reflect.Value) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
}

func addressable(value reflect.Value) reflect.Value {
	duplicate := reflect.New(value.Type()).Elem()
	duplicate.Set(value)
	return duplicate
}
