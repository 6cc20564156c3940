package owned

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Changing an owner reference, as after a restore, takes the right to delete.
// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects,verbs=get;create;update;delete

// Delivery is what one cluster is to receive.
type Delivery struct {
	Name string
	// Objects have their apiVersion and kind set.
	Objects    []client.Object
	SecretRefs []fleetv1.SecretRef
}

// Deliver creates or updates the SyncedObject <cluster>-<release>. That object is deleted with the Cluster, which removes nothing
// from the cluster itself. Users may pause, label and annotate it; any other edit of its spec is reverted.
func (o Owner) Deliver(ctx context.Context, c client.Client, release Delivery) error {
	objects, err := encode(release.Objects)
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
		// The CRD's defaults are spelled out, or each comparison would find a difference.
		synced.Spec = fleetv1.SyncedObjectSpec{
			ClusterName: o.Cluster.Name, Release: release.Name, Objects: objects, SecretRefs: release.SecretRefs,
			TargetNamespace: metav1.NamespaceDefault, Wait: new(true), Timeout: &metav1.Duration{Duration: 2 * time.Minute},
			Paused: synced.Spec.Paused, DeletionPolicy: fleetv1.DeletionPolicyOrphan,
		}
		return nil
	})
	return err
}

func encode(objects []client.Object) ([]runtime.RawExtension, error) {
	var encoded []runtime.RawExtension
	for _, obj := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj.DeepCopyObject())
		if err != nil {
			return nil, err
		}
		// A Go type has an empty status, and perhaps an empty spec, that its author never wrote.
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

// Namespace returns a Namespace with only a name, which a cluster creates if it lacks it.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// ConfigMap returns a ConfigMap to deliver.
func ConfigMap(namespace, name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Data:       data,
	}
}
