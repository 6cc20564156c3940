// Package kinds knows the fields of Kubernetes' own kinds, from their Go types. The hub cannot ask a cluster for its schemas.
package kinds

import (
	"maps"
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/kube/scheme"
)

// Scheme has the Go types.
var Scheme = sync.OnceValue(scheme.New)

// Of returns an object's kind, with its version.
func Of(object manifest.Fields) schema.GroupVersionKind {
	apiVersion, _ := object["apiVersion"].(string)
	kind, _ := object["kind"].(string)
	return schema.FromAPIVersionAndKind(apiVersion, kind)
}

var structFields sync.Map

// FieldsOf returns the types of a struct's fields, by their names in JSON.
func FieldsOf(parent reflect.Type) map[string]reflect.Type {
	if fields, ok := structFields.Load(parent); ok {
		return fields.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for field := range parent.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Type.Kind() == reflect.Struct {
			maps.Copy(fields, FieldsOf(field.Type))
		}
	}
	structFields.Store(parent, fields)
	return fields
}
