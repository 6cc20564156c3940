package manager

import (
	"testing"
	"testing/synctest"
	"unsafe"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cachetesting "k8s.io/client-go/tools/cache/testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestACachedVersionSharesTheLastOnesSpecOnlyWhileItIsEqual(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := cachetesting.NewFakeControllerSource()
		defer source.Shutdown()
		informer := newInformer(source, &fleetv1.SyncedObject{}, 0, nil)
		if err := informer.SetTransform(slim); err != nil {
			t.Fatal(err)
		}
		go informer.RunWithContext(t.Context())
		cached := func(manifests []byte) string {
			source.Modify(&fleetv1.SyncedObject{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shops", Name: "till"}, Spec: fleetv1.SyncedObjectSpec{Manifests: string(manifests)},
			})
			synctest.Wait()
			return informer.GetStore().List()[0].(*fleetv1.SyncedObject).Spec.Manifests
		}

		first, second := cached([]byte("version: 1")), cached([]byte("version: 1"))
		if unsafe.StringData(first) != unsafe.StringData(second) {
			t.Error("an equal spec is in memory twice")
		}
		if edited := cached([]byte("version: 2")); edited != "version: 2" {
			t.Errorf("the cache has %q after an edit to version 2", edited)
		}
	})
}
