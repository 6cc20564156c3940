package chart

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// adapt adds the objects, with the changes that make up for what only `helm install` would do.
func (c *Rendered) adapt(documents []document, namespace string) error {
	defined, seen := definedKinds(documents), map[manifest.ID]*document{}
	for i := range documents {
		d := &documents[i]
		id, events := idOf(&d.object), d.hook()
		if lint.IsUnwantedHook(events) {
			c.notef("left out %s, which is a Helm hook for %s", id, events)
			continue
		}
		// Helm takes an object twice if two subcharts bring it, or if hooks for different events each create it.
		if earlier := seen[id]; earlier != nil && id.Name != "" && (events != "" || earlier.hook() != "" || reflect.DeepEqual(earlier.object, d.object)) {
			c.notef("left out a second %s, from %s", id, d.Template)
			continue
		}
		seen[id] = d

		adapted := d.object.DeepCopy()
		if events != "" {
			c.adaptHook(adapted, events)
		}
		adaptObject := func(item runtime.Object) error {
			object, _ := item.(*unstructured.Unstructured)
			addNamespace(object, namespace, defined)
			decodePlaceholders(object)
			return nil
		}
		if !adapted.IsList() || adapted.EachListItem(adaptObject) != nil {
			_ = adaptObject(adapted)
		}
		file := d.File
		if !reflect.DeepEqual(adapted.Object, d.object.Object) {
			text, err := yaml.Marshal(adapted.Object)
			if err != nil {
				return fmt.Errorf("writing %s: %w", id, err)
			}
			file.Text = "# Source: " + d.Template + "\n" + string(text)
		}
		c.Files = append(c.Files, file)
	}
	return nil
}

func (c *Rendered) notef(format string, args ...any) {
	c.Notes = append(c.Notes, fmt.Sprintf(format, args...))
}

// adaptHook makes a hook's Job or Pod run once for each change of it.
func (c *Rendered) adaptHook(object *unstructured.Unstructured, events string) {
	if kind := idOf(object).GroupKind().String(); kind != "Job.batch" && kind != "Pod" {
		return
	}
	if object.GetName() == "" {
		object.SetName(strings.TrimRight(object.GetGenerateName(), "-."))
		object.SetGenerateName("")
	}
	_ = unstructured.SetNestedField(object.Object, "enabled", "metadata", "annotations", flux.ForceAnnotation) // The hook's annotation is there.
	// Flux would create a Job again that had deleted itself.
	unstructured.RemoveNestedField(object.Object, "spec", "ttlSecondsAfterFinished")
	c.hooks++
	c.notef("%s is a Helm hook for %s: it runs beside the other objects, and again whenever it changes", idOf(object), events)
}

// definedKinds returns the kinds whose CRDs are among the documents.
func definedKinds(documents []document) (kinds []schema.GroupKind) {
	for _, d := range documents {
		if d.object.GetKind() == "CustomResourceDefinition" {
			group, _, _ := unstructured.NestedString(d.object.Object, "spec", "group")
			kind, _, _ := unstructured.NestedString(d.object.Object, "spec", "names", "kind")
			kinds = append(kinds, schema.GroupKind{Group: group, Kind: kind})
		}
	}
	return kinds
}

// addNamespace gives the release's namespace to a custom resource whose scope the hub does not know. Helm would ask the cluster.
// An API server ignores the namespace of an object that cannot have one, so a wrong guess does no harm.
func addNamespace(object *unstructured.Unstructured, namespace string, defined []schema.GroupKind) {
	id := idOf(object)
	usuallyGlobal := strings.HasPrefix(id.Kind, "Cluster") && id.Kind != "Cluster" || strings.HasSuffix(id.Kind, "Class")
	if id.Namespace == "" && !manifest.IsKnownKind(id) && !slices.Contains(defined, id.GroupKind()) && !usuallyGlobal {
		object.SetNamespace(namespace)
	}
}

// decodePlaceholders moves a Secret's value to stringData if the chart has encoded a placeholder, which the hub would not find in base64.
func decodePlaceholders(object *unstructured.Unstructured) {
	data, _ := object.Object["data"].(manifest.Fields)
	for key, value := range data {
		encoded, _ := value.(string)
		text, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil || !idOf(object).IsSecret() || !utf8.Valid(text) || len(manifest.References(string(text))) == 0 {
			continue
		}
		if object.Object["stringData"] == nil {
			object.Object["stringData"] = manifest.Fields{}
		}
		if unstructured.SetNestedField(object.Object, string(text), "stringData", key) == nil {
			delete(data, key)
		}
	}
}

// checkPlaceholders warns of each placeholder in the values that is in none of the objects.
func (c *Rendered) checkPlaceholders(given Values) {
	values := slices.Concat(given.Set, given.SetString)
	for _, file := range given.Files {
		if content, err := yaml.YAMLToJSON(file.Text); err == nil { // This drops the comments.
			values = append(values, string(content))
		}
	}
	references := manifest.References(strings.Join(values, "\n"))
	slices.Sort(references)
	for _, reference := range slices.Compact(references) {
		if !slices.ContainsFunc(c.Files, func(file File) bool { return strings.Contains(file.Text, reference) }) {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the placeholder %s is in the values and in none of the objects, "+
				"so the chart ignores that value or computes with it: check its key, or give a fixed value", reference))
		}
	}
}
