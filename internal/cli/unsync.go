package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) unsyncCommand() *cobra.Command {
	var (
		dryRun, wait bool
		timeout      time.Duration
	)
	cmd := &cobra.Command{
		Use:   "unsync NAME",
		Short: "Delete a SyncedObject, and its objects on the clusters",
		Long: `Delete a SyncedObject, and have its clusters remove its objects. An offline cluster does so when it reconnects.

Where another SyncedObject of the release selects a cluster, that one takes over instead. Namespaces, CRDs and
PersistentVolumeClaims stay unless they are annotated tenderfleet.io/prune: "true".

To delete a SyncedObject and leave its objects running, use kubectl delete while its deletionPolicy is Orphan.`,
		Example: `  tenderctl unsync -n stores pos --dry-run
  tenderctl unsync -n stores pos --wait`,
		Args: func(_ *cobra.Command, names []string) error {
			if len(names) != 1 {
				return errors.New("name one SyncedObject: tenderctl unsync NAME")
			}
			return nil
		},
		ValidArgsFunction: a.completeNames(fleetv1.SyncedObjectKind, ""),
		RunE: func(cmd *cobra.Command, names []string) error {
			ctx, obj := cmd.Context(), &fleetv1.SyncedObject{}
			f, err := a.fleet()
			if err != nil {
				return err
			}
			if err := f.find(ctx, names[0], obj); err != nil {
				return err
			}
			if dryRun {
				obj.Spec.DeletionPolicy, obj.DeletionTimestamp = fleetv1.DeletionPolicyDelete, new(metav1.Now())
				return a.previewChanges(ctx, f, obj, nil, false)
			}
			if err := f.unsync(ctx, obj); err != nil {
				return err
			}
			fmt.Fprintf(a.Out, "syncedobject/%s deleted: its clusters remove its objects, unless another supplies release %s\n", obj.Name, obj.ReleaseName())
			if wait {
				return a.waitForRemoval(ctx, f, obj, timeout)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Change nothing, and show which clusters would lose which objects")
	cmd.Flags().BoolVar(&wait, "wait", false, "Wait until it is gone from the hub and from every connected cluster")
	cmd.Flags().DurationVar(&timeout, "timeout", defaultRolloutTimeout, "How long --wait waits before it gives up")
	return cmd
}

// unsync sets deletionPolicy to Delete, and then deletes the SyncedObject.
func (f fleet) unsync(ctx context.Context, obj *fleetv1.SyncedObject) error {
	if owner := gitOpsOwner(obj); owner != "" {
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
func (f fleet) restoreDeletionPolicy(ctx context.Context, read *fleetv1.SyncedObject) error {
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
func (f fleet) setDeletionPolicy(ctx context.Context, read *fleetv1.SyncedObject, policy fleetv1.DeletionPolicy, finalizers ...string) (client.Object, error) {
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

// waitForRemoval waits until the SyncedObject is gone, and no connected cluster lists its release.
func (a *app) waitForRemoval(ctx context.Context, f fleet, removed *fleetv1.SyncedObject, timeout time.Duration) error {
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	progress := &progressLine{out: a.Out}
	defer progress.finish()

	total := 0
	err := a.follow(waiting, f, watchedKinds{removed, &fleetv1.Cluster{}}, func(cached client.Reader) (bool, error) {
		var (
			objects  fleetv1.SyncedObjectList
			clusters fleetv1.ClusterList
		)
		if err := errors.Join(cached.List(waiting, &objects), cached.List(waiting, &clusters)); err != nil {
			return true, err
		}
		connected, offline := 0, 0
		for _, cluster := range clusters.Items {
			has := slices.ContainsFunc(cluster.Status.Delivery.Releases, func(r fleetv1.ReleaseStatus) bool { return r.SyncedObject == removed.Name })
			switch {
			case has && view.IsConnected(&cluster):
				connected++
			case has:
				offline++
			}
		}
		total = max(total, connected+offline, 1)
		text := fmt.Sprintf("%s to go", counted(connected, "connected cluster"))
		if offline > 0 {
			text += fmt.Sprintf(", and %d offline", offline)
		}
		progress.show(total-connected-offline, total, text)
		return connected == 0 && (len(objects.Items) == 0 || objects.Items[0].UID != removed.UID), nil
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return errors.New("the wait was interrupted, and the removal goes on")
	case err != nil && waiting.Err() != nil:
		return fmt.Errorf("it is not removed after %s, and the removal goes on: see `tenderctl status -n %s --state removing,held`", timeout, f.namespace)
	}
	return err
}
