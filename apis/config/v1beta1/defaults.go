package v1beta1

import (
	"encoding/json"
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
	if value.Kind() != reflect.Struct {
		return
	}
	for field, target := range value.Fields() {
		if !field.IsExported() && !field.Anonymous {
			continue
		}
		SetDefaults(target)
		text, ok := field.Tag.Lookup("default")
		if !ok {
			continue
		}
		if target.Kind() == reflect.String {
			target.SetString(text)
		} else if err := overlay([]byte(text), target); err != nil {
			panic(fmt.Sprintf("default of %s.%s: %v", value.Type(), field.Name, err))
		}
	}
}

// overlay decodes text onto target, so that any struct which it creates
// gets the defaults of its own fields, as it would in a file.
func overlay(text []byte, target reflect.Value) error {
	switch {
	case target.Kind() <= reflect.Float64:
		return json.Unmarshal(text, target.Addr().Interface()) // For a boolean or a number, JSON gives the same result much faster.
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		SetDefaults(target.Elem())
	case target.Kind() == reflect.Slice && target.Type().Elem().Kind() == reflect.Struct:
		var items []json.RawMessage
		if err := yaml.Unmarshal(text, &items); err != nil {
			return err
		}
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			SetDefaults(target.Index(i))
			if err := overlay(item, target.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
	return yaml.UnmarshalStrict(text, target.Addr().Interface())
}
