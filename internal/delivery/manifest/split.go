package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenderfleet/tender/internal/yamltext"
)

// document is one decoded object.
type document struct {
	Place
	content Fields
	// node is the YAML that content was decoded from, for the lines of its fields. It is nil in spec.objects.
	node *yaml.Node
}

// locate turns a problem in the object into an *Error, at the line of the field if the problem names one.
func (d document) locate(err error) *Error {
	if fault, ok := errors.AsType[*fieldError](err); ok {
		return &Error{Place: d.placeOf(fault.path), Cause: fault.cause}
	}
	return &Error{Place: d.Place, Cause: err.Error()}
}

// split decodes YAML or JSON a document at a time, and calls visit for each of its objects, with lists flattened.
// field names the text, and maxExpanded bounds it with its aliases written out.
func split(field, text string, maxExpanded int, visit func(document) error) error {
	for doc, err := range yamltext.Stream(yamltext.FromJSON(text), maxExpanded) {
		if fault, failed := errors.AsType[*yamltext.Error](err); failed {
			return &Error{Place: Place{field, fault.Document, fault.Line}, Cause: fault.Cause}
		}
		place := Place{field, doc.Number, doc.Root.Line}
		content, fault := convertDocument(doc.Root)
		if fault != nil {
			place.Line = fault.Line
			return &Error{Place: place, Cause: fault.Cause}
		}
		if err := flatten(content, place, doc.Root, visit); err != nil {
			return err
		}
	}
	return nil
}

const notAnObject = "this is not a Kubernetes object: each needs apiVersion, kind and metadata.name, with --- between them"

// flatten visits an object, or the items of a list. node, if known, gives each item its own line.
func flatten(value any, place Place, node *yaml.Node, visit func(document) error) error {
	content, ok := value.(Fields)
	if !ok {
		return &Error{Place: place, Cause: notAnObject}
	}
	if !isList(content) {
		return visit(document{place, content, node})
	}
	items, hasItems := content["items"].([]any)
	if !hasItems && content["items"] != nil {
		return &Error{Place: place, Cause: "the List's items are not a list: start each with a dash"}
	}
	itemsNode, _ := childNode(node, "items")
	for i, item := range items {
		itemNode, line := childNode(itemsNode, strconv.Itoa(i))
		if itemNode != nil {
			place.Line = line
		}
		// The API server leaves the type out of the items of a list such as a ConfigMapList, and kubectl takes it from the list.
		if fields, ok := item.(Fields); ok && fields["kind"] == nil && fields["apiVersion"] == nil && content["kind"] != "List" {
			fields["apiVersion"], fields["kind"] = content["apiVersion"], strings.TrimSuffix(content["kind"].(string), "List")
		}
		if err := flatten(item, place, itemNode, visit); err != nil {
			return err
		}
	}
	return nil
}

// isList reports whether a document is a list of objects, and not an object.
func isList(content Fields) bool {
	kind, _ := content["kind"].(string)
	apiVersion, _ := content["apiVersion"].(string)
	items, hasItems := content["items"].([]any)
	if kind == "List" || !hasItems || !strings.HasSuffix(kind, "List") {
		return kind == "List"
	}
	// A custom resource such as an AllowList must not vanish as an empty list. It has a name, which a list does not need.
	_, builtIn := scopes{}.isNamespaced(schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind())
	return len(items) > 0 || builtIn || MetadataOf(content)["name"] == nil
}

// convertDocument converts the root of a document. It refuses two objects with no --- between them, even if they agree on every key.
func convertDocument(root *yaml.Node) (any, *yamltext.Error) {
	count := map[string]int{}
	var firstRepeated *yaml.Node
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		key := root.Content[i]
		if count[key.Value]++; count[key.Value] > 1 && firstRepeated == nil {
			firstRepeated = key
		}
	}
	if count["kind"] > 1 && count["metadata"] > 1 {
		return nil,
			&yamltext.Error{Line: firstRepeated.Line, Cause: fmt.Sprintf("the key %q is defined twice: put --- between two objects", firstRepeated.Value)}
	}
	return convert(root)
}

// CheckYAML returns what keeps a node from being read as JSON, or nil.
func CheckYAML(node *yaml.Node) *yamltext.Error {
	_, fault := convert(node)
	return fault
}

// convert turns a node into what JSON would decode to.
func convert(node *yaml.Node) (any, *yamltext.Error) {
	switch node.Kind {
	case yaml.AliasNode:
		return convert(node.Alias)
	case yaml.MappingNode:
		return convertMapping(node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, child := range node.Content {
			var fault *yamltext.Error
			if items[i], fault = convert(child); fault != nil {
				return nil, fault
			}
		}
		return items, nil
	}
	return convertScalar(node)
}

func convertMapping(node *yaml.Node) (any, *yamltext.Error) {
	content := make(Fields, len(node.Content)/2)
	var merged []any
	for i := 0; i+1 < len(node.Content); i += 2 {
		key := node.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		value, fault := convert(node.Content[i+1])
		earlier, repeated := content[key.Value]
		switch {
		case fault != nil:
			return nil, fault
		case key.Kind != yaml.ScalarNode:
			return nil, &yamltext.Error{Line: key.Line, Cause: "a mapping or list is used as a key: put a value that starts with {{ in quotes"}
		case repeated && !reflect.DeepEqual(earlier, value): // Charts often render a label twice, with the same value.
			return nil, &yamltext.Error{Line: key.Line, Cause: fmt.Sprintf("the key %q is defined twice, with different values: remove one of them", key.Value)}
		case key.ShortTag() != "!!merge":
			content[key.Value] = value
		default:
			sources, several := value.([]any)
			if !several {
				sources = []any{value}
			}
			merged = append(merged, sources...)
		}
	}
	for _, source := range merged {
		entries, ok := source.(Fields)
		if !ok {
			return nil, &yamltext.Error{Line: node.Line, Cause: "<< needs a mapping, or a list of them, to merge"}
		}
		for key, value := range entries {
			if _, own := content[key]; !own {
				content[key] = value
			}
		}
	}
	return content, nil
}

// convertScalar reads a value as kubectl does, since published manifests are written for kubectl.
func convertScalar(node *yaml.Node) (any, *yamltext.Error) {
	if node.Style == 0 {
		switch node.Value {
		case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
			return true, nil
		case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
			return false, nil
		}
	}
	if tag := node.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return node.Value, nil
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, &yamltext.Error{Line: node.Line, Cause: "the value does not fit its tag: remove the tag, or put a value that starts with ! in quotes"}
	}
	switch typed := value.(type) {
	case nil, bool, string:
		return value, nil
	case float64:
		if math.IsInf(typed, 0) || math.IsNaN(typed) {
			return nil, &yamltext.Error{Line: node.Line, Cause: node.Value + " is not a number that Kubernetes can hold: put it in quotes"}
		}
		if json.Valid([]byte(node.Value)) {
			return json.Number(node.Value), nil
		}
		return json.Number(strconv.FormatFloat(typed, 'f', -1, 64)), nil
	}
	return json.Number(fmt.Sprint(value)), nil
}
