package install

import (
	"fmt"
	"slices"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// fieldOwners says who wrote the fields of a live object, according to its managedFields.
type fieldOwners struct {
	installer ownedFields
	// These three are the ways in which kubectl installs a file.
	kubectlCreate, clientSideApply, serverSideApply ownedFields
	// others is everyone else: kubectl edit, patch, set and scale, other tools, and controllers.
	others ownedFields
	// lastApplied has the paths in the file that a client-side apply sent. Its field manager also owns the API server's defaults.
	lastApplied sets.Set[string]
}

// ownedFields is the set of fields that some field managers own.
type ownedFields struct {
	// paths has each owned field and all of its parents.
	paths sets.Set[string]
	// leaves are owned with everything below them, as an atomic map or list is.
	leaves []string
}

func readFieldOwners(live *unstructured.Unstructured) (*fieldOwners, error) {
	owners := &fieldOwners{lastApplied: sets.New[string]()}
	for _, entry := range live.GetManagedFields() {
		if entry.FieldsV1 == nil {
			continue
		}
		fields, err := ssa.FieldsToSet(*entry.FieldsV1)
		if err != nil {
			return nil, fmt.Errorf("reading the managedFields of %s: %w", refOf(live), err)
		}
		fields.Leaves().Iterate(func(path fieldpath.Path) { owners.groupOf(entry).add(path, live.Object) })
	}
	var file map[string]any
	if json.Unmarshal([]byte(live.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &file) == nil {
		walkFields("", file, func(path string) { owners.lastApplied.Insert(path) })
	}
	return owners, nil
}

func (o *fieldOwners) groupOf(entry metav1.ManagedFieldsEntry) *ownedFields {
	switch {
	case entry.Subresource != "":
		return &o.others
	case entry.Manager == fieldManager:
		return &o.installer
	case entry.Manager == kubectlCreateManager:
		return &o.kubectlCreate
	case entry.Manager == clientSideApplyManager:
		return &o.clientSideApply
	case entry.Manager == serverSideApplyManager && entry.Operation == metav1.ManagedFieldsOperationApply:
		return &o.serverSideApply
	}
	return &o.others
}

// installerHasApplied reports whether tenderctl has ever applied the object.
func (o *fieldOwners) installerHasApplied() bool { return len(o.installer.leaves) > 0 }

// inAppliedFile reports whether a field was set by a file given to kubectl apply.
func (o *fieldOwners) inAppliedFile(path string) bool {
	return o.serverSideApply.has(path) || o.clientSideApply.has(path) && o.lastApplied.Has(path)
}

// installerOwnsAfterTakeOver reports whether the installer owns a field once it has taken the object over from kubectl.
func (o *fieldOwners) installerOwnsAfterTakeOver(path string) bool {
	return o.installer.has(path) || o.kubectlCreate.has(path) || o.clientSideApply.has(path) || o.serverSideApply.has(path)
}

// has reports whether the field, or anything below it, is owned.
func (f *ownedFields) has(path string) bool { return f.paths.Has(path) || isWithinAny(path, f.leaves) }

// hasAsPartOfAtomicValue reports whether the field is owned only because a map or list above it is owned as a whole.
func (f *ownedFields) hasAsPartOfAtomicValue(path string) bool {
	return f.has(path) && !f.paths.Has(path)
}

// add records a path from managedFields. It needs the object's content to find the names of list items.
func (f *ownedFields) add(managed fieldpath.Path, content any) {
	if f.paths == nil {
		f.paths = sets.New[string]()
	}
	path := ""
	for _, element := range managed {
		children, _ := membersOf(content)
		if element.FieldName != nil {
			path, content = fieldPath(path, *element.FieldName), children.values[*element.FieldName]
		} else if n := slices.IndexFunc(children.keys, func(name string) bool { return hasListKey(children.values[name], element.Key) }); n >= 0 {
			path, content = children.childPath(path, children.keys[n]), children.values[children.keys[n]]
		} else {
			return // The list's items have no names, so the list counts as one field.
		}
		f.paths.Insert(path)
	}
	f.leaves = append(f.leaves, path)
}

func hasListKey(item any, key *value.FieldList) bool {
	fields, _ := item.(map[string]any)
	return key != nil && !slices.ContainsFunc(*key, func(field value.Field) bool {
		return !value.Equals(field.Value, value.NewValueInterface(fields[field.Name]))
	})
}
