package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Delivery is a release for one cluster: a set of objects that the cluster's Flux applies together.
type Delivery struct {
	// Name is the release's name. A plugin with one release uses its own name.
	Name string
	// Objects are applied to the cluster. One with no namespace goes into the namespace default.
	// An object needs its apiVersion and kind set only if the client does not know its Go type.
	Objects []client.Object
	// SecretRefs name the Secrets in the Cluster's namespace that are copied to the cluster. Each needs the label tenderfleet.io/syncable.
	SecretRefs []fleetv1.SecretRef
}

// Deliver creates or updates the SyncedObject <cluster>-<release>. That object is deleted with the Cluster, which removes nothing from the
// cluster itself. Users may pause, label and annotate it. Any other edit is reverted, at once if the plugin watches SyncedObjects.
func (o Owner) Deliver(ctx context.Context, c client.Client, release Delivery) error {
	objects, err := encode(c, release.Objects)
	if err != nil {
		return err
	}
	name := fleetv1.SyncedObjectName(o.Cluster.Name, release.Name)
	synced := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: o.Cluster.Namespace, Name: name}}
	_, err = o.Ensure(ctx, c, synced, func() error {
		if slices.EqualFunc(synced.Spec.Objects, objects, sameJSON) {
			objects = synced.Spec.Objects
		}
		o.Adopt(synced)
		// The CRD's defaults are set here too. Otherwise the spec would always differ from the stored one.
		synced.Spec = fleetv1.SyncedObjectSpec{
			ClusterName: o.Cluster.Name, Release: release.Name, Objects: objects, SecretRefs: release.SecretRefs,
			TargetNamespace: metav1.NamespaceDefault, Wait: new(true), Timeout: &metav1.Duration{Duration: 2 * time.Minute},
			RevisionHistoryLimit: new(int32(fleetv1.DefaultRevisionHistoryLimit)),
			Paused:               synced.Spec.Paused, DeletionPolicy: fleetv1.DeletionPolicyOrphan,
		}
		return nil
	})
	return err
}

func encode(c client.Client, objects []client.Object) ([]runtime.RawExtension, error) {
	var encoded []runtime.RawExtension
	for _, obj := range objects {
		typed := obj.DeepCopyObject()
		if typed.GetObjectKind().GroupVersionKind().Empty() {
			kind, err := c.GroupVersionKindFor(typed)
			if err != nil {
				return nil, fmt.Errorf("set the apiVersion and kind of %s: %w", obj.GetName(), err)
			}
			typed.GetObjectKind().SetGroupVersionKind(kind)
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		if err != nil {
			return nil, err
		}
		// Converting a Go type adds an empty status, and sometimes an empty spec, which the caller did not ask for.
		delete(fields, "status")
		if spec, found, _ := unstructured.NestedMap(fields, "spec"); found && len(spec) == 0 {
			delete(fields, "spec")
		}
		raw, err := json.Marshal(fields)
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, runtime.RawExtension{Raw: raw})
	}
	return encoded, nil
}

// sameJSON compares two objects by content, since the API server may format their JSON differently.
func sameJSON(a, b runtime.RawExtension) bool {
	var x, y unstructured.Unstructured
	return bytes.Equal(a.Raw, b.Raw) || x.UnmarshalJSON(a.Raw) == nil && y.UnmarshalJSON(b.Raw) == nil && equality.Semantic.DeepEqual(x, y)
}
