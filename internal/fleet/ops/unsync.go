package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Unsync sets deletionPolicy to Delete, and then deletes the SyncedObject.
func (f Fleet) Unsync(ctx context.Context, obj *fleetv1.SyncedObject) error {
	if owner := GitOpsOwner(obj); owner != "" {
		return fmt.Errorf("%s owns syncedobject/%s and would bring it back: "+
			"at its source, set spec.deletionPolicy to Delete, let that arrive, then remove it", owner, obj.Name)
	}
	// The finalizer is set together with the policy. Otherwise the object could be gone before the hub has added it.
	marked, err := f.setDeletionPolicy(ctx, obj, fleetv1.DeletionPolicyDelete, fleetv1.RemovalFinalizer)
	if err != nil {
		return fmt.Errorf("syncedobject/%s was not deleted: %w", obj.Name, err)
	}
	err = unlessEdited(ctx, f, marked, func(resourceVersion string) error {
		return f.Delete(ctx, obj, client.Preconditions{UID: &obj.UID, ResourceVersion: &resourceVersion})
	})
	if err == nil {
		return nil
	}
	return fmt.Errorf("syncedobject/%s was not deleted: %w", obj.Name, errors.Join(err, f.restoreDeletionPolicy(ctx, obj)))
}

// restoreDeletionPolicy takes back what an unsync that failed has set. Otherwise the next edit of the selector would prune.
func (f Fleet) restoreDeletionPolicy(ctx context.Context, read *fleetv1.SyncedObject) error {
	if read.Spec.DeletionPolicy == fleetv1.DeletionPolicyDelete {
		return nil
	}
	var latest fleetv1.SyncedObject
	err := f.Get(ctx, client.ObjectKeyFromObject(read), &latest)
	if err == nil && latest.UID == read.UID && latest.DeletionTimestamp == nil {
		_, err = f.setDeletionPolicy(ctx, &latest, read.Spec.DeletionPolicy)
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("its deletionPolicy may be left as Delete: set it back with `tenderctl sync %s --deletion-policy Orphan`: %w", read.Name, err)
	}
	return nil
}

// setDeletionPolicy returns the SyncedObject as it has become. It drops the finalizers of an earlier call that are not given again.
func (f Fleet) setDeletionPolicy(ctx context.Context, read *fleetv1.SyncedObject, policy fleetv1.DeletionPolicy, finalizers ...string) (client.Object, error) {
	applied := &unstructured.Unstructured{}
	applied.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectKind))
	applied.SetNamespace(read.Namespace)
	applied.SetName(read.Name)
	applied.SetUID(read.UID)
	applied.SetFinalizers(finalizers)
	if err := unstructured.SetNestedField(applied.Object, string(policy), "spec", "deletionPolicy"); err != nil {
		return nil, err
	}
	return applied, unlessEdited(ctx, f, read, func(resourceVersion string) error {
		applied.SetResourceVersion(resourceVersion)
		return f.Apply(ctx, client.ApplyConfigurationFromUnstructured(applied), client.FieldOwner(fieldManager), client.ForceOwnership)
	})
}

// AwaitRemoval waits until the SyncedObject is gone, and no connected cluster lists its release. show is told how many still do.
func (f Fleet) AwaitRemoval(ctx context.Context, removed *fleetv1.SyncedObject, timeout time.Duration, show func(connected, offline int)) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	supplied := func(release fleetv1.ReleaseStatus) bool { return release.SyncedObject == removed.Name }
	err := f.follow(waiting, Query{Clusters: &Filter{}, SyncedObjects: &Filter{Name: removed.Name}}, func(state State) (bool, error) {
		connected, offline := 0, 0
		for _, cluster := range state.Clusters {
			switch has := slices.ContainsFunc(cluster.Status.Delivery.Releases, supplied); {
			case has && view.IsConnected(&cluster):
				connected++
			case has:
				offline++
			}
		}
		show(connected, offline)
		return connected == 0 && (len(state.SyncedObjects) == 0 || state.SyncedObjects[0].UID != removed.UID), nil
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the wait was interrupted, and the removal goes on")
	case err != nil && waiting.Err() != nil:
		return fmt.Errorf("it is not removed after %s, and the removal goes on: see `tenderctl status -n %s --state removing,held`",
			timeout, f.Namespace)
	}
	return err
}
