// Package owned creates and updates the objects that a controller or plugin derives from a Cluster.
// It never changes an object that only happens to have one of their names.
package owned

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Owner is a controller or plugin that reconciles one Cluster. It recognizes its objects
// by their labels, because labels survive a restore from a backup and UIDs do not.
type Owner struct {
	Cluster   *fleetv1.Cluster
	Component string
}

// Labels returns the labels that mark an object as the owner's.
func (o Owner) Labels() labels.Set {
	return labels.Set{fleetv1.ClusterLabel: o.Cluster.Name, fleetv1.ComponentLabel: o.Component}
}

// Owns reports whether an object is the owner's.
func (o Owner) Owns(obj client.Object) bool {
	has := obj.GetLabels()
	return has[fleetv1.ClusterLabel] == o.Cluster.Name && has[fleetv1.ComponentLabel] == o.Component
}

// Key returns the key of the named object in the Cluster's namespace.
func (o Owner) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: o.Cluster.Namespace, Name: name}
}

// NameTakenError says that a derived name belongs to somebody else's object.
type NameTakenError struct {
	Kind, Name string
	// Labels are those that would hand the object over to the owner.
	Labels labels.Set
}

func (e *NameTakenError) Error() string {
	return fmt.Sprintf("%s %s exists and is not this Cluster's, so it is left alone: delete it, or hand it over with the labels %s", e.Kind, e.Name, e.Labels)
}

// Ensure reads the object that obj names, has mutate bring it to the wanted state,
// and creates or updates it if that changed anything. It returns a *TakenError,
// and writes nothing, if the object is not the owner's.
func (o Owner) Ensure(ctx context.Context, c client.Client, obj client.Object, mutate func() error) (controllerutil.OperationResult, error) {
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return controllerutil.OperationResultNone, err
	}
	result, err := controllerutil.CreateOrUpdate(ctx, c, obj, func() error {
		if obj.GetResourceVersion() == "" {
			obj.SetLabels(labels.Merge(obj.GetLabels(), o.Labels()))
		} else if !o.Owns(obj) {
			return &NameTakenError{Kind: kind.Kind, Name: obj.GetName(), Labels: o.Labels()}
		}
		return mutate()
	})
	if status := apierrors.APIStatus(nil); errors.As(err, &status) {
		return result, fmt.Errorf("keeping %s %s: %w", kind.Kind, obj.GetName(), err)
	}
	if result != controllerutil.OperationResultNone {
		log.FromContext(ctx).V(1).Info("Wrote an object", "kind", kind.Kind, "object", obj.GetName(), "result", result)
	}
	return result, err
}

// Adopt makes the Cluster an object's controller, so that garbage collection deletes the two together.
func (o Owner) Adopt(obj client.Object) {
	apiVersion := fleetv1.GroupVersion.String()
	ours := metav1.OwnerReference{APIVersion: apiVersion, Kind: fleetv1.ClusterKind, Name: o.Cluster.Name, UID: o.Cluster.UID, Controller: new(true)}
	references := slices.Clone(obj.GetOwnerReferences())
	if i := slices.IndexFunc(references, func(r metav1.OwnerReference) bool { return r.APIVersion == apiVersion && r.Kind == ours.Kind }); i >= 0 {
		references[i] = ours
	} else {
		references = append(references, ours)
	}
	obj.SetOwnerReferences(references)
}

// Delete deletes an object only if it has not changed since it was read. It does nothing if the deletion has already begun.
func Delete(ctx context.Context, c client.Client, obj client.Object) error {
	if obj.GetDeletionTimestamp() != nil {
		return nil
	}
	err := c.Delete(ctx, obj, client.Preconditions{UID: new(obj.GetUID()), ResourceVersion: new(obj.GetResourceVersion())})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting %s %s: %w", obj.GetObjectKind().GroupVersionKind().Kind, obj.GetName(), err)
	}
	return nil
}
