package config

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// structField is a field of a Go struct, with the key that it has in the file.
type structField struct {
	reflect.StructField
	// key is its name in the file.
	key string
	// declaration identifies the Go field, as package.Type.Field. Its comment is looked up by that.
	declaration string
	omitEmpty   bool
}

// structFieldsOf returns a struct's fields in order, including those of inline structs.
func structFieldsOf(t reflect.Type) []structField {
	var members []structField
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case key == "" && f.Type.Kind() == reflect.Struct && (f.Anonymous || options == "inline"):
			for _, inner := range structFieldsOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				members = append(members, inner)
			}
		case f.IsExported() && key != "-":
			members = append(members, structField{
				StructField: f, key: cmp.Or(key, f.Name), omitEmpty: strings.Contains(options, "omit"),
				declaration: cmp.Or(f.Tag.Get("declaration"), declarationOf(t, f)),
			})
		}
	}
	return members
}

func declarationOf(t reflect.Type, f reflect.StructField) string {
	return t.PkgPath() + "." + t.Name() + "." + f.Name
}

func structFieldByKey(t reflect.Type, key string) (structField, bool) {
	for _, m := range structFieldsOf(t) {
		if m.key == key {
			return m, true
		}
	}
	return structField{}, false
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, m := range structFieldsOf(t) {
		keys = append(keys, m.key)
	}
	return keys
}

func (m structField) valueIn(parent reflect.Value) reflect.Value { return parent.FieldByIndex(m.Index) }

// isHeader reports whether it is apiVersion or kind, which are not settings.
func (m structField) isHeader() bool {
	return strings.HasPrefix(m.declaration, reflect.TypeFor[metav1.TypeMeta]().PkgPath()+".TypeMeta.")
}

// unset reports whether it is optional and left out.
func (m structField) unset(value reflect.Value) bool {
	_, hasDefault := m.Tag.Lookup("default")
	empty := value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
	return m.omitEmpty && !hasDefault && empty
}

// enumOf returns the values that a string of this type and tag may have, or nil for any.
func enumOf(t reflect.Type, tag reflect.StructTag) []string {
	if t == reflect.TypeFor[metav1.LabelSelectorOperator]() {
		return []string{"In", "NotIn", "Exists", "DoesNotExist"}
	}
	if values, ok := tag.Lookup("enum"); ok {
		return strings.Split(values, ",")
	}
	return nil
}

func isDuration(t reflect.Type) bool { return t == reflect.TypeFor[metav1.Duration]() }
func isSelector(t reflect.Type) bool { return t == reflect.TypeFor[metav1.LabelSelector]() }

// hasOwnJSONForm reports whether a type is read and written by encoding/json as a whole, and not field by field.
func hasOwnJSONForm(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return t.Kind() == reflect.Interface || t == reflect.TypeFor[[]byte]() ||
		pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// isSection reports whether a type groups settings. Anything else is one
// setting, with one comment and one class, however much it holds.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !hasOwnJSONForm(t) && !isSelector(t)
}

// newValue returns an addressable value of a type, at its defaults.
func newValue(t reflect.Type) reflect.Value {
	value := reflect.New(t).Elem()
	configv1.SetDefaults(value)
	return value
}
