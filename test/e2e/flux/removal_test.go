package flux_test

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestUnsyncRemovesAllButWhatHoldsData(t *testing.T) {
	f := steadyFleet(t)
	f.sync(t, "data", note("data", "goes")+`---
{apiVersion: v1, kind: Namespace, metadata: {name: flux-system, annotations: {tenderfleet.io/prune: "true"}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: data-kept, labels: {team: data}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: data-pruned, annotations: {tenderfleet.io/prune: "true"}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, namespace: data-kept}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
`+crd("Datum"), "--cluster", "south", "--health-check=false", "--wait")

	f.unsync(t, "data")
	f.south.waitState(t, "data", "")
	for obj, want := range map[*unstructured.Unstructured]bool{
		object("v1", "ConfigMap", "default", "data"):                                            false,
		object("v1", "Namespace", "", "data-pruned"):                                            false,
		object("v1", "Namespace", "", "data-kept"):                                              true,
		object("v1", "Namespace", "", "flux-system"):                                            true,
		object("v1", "PersistentVolumeClaim", "data-kept", "data"):                              true,
		object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "datums.example.com"): true,
	} {
		if got := f.south.has(t, obj); got != want {
			t.Errorf("the edge has %s %s: want %t, got %t", obj.GetKind(), obj.GetName(), want, got)
		}
	}
	f.south.waitGone(t, kustomization("tender-data"))
	f.south.waitGone(t, ociRepository("tender-data"))
}

func TestDeletingASyncedObjectLeavesItsObjects(t *testing.T) {
	f := steadyFleet(t)
	synced := f.sync(t, "orphaned", note("orphaned", "stays"), "--cluster", "north", "--wait")
	uid := f.north.waitNote(t, "orphaned", "stays")

	harness.Must(t, f.Hub.Delete(t.Context(), synced))
	f.north.waitGone(t, kustomization("tender-orphaned"))
	f.north.catchUp(t)
	f.north.mustKeep(t, "orphaned", "stays", uid)
}

func TestTendersOwnFluxObjectsAreRefused(t *testing.T) {
	f := steadyFleet(t)
	const root = "{apiVersion: source.toolkit.fluxcd.io/v1, kind: OCIRepository, metadata: {name: tender, namespace: flux-system}, spec: {suspend: true}}"
	const message = "is how Tender reaches the cluster"
	if out := f.tenderctl(t, root, "sync", "own", "-f", "-", "--cluster", "north"); out.Code != 1 || !strings.Contains(out.Stderr, message) {
		t.Errorf("sync ended with %+v", out)
	}

	synced := f.syncedObject("own")
	synced.Spec = fleetv1.SyncedObjectSpec{ClusterName: "north", Manifests: root}
	f.Hub.MustCreate(t, synced)
	f.north.waitState(t, "own", fleetv1.ReleaseHeld, message)
	f.north.catchUp(t, "own")
	f.sync(t, "own", note("own", "still polling"), "--wait")
}
