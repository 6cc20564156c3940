package harness

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Snapshot stands in for a snapshot of etcd, on an API server that tests share. It has the fleet's objects with their statuses.
type Snapshot struct {
	manager *Manager
	objects []unstructured.Unstructured
}

// Snapshot saves the fleet as it is now.
func (m *Manager) Snapshot(t T) Snapshot {
	t.Helper()
	snapshot := Snapshot{manager: m}
	for _, kind := range []string{"Cluster", "SyncedObject", "SyncedObjectRevision", "RolloutStrategy"} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(kind + "List"))
		Must(t, m.Hub.List(context.Background(), list, client.InNamespace(m.Fleet)))
		snapshot.objects = append(snapshot.objects, list.Items...)
	}
	return snapshot
}

// Restore puts the fleet back, with the same UIDs, and makes the Lease a day old. The manager's process must have ended.
// Only generations and resource versions do not go back.
func (s Snapshot) Restore(t T) {
	t.Helper()
	ctx, hub, saved := context.Background(), s.manager.Hub, sets.New[string]()
	for _, old := range s.objects {
		saved.Insert(string(old.GetUID()))
		live, restored := old.DeepCopy(), old.DeepCopy()
		Must(t, hub.Get(ctx, client.ObjectKeyFromObject(live), live))
		restored.SetResourceVersion(live.GetResourceVersion())
		Must(t, hub.Update(ctx, restored))
		restored.Object["status"] = old.Object["status"]
		if err := hub.Status().Update(ctx, restored); !apierrors.IsNotFound(err) { // Some kinds have no status.
			Must(t, err)
		}
	}
	for _, live := range s.manager.Snapshot(t).objects {
		if !saved.Has(string(live.GetUID())) {
			hub.MergePatch(t, &live, `{"metadata":{"finalizers":null}}`)
			Must(t, hub.Delete(ctx, &live))
		}
	}
	s.manager.AgeLease(t, 24*time.Hour)
}
