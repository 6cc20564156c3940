// Package lint finds what the hub accepts in a SyncedObject, but what would fail on a cluster or surprise its author.
// tenderctl and the admission webhook give the same warnings.
package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// maxForOneObject bounds the warnings of one kind about one object.
const maxForOneObject = 20

// Check returns the warnings about a valid SyncedObject, in the order of its text. old is the SyncedObject that it replaces, or nil.
// createdElsewhere reports whether another SyncedObject may create a namespace on the clusters.
func Check(old, obj *fleetv1.SyncedObject, createdElsewhere func(namespace string) bool) []manifest.Warning {
	before, namespaces, replaced := objectsOf(old), namespaceUses{}, replacedConfiguration{stays: map[manifest.ID]bool{}}
	warnings, _ := manifest.Inspect(&obj.Spec, func(object manifest.Written) []manifest.Warning {
		namespaces.add(object)
		replaced.add(before, object)
		found := slices.Concat(
			checkFields(object, obj.Spec.Substitute), checkPlaceholders(object, obj.Spec.Substitute),
			checkImmutable(before[object.ID], object), checkKeys(object), checkData(object),
			checkHook(object), checkArgoHook(object), checkJob(object))
		slices.SortFunc(found, func(a, b manifest.Warning) int {
			return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Message, b.Message))
		})
		return slices.Compact(found) // A key and its value may have the same fault.
	})
	namespaces.addOthers(&obj.Spec)
	// The clusters have every namespace that they have already applied this SyncedObject to.
	proven := func(namespace string) bool {
		return old != nil && old.Status.Clusters.Applied > 0 && old.Status.ObservedGeneration == old.Generation && usesNamespace(before, namespace)
	}
	return slices.Concat(warnings, replaced.warnings(), checkValues(obj.Spec.Helm),
		namespaces.warnings(func(namespace string) bool { return proven(namespace) || createdElsewhere(namespace) }))
}

// objectsOf returns the objects of a SyncedObject, which may be nil or invalid.
func objectsOf(so *fleetv1.SyncedObject) map[manifest.ID]manifest.Object {
	objects := map[manifest.ID]manifest.Object{}
	if so != nil {
		definitions, _ := manifest.Parse(so.Resolved())
		for _, definition := range definitions {
			objects[definition.Object.ID] = definition.Object
		}
	}
	return objects
}

func checkPlaceholders(object manifest.Written, substitute bool) (warnings []manifest.Warning) {
	object.EachReference(func(path []string, text string) {
		switch {
		case len(warnings) == maxForOneObject:
		case !substitute:
			warnings = append(warnings, object.Warnf(path, "%s has a ${cluster...} placeholder, which the clusters would get as it is written: "+
				"add --substitute, or set spec.substitute to true", dotted(path)))
		case manifest.HasUnknownReference(text):
			warnings = append(warnings, object.Warnf(path, "%s has "+unknownPlaceholder, dotted(path)))
		}
	})
	return warnings
}

const unknownPlaceholder = "a placeholder that is not filled in: use ${cluster.name}, ${cluster.namespace}, ${cluster.labels.KEY} or ${cluster.values.KEY}"

func checkValues(chart *fleetv1.HelmSpec) []manifest.Warning {
	if chart == nil || chart.Values == nil || !manifest.HasUnknownReference(string(chart.Values.Raw)) {
		return nil
	}
	_, rest, _ := strings.Cut(manifest.ReplaceReferences(string(chart.Values.Raw), ""), "${cluster")
	name := rest[:strings.IndexAny(rest, `}"`)+1]
	return []manifest.Warning{{Place: manifest.Place{Field: "spec.helm.values"}, Message: fmt.Sprintf("${cluster%.80s is %s", name, unknownPlaceholder)}}
}

// checkData warns of a value in a Secret or a ConfigMap that YAML has swallowed. Generated passwords often start with such a character.
func checkData(object manifest.Written) (warnings []manifest.Warning) {
	if !object.IsConfiguration() {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Content[field].(manifest.Fields)
		for key, value := range entries {
			if path := []string{field, key}; (value == nil || value == "") && len(warnings) < maxForOneObject && object.IsMisread(path...) {
				warnings = append(warnings, object.Warnf(path, "%s starts with ! or &, so the clusters would get it empty: put it in quotes", dotted(path)))
			}
		}
	}
	return warnings
}

// IsUnwantedHook reports whether Helm would create an object with this hook annotation only for a test, a deletion or a rollback.
func IsUnwantedHook(events string) bool {
	events = strings.ToLower(events)
	return strings.TrimSpace(events) != "" && !strings.Contains(events, "install") && !strings.Contains(events, "upgrade")
}

func checkHook(object manifest.Written) []manifest.Warning {
	events := object.Annotation(helm.HookAnnotation)
	if !IsUnwantedHook(events) {
		return nil
	}
	return []manifest.Warning{object.Warnf([]string{"metadata", "annotations", helm.HookAnnotation},
		"it is a Helm hook for %.60s, and the clusters would create it at once: take it out, or use `tenderctl sync --chart`", events)}
}

// argoHookAnnotation lists the phases in which Argo CD creates an object.
const argoHookAnnotation = "argocd.argoproj.io/hook"

// checkArgoHook warns of an object that Argo CD would create only after a failure, for a deletion, or never.
func checkArgoHook(object manifest.Written) []manifest.Warning {
	phases := object.Annotation(argoHookAnnotation)
	isInEverySync := func(phase string) bool {
		return slices.Contains([]string{"PreSync", "Sync", "PostSync"}, strings.TrimSpace(phase))
	}
	if strings.TrimSpace(phases) == "" || slices.ContainsFunc(strings.Split(phases, ","), isInEverySync) {
		return nil
	}
	return []manifest.Warning{object.Warnf([]string{"metadata", "annotations", argoHookAnnotation},
		"it is an Argo CD hook for %.60s, and the clusters would create it at once: take it out", phases)}
}

func checkJob(object manifest.Written) []manifest.Warning {
	path := []string{"spec", "ttlSecondsAfterFinished"}
	if ttl, _, _ := unstructured.NestedFieldNoCopy(object.Content, path...); ttl == nil || object.Group != "batch" || object.Kind != "Job" {
		return nil
	}
	return []manifest.Warning{object.Warnf(path,
		"ttlSecondsAfterFinished deletes the Job, and Flux then creates it again, so it would run without end: remove that field, or use a CronJob")}
}

// dotted writes a field's path as kubectl does, such as spec.containers[0].image.
func dotted(path []string) string {
	var text strings.Builder
	for i, step := range path {
		switch {
		case step != "" && strings.Trim(step, "0123456789") == "":
			text.WriteString("[" + step + "]")
		case i > 0:
			text.WriteString("." + step)
		default:
			text.WriteString(step)
		}
	}
	const maxLength = 200
	return strings.ToValidUTF8(text.String()[:min(text.Len(), maxLength)], "")
}
