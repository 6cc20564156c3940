package v1beta1

import (
	"fmt"
	"reflect"

	"sigs.k8s.io/yaml"
)

// Default returns the configuration with every field at its default. The
// plugins, which this package does not know, are added by the loader.
func Default() *ControllerManagerConfiguration {
	c := DefaultOf[ControllerManagerConfiguration]()
	c.APIVersion, c.Kind = GroupVersion.String(), Kind
	return c
}

// DefaultOf returns a T whose fields have the values of their default tags.
func DefaultOf[T any]() *T {
	value := new(T)
	SetDefaults(reflect.ValueOf(value).Elem())
	return value
}

// SetDefaults gives each field of a struct the value of its default tag. It
// panics on a tag that does not fit its field, which any test of the type finds.
func SetDefaults(value reflect.Value) {
	for field, target := range value.Fields() {
		if !field.IsExported() {
			continue
		}
		if text, ok := field.Tag.Lookup("default"); ok {
			if target.Kind() == reflect.String {
				target.SetString(text)
			} else if err := yaml.UnmarshalStrict([]byte(text), target.Addr().Interface()); err != nil {
				panic(fmt.Sprintf("default of %s.%s: %v", value.Type(), field.Name, err))
			}
		} else if target.Kind() == reflect.Struct {
			SetDefaults(target)
		}
	}
}
