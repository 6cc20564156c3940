package reconciler

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get
// +kubebuilder:rbac:groups=apiextensions.k8s.io,resources=customresourcedefinitions,verbs=get

// DeletedContainer returns the kind and name of the namespace, or of one of Tender's CRDs, if that is being deleted, and otherwise "".
// Kubernetes then deletes the objects inside it although nobody asked for each of them, so their deletion must not remove anything else.
// The reader must be uncached, because a cache may show the objects' deletion before their container's.
func DeletedContainer(ctx context.Context, uncached client.Reader, namespace string) (string, error) {
	for _, obj := range []*metav1.PartialObjectMetadata{
		NamespaceMetadata(namespace), CRDMetadata(fleetv1.ClusterCRD), CRDMetadata(fleetv1.SyncedObjectCRD),
		CRDMetadata(fleetv1.RolloutStrategyCRD), CRDMetadata(fleetv1.SyncedObjectRevisionCRD), CRDMetadata(fleetv1.RolloutRequestCRD),
	} {
		what := obj.Kind + " " + obj.Name
		err := uncached.Get(ctx, client.ObjectKey{Name: obj.Name}, obj)
		if apierrors.IsNotFound(err) || err == nil && obj.DeletionTimestamp != nil {
			return what, nil
		}
		if err != nil {
			return "", fmt.Errorf("checking whether %s is being deleted: %w", what, err)
		}
	}
	return "", nil
}

// NamespaceMetadata returns an object into which a Namespace's metadata can be read.
func NamespaceMetadata(name string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// CRDMetadata returns an object into which a CustomResourceDefinition's metadata can be read.
func CRDMetadata(name string) *metav1.PartialObjectMetadata {
	kind := metav1.TypeMeta{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}
	return &metav1.PartialObjectMetadata{TypeMeta: kind, ObjectMeta: metav1.ObjectMeta{Name: name}}
}
