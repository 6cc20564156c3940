package syncedobject

import (
	"context"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/controllers"
)

// roster points at the cache's own Clusters, which are not to be changed. Listing
// the cache would copy the whole fleet for each SyncedObject, in each second of a rollout.
type roster struct {
	mu          sync.RWMutex
	byNamespace map[string]map[string]*fleetv1.Cluster
}

// follow returns the handler that keeps it current, with the Clusters that watches accepts.
func (r *roster) follow(watches func(client.Object) bool) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ controllers.Queue) { r.put(e.Object, watches(e.Object)) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ controllers.Queue) {
			r.put(e.ObjectNew, watches(e.ObjectNew))
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ controllers.Queue) { r.put(e.Object, false) },
	}
}

func (r *roster) put(obj client.Object, present bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	namespace := obj.GetNamespace()
	if !present {
		if delete(r.byNamespace[namespace], obj.GetName()); len(r.byNamespace[namespace]) == 0 {
			delete(r.byNamespace, namespace)
		}
		return
	}
	if r.byNamespace[namespace] == nil {
		r.byNamespace[namespace] = map[string]*fleetv1.Cluster{}
	}
	r.byNamespace[namespace][obj.GetName()] = obj.(*fleetv1.Cluster)
}

// in returns a namespace's Cluster of that name, or all of them for no name, in no order.
func (r *roster) in(namespace, name string) []*fleetv1.Cluster {
	r.mu.RLock()
	defer r.mu.RUnlock()
	clusters := r.byNamespace[namespace]
	if name == "" {
		return slices.AppendSeq(make([]*fleetv1.Cluster, 0, len(clusters)), maps.Values(clusters))
	}
	if cluster := clusters[name]; cluster != nil {
		return []*fleetv1.Cluster{cluster}
	}
	return nil
}
