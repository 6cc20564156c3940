package compactstatus_test

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/compactstatus"
)

func clusterAt(resourceVersion string, appliedAt int64) *fleetv1.Cluster {
	cluster := &fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: "shop", UID: "uid", ResourceVersion: resourceVersion}}
	cluster.Status.Delivery = fleetv1.DeliveryStatus{
		Digest: "sha256:index",
		Releases: []fleetv1.ReleaseStatus{
			{Name: "new", State: fleetv1.ReleasePending},
			{Name: "pos", State: fleetv1.ReleaseApplied, AppliedAt: metav1.Unix(appliedAt, 0), LastDrift: &fleetv1.Drift{Objects: []string{"Secret/a"}}},
		},
		History: []fleetv1.ReleaseChange{{Release: "pos", Number: 2, State: fleetv1.ReleaseApplied, Time: metav1.Unix(appliedAt, 0)}},
	}
	return cluster
}

func TestAClusterComesBackAsItWasTaken(t *testing.T) {
	var store compactstatus.Store
	for _, want := range []*fleetv1.Cluster{clusterAt("1", 1e9), clusterAt("2", 2e9), {ObjectMeta: metav1.ObjectMeta{UID: "uid", ResourceVersion: "3"}}} {
		cached := want.DeepCopy()
		store.Take(cached)
		store.Take(cached)
		if status := cached.Status.Delivery; status.Releases != nil || status.History != nil {
			t.Errorf("the cached Cluster still has %+v", status)
		}
		if got, exists := store.Whole(cached); !exists || !reflect.DeepEqual(got, want) {
			t.Errorf("it exists: %t; (-want +got):\n%s", exists, cmp.Diff(want, got))
		}
	}
}

func TestAnEditOfAWholeClusterDoesNotReachTheStore(t *testing.T) {
	var store compactstatus.Store
	cached := clusterAt("1", 1e9)
	store.Take(cached)
	whole, _ := store.Whole(cached)
	whole.Status.Delivery.Releases[1].LastDrift.Objects[0] = "edited"
	if got := store.Release(cached, "pos").LastDrift.Objects[0]; got != "Secret/a" {
		t.Errorf("the store now has %q", got)
	}
}

func TestADeletedClusterIsNotMistakenForOneWithoutReleases(t *testing.T) {
	var store compactstatus.Store
	cached := clusterAt("1", 1e9)
	store.Take(cached)
	store.Forget(cached)
	if _, exists := store.Whole(cached); exists {
		t.Error("it still exists")
	}
}
