package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// CheckSettingsType returns an error if the loader cannot work with a type as a plugin's settings.
// The rest of this package assumes that a type has passed this check, and may panic on one that has not.
func CheckSettingsType(t reflect.Type) (err error) {
	if !isSection(t) {
		return fmt.Errorf("its settings have the type %s: the constructor must take a struct by value, which may be struct{}", t)
	}
	// Applying a default or a bound panics if the tag does not fit its field.
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("its settings have a bad tag: %v", value)
		}
	}()
	return checkStructType(t, nil)
}

// checkStructType checks a struct that is nested in the given ones.
func checkStructType(t reflect.Type, enclosing []reflect.Type) error {
	if slices.Contains(enclosing, t) {
		return fmt.Errorf("the type %s contains itself, which settings cannot", t)
	}
	for f := range t.Fields() {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		// The loader and encoding/json would disagree about where the fields of such a struct are.
		if key == "" && (f.Anonymous && f.Type.Kind() == reflect.Pointer || !f.Anonymous && options == "inline") {
			return fmt.Errorf("the field %s.%s cannot be inline: embed the struct by value, or give it a key in its json tag", t, f.Name)
		}
	}
	keys := map[string]bool{}
	for _, f := range structFieldsOf(t) {
		if keys[f.key] || strings.Contains(f.key, ".") {
			return fmt.Errorf("the field %s.%s has the key %q: a key must be unique and have no dot", t, f.Name, f.key)
		}
		keys[f.key] = true
		if err := checkFieldType(f.StructField, append(enclosing, t)); err != nil {
			return fmt.Errorf("the field %s.%s: %w", t, f.Name, err)
		}
	}
	newValue(t)
	return nil
}

func checkFieldType(f reflect.StructField, enclosing []reflect.Type) error {
	element, _ := elementOf(f.Type)
	kind := jsonType(element)
	hasBounds := kind == "integer" || kind == "number" || isDuration(element) || element == reflect.TypeFor[resource.Quantity]()
	for _, tag := range []string{"minimum", "maximum"} {
		if bound, tagged := f.Tag.Lookup(tag); tagged && !hasBounds {
			return fmt.Errorf("only a number, a duration or a quantity can have a %s", tag)
		} else if tagged {
			compareTo(reflect.Zero(element), bound)
		}
	}
	switch {
	case strings.ContainsAny(f.Tag.Get("description"), "\r\n"):
		return errors.New("its description must be one line")
	case f.Tag.Get("enum") != "" && kind != "string":
		return errors.New("only a string can have an enum")
	case element == reflect.TypeFor[time.Duration]():
		return errors.New("use metav1.Duration instead of time.Duration, so that users can write 90s")
	case isSection(element):
		return checkStructType(element, enclosing)
	case kind == "object" && !isSelector(element):
		return fmt.Errorf("the type %s cannot be written in YAML", f.Type)
	}
	return nil
}

// callValidator turns a panic in a plugin's Validate method into an error, so that an edit of the configuration cannot crash the manager.
func callValidator(validator configv1.Validator, path *field.Path) (errs field.ErrorList) {
	defer func() {
		if value := recover(); value != nil {
			errs = field.ErrorList{field.InternalError(path, fmt.Errorf("the Validate method of %T panicked: %v", validator, value))}
		}
	}()
	return validator.Validate(path)
}

// explainUnknownPlugin says what to do about a key under plugins that is not among the known ones.
func explainUnknownPlugin(name string, known []string) string {
	hint := "this binary has only " + strings.Join(known, ", ") + "."
	if closest, ok := closestChoice(name, known); ok {
		hint = fmt.Sprintf("did you mean %q?", closest)
	}
	return fmt.Sprintf("unknown plugin: %s If it is a plugin of your own, use the tenderctl and the manager's image that were built with it. "+
		"If you no longer use it, remove it with `tenderctl config set plugins.%s=null`", hint, name)
}
