package install

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/manifests"
)

func shippedRecord(t *testing.T, namespace string) record {
	t.Helper()
	objects, err := manifests.Objects(namespace)
	if err != nil {
		t.Fatal(err)
	}
	var configMap corev1.ConfigMap
	for _, obj := range objects {
		if obj.GetName() == manifests.ReleaseConfigMap {
			err = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &configMap)
		}
	}
	r, parseErr := parseRecord(configMap)
	if err != nil || parseErr != nil {
		t.Fatal(err, parseErr)
	}
	return r
}

func TestTheShippedInventoryIsTheOneThatInitRecords(t *testing.T) {
	distribution := Embedded(config.Loader{})
	objects, err := distribution.shippedObjects(manifests.Namespace)
	if err != nil {
		t.Fatal(err)
	}
	want := formatInventory(distribution.record(manifests.Namespace, objects).objects)
	if diff := cmp.Diff(want, formatInventory(shippedRecord(t, manifests.Namespace).objects)); diff != "" {
		t.Errorf("the inventory in manager.yaml (-want +got):\n%s", diff)
	}
}

func TestAnInventoryThatWasMovedToAnotherNamespaceListsNoObjects(t *testing.T) {
	if got := shippedRecord(t, "elsewhere").objects; len(got) > 0 {
		t.Errorf("it claims another manager's objects: %v", got)
	}
}
