package config

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// Field describes a key of the file, for the reference page.
type Field struct {
	// Path has [] for the items of a list, and * for the keys of a map.
	Path string
	// Type is a word for readers, such as "duration" or "list of string".
	Type string
	// Section says that it only groups other fields.
	Section bool
	Comment string
	Class   configv1.Class
	// Default is one line of YAML. Minimum and Maximum are empty where there is no bound.
	Default, Minimum, Maximum string
	Enum                      []string

	structField structField
	value       reflect.Value
}

// Fields returns every field in the order of the file, the plugins' too.
func (l Loader) Fields() []Field {
	fields := withElements(fieldsIn(l.newDocument().Value, "", ""))
	for i := range fields {
		f, m := &fields[i], fields[i].structField
		f.Type, f.Comment = typeName(m.Type), l.commentOf(m)
		f.Minimum, f.Maximum, f.Enum = m.Tag.Get("minimum"), m.Tag.Get("maximum"), enumOf(m.Type, m.Tag)
		if !f.Section {
			f.Default = f.text()
		}
	}
	return fields
}

func (l Loader) commentOf(m structField) string {
	// A plugin in another module has no generated comments, so plugins describe their settings in a tag.
	if description, tagged := m.Tag.Lookup("description"); tagged {
		return description
	}
	if l.Comment != nil {
		return l.Comment(m.declaration)
	}
	return generatedComment(m.declaration)
}

// fieldsIn returns the sections and settings in a section, at any depth, in order. They have only their paths, classes and values.
func fieldsIn(section reflect.Value, path string, class configv1.Class) []Field {
	var fields []Field
	for _, m := range structFieldsOf(section.Type()) {
		if m.isHeader() {
			continue
		}
		f := Field{Path: joinPath(path, m.key), Section: isSection(m.Type), Class: class, structField: m, value: m.valueIn(section)}
		if !strings.HasPrefix(f.Path, "plugins.") { // A plugin cannot choose its class.
			f.Class = cmp.Or(configv1.Class(m.Tag.Get("class")), class)
		}
		fields = append(fields, f)
		if f.Section {
			fields = append(fields, fieldsIn(f.value, f.Path, f.Class)...)
		}
	}
	return fields
}

// settingsOf returns the fields that are not sections.
func settingsOf(section reflect.Value, path string, class configv1.Class) []Field {
	return slices.DeleteFunc(fieldsIn(section, path, class), func(f Field) bool { return f.Section })
}

// withElements adds, after each list, map or pointer that holds structs, the fields of those.
func withElements(fields []Field) []Field {
	var all []Field
	for _, f := range fields {
		all = append(all, f)
		if element, suffix := elementOf(f.value.Type()); !f.Section && isSection(element) {
			all = append(all, withElements(fieldsIn(newValue(element), f.Path+suffix, f.Class))...)
		}
	}
	return all
}

// text returns the field's value on one line.
func (f Field) text() string { return oneLine(encode(f.value)) }

// elementOf returns what pointers, lists and maps finally hold, and the path to it.
func elementOf(t reflect.Type) (element reflect.Type, path string) {
	for ; !hasOwnJSONForm(t); t = t.Elem() {
		switch t.Kind() {
		case reflect.Pointer:
		case reflect.Slice:
			path += "[]"
		case reflect.Map:
			path += ".*"
		default:
			return t, path
		}
	}
	return t, path
}

func typeName(t reflect.Type) string {
	switch {
	case isDuration(t):
		return "duration"
	case isSelector(t):
		return "label selector"
	case t == reflect.TypeFor[resource.Quantity]():
		return "quantity"
	case t == reflect.TypeFor[intstr.IntOrString]():
		return "integer or percentage"
	case t.Kind() == reflect.Pointer:
		return typeName(t.Elem())
	case hasOwnJSONForm(t):
		return "any"
	case t.Kind() == reflect.Slice:
		return "list of " + typeName(t.Elem())
	case t.Kind() == reflect.Map:
		return "map of " + typeName(t.Elem())
	default:
		return jsonType(t)
	}
}

// jsonType is JSON Schema's name for a type, or empty for a type that has its own JSON form.
func jsonType(t reflect.Type) string {
	switch zero := reflect.Zero(t); {
	case hasOwnJSONForm(t):
		return ""
	case t.Kind() == reflect.Bool:
		return "boolean"
	case t.Kind() == reflect.String:
		return "string"
	case t.Kind() == reflect.Slice:
		return "array"
	case zero.CanInt(), zero.CanUint():
		return "integer"
	case zero.CanFloat():
		return "number"
	default:
		return "object"
	}
}
