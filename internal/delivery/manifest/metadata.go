package manifest

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// metadataEntry returns the value of one of an object's "labels" or "annotations", or "" if it has none of that key.
func metadataEntry(content Fields, field, key string) string {
	entries, _ := MetadataOf(content)[field].(Fields)
	value, _ := entries[key].(string)
	return value
}

// checkMetadata refuses what Flux cannot decode, which would fail the whole release on every cluster.
func checkMetadata(kind string, metadata Fields) error {
	checkString := func(value any, path ...string) error {
		switch value.(type) {
		case nil, string:
			return nil
		case Fields, []any: // It may be a Secret's data that is indented too far.
			value = "a mapping or a list"
		}
		return fieldPath(path).errorf("the %s's %s is %v, which is not a string: put it in quotes", kind, fieldPath(path), value)
	}
	for _, field := range []string{"name", "namespace"} {
		if err := checkString(metadata[field], "metadata", field); err != nil {
			return err
		}
	}
	for _, field := range []string{"labels", "annotations"} {
		entries, ok := metadata[field].(Fields)
		if !ok && metadata[field] != nil {
			return fieldPath{"metadata", field}.errorf("the %s's metadata.%s is not a mapping of keys to strings", kind, field)
		}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if err := checkString(entries[key], "metadata", field, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// fillNullMetadata gives "" to the labels and annotations that have no value, as kubectl does. kustomize would write the text "null".
//
// It does the same in the templates of Kubernetes' own workloads. Inside a custom resource, the CRD decides what null means.
func fillNullMetadata(content Fields, group string) {
	fill := func(metadata Fields) {
		for _, field := range []string{"labels", "annotations"} {
			entries, _ := metadata[field].(Fields)
			for key, value := range entries {
				if value == nil {
					entries[key] = ""
				}
			}
		}
	}
	fill(MetadataOf(content))
	if group != "" && group != "apps" && group != "batch" {
		return
	}
	for _, field := range []string{"spec", "template"} {
		walk(content[field], nil, func(path fieldPath, value any) {
			if metadata, ok := value.(Fields); ok && path[len(path)-1] == "metadata" {
				fill(metadata)
			}
		})
	}
}

// dropServerFields takes out of an exported object, such as `kubectl get -o yaml` prints, what belongs to the cluster that it came from.
//
// An object counts as exported if it has a field that would make an apply fail. Others are left as they are: an empty status or
// creationTimestamp, as generators write them, does no harm, and removing it would change the digest of a release that works.
func dropServerFields(content Fields) {
	metadata := MetadataOf(content)
	failApply := []string{"uid", "resourceVersion", "managedFields", "deletionTimestamp", "deletionGracePeriodSeconds"}
	if !slices.ContainsFunc(failApply, func(field string) bool { return metadata[field] != nil && metadata[field] != "" }) {
		return
	}
	// Owners are named by UID. On another cluster they do not exist, so the garbage collector would delete the object.
	for _, field := range append(failApply, "creationTimestamp", "generation", "selfLink", "ownerReferences") {
		delete(metadata, field)
	}
	delete(content, "status")
	if annotations, ok := metadata["annotations"].(Fields); ok {
		delete(annotations, corev1.LastAppliedConfigAnnotation)
		delete(annotations, "deployment.kubernetes.io/revision")
		if len(annotations) == 0 {
			delete(metadata, "annotations")
		}
	}
}
