package config

import (
	"reflect"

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
}

// Fields returns every field in the order of the file, the plugins' too.
func (l Loader) Fields() []Field {
	fields := fieldsIn(l.newDocument().Value, "", "", false)
	for i := range fields {
		fields[i].Comment = l.commentOf(fields[i].structField)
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

// fieldsIn lists the fields of a struct. If fixed is set, as it is inside one
// setting or a plugin, they all get the given class and their own class tags are ignored.
func fieldsIn(parent reflect.Value, path string, class configv1.Class, fixed bool) []Field {
	var fields []Field
	for _, m := range structFieldsOf(parent.Type()) {
		if m.isHeader() {
			continue
		}
		f := Field{
			Path: joinPath(path, m.key), Type: typeName(m.Type), Section: isSection(m.Type), Class: class, structField: m,
			Minimum: m.Tag.Get("minimum"), Maximum: m.Tag.Get("maximum"), Enum: enumOf(m.Type, m.Tag),
		}
		if !fixed {
			f.Class = m.class(class)
		}
		if f.Section {
			fields = append(append(fields, f), fieldsIn(m.valueIn(parent), f.Path, f.Class, fixed || f.Path == "plugins")...)
			continue
		}
		f.Default = oneLine(encode(m.valueIn(parent)))
		fields = append(fields, f)
		if element, suffix := elementOf(m.Type); isSection(element) {
			fields = append(fields, fieldsIn(newValue(element), f.Path+suffix, f.Class, true)...)
		}
	}
	return fields
}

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
