package install

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
)

// This file walks the content of unstructured objects. A field is identified by a path such as
// spec.template.spec.containers[manager].image, and a nil value means that the field is absent.

// FieldChange is a field that has different values in two versions of an object.
type FieldChange struct {
	Path string
	// Old and New are JSON, or "(none)" if the field is absent.
	Old, New string
}

// members holds the children of a map, or of a list whose items all have a name of their own, such as containers or ports.
type members struct {
	keys   []string
	values map[string]any
	isList bool
}

// membersOf returns the children of a value. It returns false for a scalar, and for a list whose items cannot be told apart by name.
func membersOf(value any) (members, bool) {
	switch value := value.(type) {
	case map[string]any:
		return members{keys: slices.Sorted(maps.Keys(value)), values: value}, true
	case []any:
		list := members{values: map[string]any{}, isList: true}
		for _, item := range value {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			if name == "" || list.values[name] != nil {
				return members{}, false
			}
			list.keys, list.values[name] = append(list.keys, name), item
		}
		return list, true
	}
	return members{}, false
}

// membersAt returns the children of the field at a path of plain keys. It returns none if there is no such field.
func membersAt(content any, path string) members {
	children, _ := membersOf(content)
	for key := range strings.SplitSeq(path, ".") {
		children, _ = membersOf(children.values[key])
	}
	return children
}

// membersOfBoth returns the children of two values, if they can be compared child by child.
func membersOfBoth(a, b any) (first, second members, ok bool) {
	first, firstOK := membersOf(a)
	second, secondOK := membersOf(b)
	return first, second, firstOK && secondOK && first.isList == second.isList
}

func (m members) childPath(parent, key string) string {
	if m.isList {
		return parent + "[" + key + "]"
	}
	return fieldPath(parent, key)
}

// combine returns a map or a list, whichever m is. It has each key of m or other for which valueOf returns a value.
func (m members) combine(other members, valueOf func(key string) any) any {
	fields, items := map[string]any{}, []any{}
	for _, key := range union(m.keys, other.keys) {
		if value := valueOf(key); value != nil {
			fields[key], items = value, append(items, value)
		}
	}
	if m.isList {
		return items
	}
	return fields
}

func fieldPath(parent, key string) string {
	if strings.ContainsAny(key, ".[") {
		return fmt.Sprintf("%s[%q]", parent, key)
	}
	return strings.TrimPrefix(parent+"."+key, ".")
}

// isWithinAny reports whether a path is one of the given paths, or lies below one.
func isWithinAny(path string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool {
		rest, ok := strings.CutPrefix(path, parent)
		return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// containsAny reports whether a path is one of the given paths, or lies above one.
func containsAny(path string, children []string) bool {
	return slices.ContainsFunc(children, func(child string) bool { return isWithinAny(child, []string{path}) })
}

// overlapsAny reports whether a path is one of the given paths, or lies above or below one.
func overlapsAny(path string, others []string) bool {
	return isWithinAny(path, others) || containsAny(path, others)
}

// allPaths returns the path of every field below a value.
func allPaths(path string, value any) []string {
	var paths []string
	children, _ := membersOf(value)
	for _, key := range children.keys {
		paths = append(paths, children.childPath(path, key))
		paths = append(paths, allPaths(children.childPath(path, key), children.values[key])...)
	}
	return paths
}

func equalValues[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

func indexOf[T any](items []T, item T) int {
	return slices.IndexFunc(items, func(other T) bool { return equalValues(item, other) })
}

// insertMissing adds to a list the items of source that it lacks, except the unwanted ones. Each goes before the item that follows it in source.
func insertMissing[T any](list, source, unwanted []T) []T {
	list, position := slices.Clone(list), len(list)
	for _, item := range slices.Backward(source) {
		if index := indexOf(list, item); index >= 0 {
			position = index
		} else if indexOf(unwanted, item) < 0 {
			list = slices.Insert(list, position, item)
		}
	}
	return list
}

func union(list, other []string) []string { return insertMissing(list, other, nil) }

// diffFields returns every field that differs between two values. In a list of objects without names, such as a role's rules,
// each item that is removed or added is a change of its own.
func diffFields(path string, before, after any) []FieldChange {
	if equalValues(before, after) {
		return nil
	}
	var changes []FieldChange
	if old, next, ok := membersOfBoth(before, after); ok {
		for _, key := range union(next.keys, old.keys) {
			changes = append(changes, diffFields(next.childPath(path, key), old.values[key], next.values[key])...)
		}
	} else {
		for _, item := range objectsOnlyIn(before, after) {
			changes = append(changes, FieldChange{path + "[]", formatValue(item), formatValue(nil)})
		}
		for _, item := range objectsOnlyIn(after, before) {
			changes = append(changes, FieldChange{path + "[]", formatValue(nil), formatValue(item)})
		}
	}
	if len(changes) == 0 {
		return []FieldChange{{path, formatValue(before), formatValue(after)}}
	}
	return changes
}

// objectsOnlyIn returns the objects in one list that another lacks.
func objectsOnlyIn(list, other any) []any {
	items, _ := list.([]any)
	otherItems, _ := other.([]any)
	return slices.DeleteFunc(slices.Clone(items), func(item any) bool {
		_, isObject := item.(map[string]any)
		return !isObject || indexOf(otherItems, item) >= 0
	})
}

func formatValue(value any) string {
	if value == nil {
		return "(none)"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // The value was decoded from JSON, and a strings.Builder never fails.
	return strings.TrimSpace(text.String())
}

// hideSecretValues replaces the values of a Secret's data, so that a plan can be printed and shared.
func hideSecretValues(ref Ref, changes []FieldChange) []FieldChange {
	for n := range changes {
		for _, value := range []*string{&changes[n].Old, &changes[n].New} {
			if ref.isSecret() && isWithinAny(changes[n].Path, []string{"data"}) && *value != formatValue(nil) {
				*value = "(hidden)"
			}
		}
	}
	return changes
}
