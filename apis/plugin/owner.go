package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Owner creates and updates the objects that one plugin keeps for one Cluster, and never changes another object of the same name.
// It recognizes its objects by their labels, because labels survive a restore from a backup and UIDs do not.
type Owner struct {
	Cluster *fleetv1.Cluster
	// Component is the plugin's name.
	Component string
}

// Labels returns the labels that mark an object as the owner's.
func (o Owner) Labels() labels.Set {
	return labels.Set{fleetv1.ClusterLabel: o.Cluster.Name, fleetv1.ComponentLabel: o.Component}
}

// Owns reports whether an object has the owner's labels.
func (o Owner) Owns(obj client.Object) bool {
	has := obj.GetLabels()
	return has[fleetv1.ClusterLabel] == o.Cluster.Name && has[fleetv1.ComponentLabel] == o.Component
}

// Ensure reads the object that obj names into obj, calls mutate to bring it to the desired state, and creates or updates it if that
// changed anything. If the object exists and is not the owner's, Ensure writes nothing and returns a [*NameTakenError].
func (o Owner) Ensure(ctx context.Context, c client.Client, obj client.Object, mutate func() error) (controllerutil.OperationResult, error) {
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return controllerutil.OperationResultNone, err
	}
	result, err := controllerutil.CreateOrUpdate(ctx, c, obj, func() error {
		if obj.GetResourceVersion() != "" && !o.Owns(obj) {
			return &NameTakenError{Kind: kind.Kind, Name: obj.GetName(), Labels: o.Labels()}
		}
		orphaned := obj.GetResourceVersion() != "" && !metav1.IsControlledBy(obj, o.Cluster)
		if err := mutate(); err != nil {
			return err
		}
		if orphaned && metav1.IsControlledBy(obj, o.Cluster) {
			if err := CheckAdoption(ctx, c, obj); err != nil {
				return err
			}
		}
		// This comes last, because mutate may have replaced the labels.
		obj.SetLabels(labels.Merge(obj.GetLabels(), o.Labels()))
		return nil
	})
	if status := apierrors.APIStatus(nil); errors.As(err, &status) {
		return result, fmt.Errorf("reconciling %s %s: %w", kind.Kind, obj.GetName(), err)
	}
	if result != controllerutil.OperationResultNone {
		log.FromContext(ctx).V(1).Info("Wrote an object", "kind", kind.Kind, "object", obj.GetName(), "result", result)
	}
	return result, err
}

// Adopt makes the Cluster the controller of an object in its namespace, so that garbage collection deletes the object with the Cluster.
// It changes only obj in memory, so call it from the mutate function of Ensure.
func (o Owner) Adopt(obj client.Object) {
	ours := metav1.OwnerReference{
		APIVersion: fleetv1.GroupVersion.String(), Kind: fleetv1.ClusterKind, Name: o.Cluster.Name, UID: o.Cluster.UID, Controller: new(true),
	}
	references := slices.Clone(obj.GetOwnerReferences())
	if i := slices.IndexFunc(references, func(r metav1.OwnerReference) bool { return r.APIVersion == ours.APIVersion && r.Kind == ours.Kind }); i >= 0 {
		references[i] = ours
	} else {
		references = append(references, ours)
	}
	obj.SetOwnerReferences(references)
}

// CheckAdoption returns a conflict if the controller that obj has just been given is gone, or is being deleted. Ensure calls it.
//
// A deletion with --cascade=orphan takes an object's owner away, and a cache may show that before it shows the deletion. To put the owner
// back then would have the object deleted. So the reader must ask the API server, as a plugin's client does for its own Cluster.
func CheckAdoption(ctx context.Context, reader client.Reader, obj client.Object) error {
	owner := metav1.GetControllerOfNoCopy(obj)
	live := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: owner.APIVersion, Kind: owner.Kind}}
	if err := reader.Get(ctx, client.ObjectKey{Namespace: obj.GetNamespace(), Name: owner.Name}, live); client.IgnoreNotFound(err) != nil {
		return err
	}
	if live.UID != owner.UID || live.DeletionTimestamp != nil {
		return apierrors.NewConflict(schema.GroupResource{Resource: owner.Kind}, owner.Name, errors.New("it has been deleted"))
	}
	return nil
}

// NameTakenError reports that an object exists but does not belong to the owner that needs its name.
type NameTakenError struct {
	Kind, Name string
	// Labels are those that would hand the object over to the owner.
	Labels labels.Set
}

func (e *NameTakenError) Error() string {
	return fmt.Sprintf("%s %s exists and is not this Cluster's, so it is left alone: delete it, or hand it over with the labels %s",
		e.Kind, e.Name, e.Labels)
}
