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

// member is a field of a struct, as a file sees it.
type member struct {
	reflect.StructField
	// key is its name in the file.
	key string
	// declaration is where its comment stands, as package.Type.Field.
	declaration string
	omitEmpty   bool
}

// membersOf returns a struct's members in order, with those of inline structs among them.
func membersOf(t reflect.Type) []member {
	var members []member
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case key == "" && f.Type.Kind() == reflect.Struct && (f.Anonymous || options == "inline"):
			for _, inner := range membersOf(f.Type) {
				inner.Index = slices.Concat(f.Index, inner.Index)
				members = append(members, inner)
			}
		case f.IsExported() && key != "-":
			members = append(members, member{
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

func memberOf(t reflect.Type, key string) (member, bool) {
	for _, m := range membersOf(t) {
		if m.key == key {
			return m, true
		}
	}
	return member{}, false
}

func keysOf(t reflect.Type) []string {
	var keys []string
	for _, m := range membersOf(t) {
		keys = append(keys, m.key)
	}
	return keys
}

func (m member) in(parent reflect.Value) reflect.Value { return parent.FieldByIndex(m.Index) }

func (m member) class(inherited configv1.Class) configv1.Class {
	return cmp.Or(configv1.Class(m.Tag.Get("class")), inherited)
}

// isHeader reports whether it is apiVersion or kind, which are not settings.
func (m member) isHeader() bool {
	return strings.HasPrefix(m.declaration, reflect.TypeFor[metav1.TypeMeta]().PkgPath()+".TypeMeta.")
}

// unset reports whether it is optional and left out.
func (m member) unset(value reflect.Value) bool {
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

// isOpaque reports whether a type's form in a file is encoding/json's business.
func isOpaque(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return t.Kind() == reflect.Interface || t == reflect.TypeFor[[]byte]() ||
		pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// isSection reports whether a type groups settings. Anything else is one
// setting, with one comment and one class, however much it holds.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !isOpaque(t) && !isSelector(t)
}

// newValue returns an addressable value of a type, at its defaults.
func newValue(t reflect.Type) reflect.Value {
	value := reflect.New(t).Elem()
	configv1.SetDefaults(value)
	return value
}

// setting is a member of a section that is not itself a section.
type setting struct {
	path  string
	class configv1.Class
	value reflect.Value
}

// settingsOf returns the settings of a section, at any depth, in order.
func settingsOf(section reflect.Value, path string, class configv1.Class) []setting {
	var settings []setting
	for _, m := range membersOf(section.Type()) {
		switch {
		case m.isHeader():
		case isSection(m.Type):
			settings = append(settings, settingsOf(m.in(section), join(path, m.key), m.class(class))...)
		default:
			settings = append(settings, setting{path: join(path, m.key), class: m.class(class), value: m.in(section)})
		}
	}
	return settings
}
