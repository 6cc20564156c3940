package compat_test

import (
	"encoding/json"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// schemaDiff finds where a schema rejects, drops or reinterprets a value that an earlier schema accepted.
// It serves both the CRDs and the configuration's JSON Schema.
type schemaDiff struct {
	// defaultsMayChange is true for the configuration, where `tenderctl upgrade plan` announces a new default.
	defaultsMayChange bool
	findings          []string
}

func (d *schemaDiff) report(path, format string, args ...any) {
	d.findings = append(d.findings, path+": "+fmt.Sprintf(format, args...))
}

func (d *schemaDiff) compare(path string, before, after *spec.Schema) {
	d.compareValues(path, before, after)
	d.compareLimits(path, before, after)
	d.compareExtensions(path, before, after)
	d.compareChildren(path, before, after)
}

func (d *schemaDiff) compareValues(path string, before, after *spec.Schema) {
	dropped := func(name string) bool { return !after.Type.Contains(name) }
	if len(after.Type) > 0 && (len(before.Type) == 0 || slices.ContainsFunc(before.Type, dropped)) {
		d.report(path, "the type changed from %v to %v", before.Type, after.Type)
	}
	if before.Nullable && !after.Nullable {
		d.report(path, "null is no longer allowed")
	}
	if after.Format != "" && after.Format != before.Format {
		d.report(path, "the format changed from %q to %q", before.Format, after.Format)
	}
	if after.Pattern != "" && after.Pattern != before.Pattern {
		d.report(path, "the pattern changed from %q to %q", before.Pattern, after.Pattern)
	}
	if !d.defaultsMayChange && toJSON(before.Default) != toJSON(after.Default) {
		d.report(path, "the default changed from %s to %s", toJSON(before.Default), toJSON(after.Default))
	}
	if len(after.Enum) > 0 && len(before.Enum) == 0 {
		d.report(path, "only %s are allowed now", toJSON(after.Enum))
	}
	for _, value := range before.Enum {
		if len(after.Enum) > 0 && !slices.Contains(after.Enum, value) {
			d.report(path, "the value %s is no longer allowed", toJSON(value))
		}
	}
	combinators := func(s *spec.Schema) string {
		return toJSON(spec.Schema{SchemaProps: spec.SchemaProps{AllOf: s.AllOf, AnyOf: s.AnyOf, OneOf: s.OneOf, Not: s.Not, MultipleOf: s.MultipleOf}})
	}
	if current := combinators(after); current != "{}" && current != combinators(before) {
		d.report(path, "the constraint %s is new", current)
	}
}

func (d *schemaDiff) compareLimits(path string, before, after *spec.Schema) {
	for keyword, tightened := range map[string]bool{
		"minimum":       raised(before.Minimum, after.Minimum) || (after.ExclusiveMinimum && !before.ExclusiveMinimum),
		"maximum":       lowered(before.Maximum, after.Maximum) || (after.ExclusiveMaximum && !before.ExclusiveMaximum),
		"minLength":     raised(before.MinLength, after.MinLength),
		"maxLength":     lowered(before.MaxLength, after.MaxLength),
		"minItems":      raised(before.MinItems, after.MinItems),
		"maxItems":      lowered(before.MaxItems, after.MaxItems),
		"minProperties": raised(before.MinProperties, after.MinProperties),
		"maxProperties": lowered(before.MaxProperties, after.MaxProperties),
		"uniqueItems":   after.UniqueItems && !before.UniqueItems,
	} {
		if tightened {
			d.report(path, "%s is stricter than before", keyword)
		}
	}
}

func raised[N int64 | float64](before, after *N) bool {
	return after != nil && (before == nil || *after > *before)
}

func lowered[N int64 | float64](before, after *N) bool {
	return after != nil && (before == nil || *after < *before)
}

// compareExtensions covers the x-kubernetes keywords: CEL rules, and those that decide how values are merged and pruned.
func (d *schemaDiff) compareExtensions(path string, before, after *spec.Schema) {
	for _, name := range []string{"list-type", "list-map-keys", "map-type", "preserve-unknown-fields", "int-or-string", "embedded-resource"} {
		key := "x-kubernetes-" + name
		if old, current := toJSON(before.Extensions[key]), toJSON(after.Extensions[key]); old != current {
			d.report(path, "%s changed from %s to %s", key, old, current)
		}
	}
	oldRules := d.celRules(path, before)
	for _, rule := range d.celRules(path, after) {
		if !slices.ContainsFunc(oldRules, func(old apiextensionsv1.ValidationRule) bool { return old.Rule == rule.Rule }) {
			d.report(path, "the validation rule is new: %s", rule.Rule)
		}
	}
}

func (d *schemaDiff) celRules(path string, schema *spec.Schema) (rules apiextensionsv1.ValidationRules) {
	if err := schema.Extensions.GetObject("x-kubernetes-validations", &rules); err != nil {
		d.report(path, "the validation rules cannot be read: %v", err)
	}
	return rules
}

func (d *schemaDiff) compareChildren(path string, before, after *spec.Schema) {
	for name, old := range before.Properties {
		if current, exists := after.Properties[name]; exists {
			d.compare(path+"."+name, &old, &current)
		} else {
			d.report(path+"."+name, "the field was removed")
		}
	}
	for _, name := range after.Required {
		if !slices.Contains(before.Required, name) && after.Properties[name].Default == nil {
			d.report(path+"."+name, "the field is required now")
		}
	}
	if after.Items != nil {
		old := &spec.Schema{}
		if before.Items != nil {
			old = before.Items.Schema
		}
		d.compare(path+"[]", old, after.Items.Schema)
	}
	switch old, current := otherKeys(before), otherKeys(after); {
	case old != nil && current == nil:
		d.report(path, "keys of the user's choice are no longer allowed")
	case old != nil && (before.AdditionalProperties != nil || after.AdditionalProperties != nil):
		d.compare(path+".*", old, current)
	}
}

// otherKeys returns the schema of an object's undeclared keys, or nil if it allows none.
func otherKeys(schema *spec.Schema) *spec.Schema {
	switch additional := schema.AdditionalProperties; {
	case additional != nil && additional.Schema != nil:
		return additional.Schema
	case additional != nil && !additional.Allows:
		return nil
	}
	return &spec.Schema{}
}

func toJSON[T any](value T) string {
	text, _ := json.Marshal(value) // Every value here was decoded from JSON.
	return string(text)
}
