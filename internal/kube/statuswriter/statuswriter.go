// Package statuswriter writes one controller's part of a status with server-side apply.
package statuswriter

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// SkipFieldValidation is for a patch made from Go types, which has no repeated or misspelt
// field. The API server would parse it a second time to look for one.
const SkipFieldValidation = client.FieldValidation(metav1.FieldValidationIgnore)

// FieldManager is the name under which a controller writes.
func FieldManager(controller string) string { return "tender-" + controller }

// CompleteConditions completes the conditions that a controller wants on obj: each gets the
// object's generation, and keeps its transition time if its status is unchanged.
// It reports whether any differs from what obj has, which is current.
func CompleteConditions(obj client.Object, current, wanted []metav1.Condition) (changed bool) {
	now := metav1.Now().Rfc3339Copy()
	for i := range wanted {
		condition := &wanted[i]
		condition.ObservedGeneration, condition.LastTransitionTime = obj.GetGeneration(), now
		old := meta.FindStatusCondition(current, condition.Type)
		if old != nil && old.Status == condition.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
		changed = changed || old == nil || *old != *condition
	}
	return changed
}

// Apply applies one controller's part of obj's status, server-side, and
// returns the new resourceVersion. It leaves obj alone, so obj may be the cache's
// own copy. An object that has gone, or was replaced, is no error.
func Apply[S fleetv1.ClusterStatus | fleetv1.SyncedObjectStatus](
	ctx context.Context, c client.Client, controller string, obj client.Object, status S,
) (string, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return "", err
	}
	apply := func(status *S) (*metav1.PartialObjectMetadata, error) {
		// Asking for metadata alone spares both sides the encoding of the whole object.
		target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName()}}
		target.SetGroupVersionKind(gvk)
		patch, err := json.Marshal(struct {
			*metav1.PartialObjectMetadata
			Status *S `json:"status,omitempty"`
		}{target, status})
		if err != nil {
			return target, err
		}
		return target, c.Status().Patch(ctx, target, client.RawPatch(types.ApplyPatchType, patch), client.FieldOwner(FieldManager(controller)), client.ForceOwnership, SkipFieldValidation)
	}
	written, err := apply(&status)
	if err == nil && written.UID != obj.GetUID() {
		// The status of a custom resource takes no UID as a precondition, so this one reached a successor. Take it back.
		written, err = apply(nil)
	}
	if client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("writing the status of %s %s: %w", gvk.Kind, client.ObjectKeyFromObject(obj), err)
	}
	return written.ResourceVersion, nil
}
