package ops

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// An undo may bring back a field that the user's file no longer has, such as a selector or a list of objects. `kubectl apply` removes
// only the fields that it believes it set, so an undo leaves the object as if kubectl had applied the restored content.

// undoFieldManager keeps what an undo writes apart from the rest of tenderctl's fields, so that it can be handed over.
const undoFieldManager = fieldManager + "-undo"

// updateLastApplied adds an object's content and change cause to the record that a client-side `kubectl apply` keeps, if it has one.
func updateLastApplied(obj *fleetv1.SyncedObject) error {
	var applied unstructured.Unstructured
	if applied.UnmarshalJSON([]byte(obj.Annotations[corev1.LastAppliedConfigAnnotation])) != nil {
		return nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(new(revision.Merge(obj.Spec, fleetv1.SyncedObjectSpec{})))
	if err != nil {
		return err
	}
	all, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&obj.Spec)
	if err != nil {
		return err
	}
	spec, _, _ := unstructured.NestedMap(applied.Object, "spec")
	for field := range all {
		if _, isContent := content[field]; !isContent && spec[field] != nil {
			content[field] = spec[field]
		}
	}
	annotations := map[string]string{}
	maps.Copy(annotations, applied.GetAnnotations())
	annotations[fleetv1.ChangeCauseAnnotation] = obj.Annotations[fleetv1.ChangeCauseAnnotation]
	applied.SetAnnotations(annotations)
	applied.Object["spec"] = content

	record := func() error {
		text, err := json.Marshal(&applied)
		obj.Annotations[corev1.LastAppliedConfigAnnotation] = string(text)
		return err
	}
	if err := record(); err != nil || apivalidation.ValidateAnnotationsSize(obj.Annotations) == nil {
		return err
	}
	// Content that tenderctl wrote may not fit an annotation. To remove a field, kubectl needs only its name.
	content["manifests"], content["archive"], content["objects"] = "", "", []string{}
	return record()
}

// applierOf returns the field manager that last applied an object's content on the server side, or "".
func applierOf(obj *fleetv1.SyncedObject) string {
	applies := slices.DeleteFunc(slices.Clone(obj.ManagedFields), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Operation != metav1.ManagedFieldsOperationApply
	})
	return revision.FieldManager(&metav1.ObjectMeta{ManagedFields: applies})
}

// handBackFields makes a server-side applier the owner of the fields that an undo wrote.
func (f Fleet) handBackFields(ctx context.Context, obj *fleetv1.SyncedObject, applier string) error {
	if applier == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, DefaultRequestTimeout)
	defer cancel()
	return f.pollUnedited(ctx, obj, func() (bool, error) {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(obj, sets.New(undoFieldManager), applier)
		if err != nil || patch == nil {
			return true, err
		}
		if err = f.Patch(ctx, obj, client.RawPatch(types.JSONPatchType, patch)); apierrors.IsConflict(err) {
			return false, nil
		}
		return true, err
	})
}
