package install

import (
	"slices"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// fieldOwners says who wrote the fields of a live object, according to its managedFields.
type fieldOwners struct {
	installer ownedFields
	// kubectl has what kubectl create and kubectl apply installed, and the next two have the part of each kind of apply.
	kubectl, clientSideApply, serverSideApply ownedFields
	// others is everyone else: kubectl edit, patch, set and scale, other tools, and controllers.
	others ownedFields
	// lastApplied has the paths in the file that a client-side apply sent. Its field manager also owns the API server's defaults.
	lastApplied []string
}

// ownedFields has the paths of the fields that some field managers own with everything below them, as an atomic map or list is owned.
type ownedFields []string

func readFieldOwners(live *unstructured.Unstructured) fieldOwners {
	var o fieldOwners
	for _, entry := range live.GetManagedFields() {
		switch fields := fieldsOf(entry, live.Object); {
		case entry.Subresource != "":
			o.others = append(o.others, fields...)
		case entry.Manager == fieldManager:
			o.installer = append(o.installer, fields...)
		case entry.Manager == kubectlCreateManager:
			o.kubectl = append(o.kubectl, fields...)
		case entry.Manager == clientSideApplyManager:
			o.clientSideApply = append(o.clientSideApply, fields...)
		case entry.Manager == serverSideApplyManager && entry.Operation == metav1.ManagedFieldsOperationApply:
			o.serverSideApply = append(o.serverSideApply, fields...)
		default:
			o.others = append(o.others, fields...)
		}
	}
	o.kubectl = slices.Concat(o.kubectl, o.clientSideApply, o.serverSideApply)
	var file map[string]any
	if json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &file) == nil {
		o.lastApplied = allPaths("", file)
	}
	return o
}

// installerHasApplied reports whether tenderctl has ever applied the object.
func (o fieldOwners) installerHasApplied() bool { return len(o.installer) > 0 }

// inAppliedFile reports whether a field was set by a file given to kubectl apply.
func (o fieldOwners) inAppliedFile(path string) bool {
	return o.serverSideApply.has(path) || o.clientSideApply.has(path) && slices.Contains(o.lastApplied, path)
}

// installerOwnsAfterTakeOver reports whether the installer owns a field once it has taken the object over from kubectl.
func (o fieldOwners) installerOwnsAfterTakeOver(path string) bool {
	return o.installer.has(path) || o.kubectl.has(path)
}

// has reports whether the field, or anything below it, is owned.
func (f ownedFields) has(path string) bool { return overlapsAny(path, f) }

// hasAsPartOfAtomicValue reports whether the field is owned only because a map or list above it is owned as a whole.
func (f ownedFields) hasAsPartOfAtomicValue(path string) bool {
	return isWithinAny(path, f) && !containsAny(path, f)
}

// fieldsOf returns the fields of an entry of managedFields. It needs the object's content to find the names of list items.
func fieldsOf(entry metav1.ManagedFieldsEntry, content map[string]any) ownedFields {
	if entry.FieldsV1 == nil {
		return nil
	}
	set, _ := ssa.FieldsToSet(*entry.FieldsV1) // The API server stores no entry that it cannot read.
	var fields ownedFields
	for managed := range set.Leaves().All() {
		if path, found := pathOf(managed, content); found {
			fields = append(fields, path)
		}
	}
	return fields
}

func pathOf(managed fieldpath.Path, content any) (path string, found bool) {
	for _, element := range managed {
		children, named := membersOf(content)
		if element.FieldName != nil {
			path, content = fieldPath(path, *element.FieldName), children.values[*element.FieldName]
		} else if n := slices.IndexFunc(children.keys, func(name string) bool { return hasListKey(children.values[name], element.Key) }); n >= 0 {
			path, content = children.childPath(path, children.keys[n]), children.values[children.keys[n]]
		} else {
			return path, !named // A list whose items have no names counts as one field.
		}
	}
	return path, true
}

func hasListKey(item any, key *value.FieldList) bool {
	fields, _ := item.(map[string]any)
	return key != nil && !slices.ContainsFunc(*key, func(field value.Field) bool {
		return !value.Equals(field.Value, value.NewValueInterface(fields[field.Name]))
	})
}
