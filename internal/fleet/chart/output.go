package chart

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/yamltext"
)

// document is one object in helm's output.
type document struct {
	File
	object unstructured.Unstructured
}

func idOf(object *unstructured.Unstructured) manifest.ID {
	return manifest.ID{Group: object.GroupVersionKind().Group, Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName()}
}

// hook returns the events of a Helm hook, or "".
func (d *document) hook() string {
	events, _, _ := unstructured.NestedString(d.object.Object, "metadata", "annotations", helm.HookAnnotation)
	return events
}

var (
	separator     = regexp.MustCompile(`(?m)^---[ \t]*(#.*)?\n`)
	sourceComment = regexp.MustCompile(`^# Source: (.*)\n`)
)

// splitOutput returns the objects that helm printed. Each keeps its text, comments included.
func splitOutput(output string) (documents []document, err error) {
	if output, err = yamltext.Normalize([]byte(output)); err != nil {
		return nil, fmt.Errorf("reading helm's output: %w", err)
	}
	template := "the chart"
	for _, text := range separator.Split(output, -1) {
		// A file under crds/ may have several documents, and only the first has the comment.
		if match := sourceComment.FindStringSubmatch(text); match != nil {
			template = match[1]
		}
		d := document{File: File{Template: template, Text: text}}
		content, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			err = utiljson.Unmarshal(content, &d.object.Object)
		}
		if err != nil {
			return nil, fmt.Errorf("%s does not give a Kubernetes object: %w", template, yamltext.WithoutValues(err))
		}
		if len(d.object.Object) > 0 {
			documents = append(documents, d)
		}
	}
	return documents, nil
}

// checkRepeatable names the fields that differ between two runs of helm. Hooks that are left out anyway do not count.
func checkRepeatable(first, second []document) error {
	wanted := func(documents []document) []document {
		return slices.DeleteFunc(slices.Clone(documents), func(d document) bool { return lint.IsUnwantedHook(d.hook()) })
	}
	first, second = wanted(first), wanted(second)
	var differences []string
	for i := range min(len(first), len(second)) {
		if fields := differingFields("", first[i].object.Object, second[i].object.Object); len(fields) > 0 {
			differences = append(differences, fmt.Sprintf("%s in %s: %s", idOf(&first[i].object), first[i].Template, strings.Join(fields, ", ")))
		}
	}
	if len(first) != len(second) {
		differences = []string{fmt.Sprintf("there were %d objects, and then %d", len(first), len(second))}
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("the chart gives other objects each time it is rendered, so every sync would change them on every cluster:\n  %s\n"+
		"Have Helm install it with --render=false, or set the values that the chart would otherwise generate",
		strings.Join(differences, "\n  "))
}

func differingFields(path string, a, b any) (fields []string) {
	mapA, isMap := a.(manifest.Fields)
	mapB, _ := b.(manifest.Fields)
	listA, _ := a.([]any)
	listB, _ := b.([]any)
	switch {
	case reflect.DeepEqual(a, b):
	case isMap && mapB != nil:
		for _, key := range sets.List(sets.KeySet(mapA).Insert(slices.Collect(maps.Keys(mapB))...)) {
			fields = append(fields, differingFields(path+"."+key, mapA[key], mapB[key])...)
		}
	case len(listA) > 0 && len(listA) == len(listB):
		for i := range listA {
			fields = append(fields, differingFields(fmt.Sprintf("%s[%d]", path, i), listA[i], listB[i])...)
		}
	default:
		fields = append(fields, cmp.Or(strings.TrimPrefix(path, "."), "all of it"))
	}
	return fields
}
