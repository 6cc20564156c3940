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

// SkipFieldValidation saves the API server from parsing a patch a second time to look for duplicate or unknown fields.
// Use it for a patch that is built from Go types, which cannot have any.
const SkipFieldValidation = client.FieldValidation(metav1.FieldValidationIgnore)

// FieldManager returns the field manager name of a controller.
func FieldManager(controller string) string { return "tender-" + controller }

// CompleteConditions sets the observed generation and the transition time of the conditions that a controller wants obj to have.
// A condition whose status is unchanged keeps its transition time. It reports whether any wanted condition differs from the current one.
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

// Status is a status, or the part of one that a controller writes.
type Status interface {
	fleetv1.ClusterStatus | fleetv1.SyncedObjectStatus | SourceOnly
}

// SourceOnly is status.source alone.
type SourceOnly struct {
	Source *fleetv1.SourceStatus `json:"source,omitempty"`
}

// Apply writes one controller's part of obj's status with server-side apply, and returns the new resourceVersion.
// It does not modify obj, so obj may be the cache's own copy. It is not an error if the object has been deleted or replaced.
func Apply[S Status](
	ctx context.Context, c client.Client, controller string, obj client.Object, status S,
) (string, error) {
	return apply(ctx, c, controller, obj, status, "")
}

// ApplyIfUnchanged is Apply for a status that follows from the stored one. It fails with a conflict if obj is out of date.
func ApplyIfUnchanged(ctx context.Context, c client.Client, controller string, obj client.Object, status fleetv1.SyncedObjectStatus) (string, error) {
	return apply(ctx, c, controller, obj, status, obj.GetResourceVersion())
}

func apply[S Status](
	ctx context.Context, c client.Client, controller string, obj client.Object, status S, resourceVersion string,
) (string, error) {
	gvk, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return "", err
	}
	write := func(status *S) (*metav1.PartialObjectMetadata, error) {
		// Asking for only the metadata in the response saves both sides from encoding the whole object.
		target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: obj.GetNamespace(), Name: obj.GetName()}}
		target.ResourceVersion = resourceVersion
		target.SetGroupVersionKind(gvk)
		patch, err := json.Marshal(struct {
			*metav1.PartialObjectMetadata
			Status *S `json:"status,omitempty"`
		}{target, status})
		if err != nil {
			return target, err
		}
		return target, c.Status().Patch(ctx, target, client.RawPatch(types.ApplyPatchType, patch),
			client.FieldOwner(FieldManager(controller)), client.ForceOwnership, SkipFieldValidation)
	}
	written, err := write(&status)
	if err == nil && written.UID != obj.GetUID() {
		// A status patch of a custom resource cannot have a UID precondition, so this one reached a new object of the same name. Undo it.
		written, err = write(nil)
	}
	if client.IgnoreNotFound(err) != nil {
		return "", fmt.Errorf("writing the status of %s %s: %w", gvk.Kind, client.ObjectKeyFromObject(obj), err)
	}
	return written.ResourceVersion, nil
}
