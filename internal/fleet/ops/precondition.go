package ops

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

var errEditedSinceRead = errors.New("someone else changed it while this command ran: look at what they did before you run it again")

// conflictRetries outlast a burst of writes to the status.
var conflictRetries = wait.Backoff{Steps: 500, Duration: 5 * time.Millisecond, Jitter: 4}

// unlessEdited calls write, which must make resourceVersion its precondition. After a conflict it calls it again with the newest one,
// unless the object's spec, labels or owner are no longer as they were read. So the manager's writes of the status fail no command.
func unlessEdited(ctx context.Context, hub client.Client, read client.Object, write func(resourceVersion string) error) error {
	kind, err := hub.GroupVersionKindFor(read)
	if err != nil {
		return err
	}
	resourceVersion := read.GetResourceVersion()
	return retry.RetryOnConflict(conflictRetries, func() error {
		conflict := write(resourceVersion)
		if !apierrors.IsConflict(conflict) {
			return conflict
		}
		latest := &metav1.PartialObjectMetadata{}
		latest.SetGroupVersionKind(kind)
		if err := hub.Get(ctx, client.ObjectKeyFromObject(read), latest); client.IgnoreNotFound(err) != nil {
			return err
		}
		if latest.UID != read.GetUID() || latest.Generation != read.GetGeneration() ||
			!maps.Equal(latest.Labels, read.GetLabels()) || GitOpsOwner(latest) != GitOpsOwner(read) {
			return errEditedSinceRead
		}
		resourceVersion = latest.ResourceVersion
		return conflict
	})
}

// patchUnlessEdited writes what differs between old and obj, and leaves the result in obj.
func patchUnlessEdited(ctx context.Context, hub client.Client, old, obj client.Object) error {
	base := old.DeepCopyObject().(client.Object)
	return unlessEdited(ctx, hub, old, func(resourceVersion string) error {
		base.SetResourceVersion(resourceVersion)
		return hub.Patch(ctx, obj, client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{}))
	})
}

// replaceSpecUnlessEdited is patchUnlessEdited for a SyncedObject's spec and annotations. Among a chart's values, null takes a default away,
// and a merge patch cannot write that.
func replaceSpecUnlessEdited(ctx context.Context, hub client.Client, old, obj *fleetv1.SyncedObject) error {
	if obj.Spec.Helm == nil {
		return patchUnlessEdited(ctx, hub, old, obj)
	}
	return unlessEdited(ctx, hub, old, func(resourceVersion string) error {
		patch := fmt.Appendf(nil, `[{"op":"replace","path":"/metadata/resourceVersion","value":%q}`, resourceVersion)
		spec, specErr := json.Marshal(obj.Spec)
		annotations, err := json.Marshal(obj.Annotations)
		if err := errors.Join(specErr, err); err != nil {
			return err
		}
		patch = fmt.Appendf(patch, `,{"op":"replace","path":"/spec","value":%s},{"op":"add","path":"/metadata/annotations","value":%s}]`, spec, annotations)
		return hub.Patch(ctx, obj, client.RawPatch(types.JSONPatchType, patch))
	})
}

// createUnlessTaken creates an object that did not exist when it was looked for.
func createUnlessTaken(ctx context.Context, hub client.Writer, obj client.Object) error {
	err := hub.Create(ctx, obj)
	if apierrors.IsAlreadyExists(err) {
		return errEditedSinceRead
	}
	return err
}
