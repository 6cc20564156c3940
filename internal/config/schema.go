package config

import (
	"encoding/json"
	"reflect"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// jsonSchema is the part of JSON Schema, draft 7, that the configuration needs.
type jsonSchema struct {
	Schema      string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     json.Number            `json:"minimum,omitempty"`
	Maximum     json.Number            `json:"maximum,omitempty"`
	Default     json.RawMessage        `json:"default,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	// AdditionalProperties is false for a struct, and the elements' schema for a map.
	AdditionalProperties any `json:"additionalProperties,omitempty"`
}

const durationPattern = `^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`

// Schema returns a JSON Schema of the newest version, for editors. It accepts only
// the standard spelling of each value, and has none of the rules that span several fields.
func (l Loader) Schema() ([]byte, error) {
	fields := map[string]Field{}
	for _, f := range l.Fields() {
		fields[f.Path] = f
	}
	root := schemaOf(l.newDocument().Value, "", "", fields)
	root.Schema, root.Title = "http://json-schema.org/draft-07/schema#", "Tender's "+configv1.Kind
	root.Required = []string{"apiVersion", "kind"}
	root.Properties["apiVersion"].Enum = []string{configv1.GroupVersion.String()}
	root.Properties["kind"].Enum = []string{configv1.Kind}
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

func schemaOf(value reflect.Value, tag reflect.StructTag, path string, fields map[string]Field) *jsonSchema {
	t := value.Type()
	s := &jsonSchema{Type: []string{jsonType(t)}}
	switch {
	case t.Kind() == reflect.Pointer:
		if s = schemaOf(newValue(t.Elem()), tag, path, fields); s.Type != nil {
			s.Type = append(s.Type, "null")
		}
	case isDuration(t):
		s.Type, s.Pattern = []string{"string"}, durationPattern
	case hasOwnJSONForm(t):
		s.Type = nil
	case t.Kind() == reflect.Struct:
		s.Properties, s.AdditionalProperties = map[string]*jsonSchema{}, false
		for _, m := range structFieldsOf(t) {
			property := schemaOf(m.valueIn(value), m.Tag, joinPath(path, m.key), fields)
			if f, ok := fields[joinPath(path, m.key)]; ok {
				property.Description = f.description()
				if !f.Section {
					property.Default = json.RawMessage(jsonOf(encode(m.valueIn(value))))
				}
			}
			s.Properties[m.key] = property
		}
	case t.Kind() == reflect.Slice:
		s.Items = schemaOf(newValue(t.Elem()), tag, path+"[]", fields)
	case t.Kind() == reflect.Map:
		s.AdditionalProperties = schemaOf(newValue(t.Elem()), tag, path+".*", fields)
	case t.Kind() == reflect.String:
		if s.Enum = enumOf(t, tag); tag.Get("enum") != "" && tag.Get("default") == "" {
			s.Enum = append(s.Enum, "")
		}
	default:
		s.Minimum, s.Maximum = json.Number(tag.Get("minimum")), json.Number(tag.Get("maximum"))
	}
	return s
}
