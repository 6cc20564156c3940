package lint

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"sigs.k8s.io/structured-merge-diff/v6/schema"

	"github.com/tenderfleet/tender/internal/delivery/kinds"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// applySchemas say by which fields server-side apply tells the items of a list apart, for Kubernetes' own kinds.
var applySchemas = sync.OnceValue(func() managedfields.TypeConverter { return applyconfigurations.NewTypeConverter(kinds.Scheme()) })

// checkKeys warns of two items of a list that have the same key. `kubectl apply` and Helm take many such lists, and Flux does not.
func checkKeys(object manifest.Written) []manifest.Warning {
	var empty unstructured.Unstructured
	empty.SetGroupVersionKind(kinds.Of(object.Content))
	typed, err := applySchemas().ObjectToTyped(&empty)
	if err != nil {
		return nil // It is a custom resource.
	}
	c := &keyCheck{object: object, schema: typed.Schema()}
	c.value(nil, object.Content, typed.TypeRef())
	return c.warnings
}

type keyCheck struct {
	object   manifest.Written
	schema   *schema.Schema
	warnings []manifest.Warning
}

func (c *keyCheck) value(path []string, value any, ref schema.TypeRef) {
	switch value := value.(type) {
	case manifest.Fields:
		atom, _ := c.schema.Resolve(ref)
		if atom.Map == nil {
			return
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if field, known := atom.FindField(key); known {
				c.value(append(path, key), value[key], field.Type)
			}
		}
	case []any:
		atom, _ := c.schema.Resolve(ref)
		if atom.List == nil {
			return
		}
		if atom.List.ElementRelationship == schema.Associative {
			c.items(path, value, atom.List)
		}
		for i, item := range value {
			c.value(append(path, strconv.Itoa(i)), item, atom.List.ElementType)
		}
	}
}

func (c *keyCheck) items(path []string, items []any, list *schema.List) {
	what := "value"
	if len(list.Keys) > 0 {
		what = strings.Join(list.Keys, " and ")
	}
	firstWith := map[string]int{}
	for i, item := range items {
		key, complete := c.keyOf(item, list)
		first, repeated := firstWith[key]
		if complete && !repeated {
			firstWith[key] = i
		} else if complete && len(c.warnings) < maxForOneObject {
			at := append(slices.Clone(path), strconv.Itoa(i))
			c.warnings = append(c.warnings, c.object.Warnf(at, "%s repeats the %s of %s[%d], so the clusters would refuse it: remove one of them",
				dotted(at), what, path[len(path)-1], first))
		}
	}
}

// keyOf returns the key of an item, with the defaults that the API server gives it. A list with no keys is a set of its items.
func (c *keyCheck) keyOf(item any, list *schema.List) (key string, complete bool) {
	parts := []any{item}
	if itemType, _ := c.schema.Resolve(list.ElementType); len(list.Keys) > 0 && itemType.Map != nil {
		fields, _ := item.(manifest.Fields)
		parts = nil
		for _, name := range list.Keys {
			part := fields[name]
			if field, _ := itemType.FindField(name); part == nil {
				part = field.Default
			}
			parts = append(parts, part)
		}
	}
	encoded, _ := json.Marshal(parts) // What was decoded can be encoded.
	return string(encoded), slices.ContainsFunc(parts, func(part any) bool { return part != nil && part != "" })
}
