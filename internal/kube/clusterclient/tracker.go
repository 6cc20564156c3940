package clusterclient

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	expiring "k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// +kubebuilder:rbac:groups="",resources=secrets,verbs=get;list;watch
// +kubebuilder:rbac:groups=tenderfleet.io,resources=clusters;syncedobjects,verbs=get;list;watch

// writeRetention is how long a write is remembered. After that the cache is trusted again, even if it never
// catches up with the write, as happens when etcd is restored from a backup.
const writeRetention = 30 * time.Second

// The manager's own cache holds these kinds.
var (
	secretKind       = schema.GroupKind{Kind: "Secret"}
	syncedObjectKind = schema.GroupKind{Group: fleetv1.Group, Kind: fleetv1.SyncedObjectKind}
	clusterKind      = schema.GroupKind{Group: fleetv1.Group, Kind: fleetv1.ClusterKind}
)

// reference identifies an object. With an empty key, it identifies the kind's CRD.
type reference struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

// tracker remembers, for one controller, what was read for each Cluster and what was written.
type tracker struct {
	kinds *KindCache
	// written maps a reference to the resourceVersion of the controller's latest write.
	written *expiring.Expiring

	mu    sync.Mutex
	queue reconciler.Queue
	reads map[client.ObjectKey][]reference
	// readers maps an object to the names of the Clusters that read it. They are all in the object's namespace.
	readers map[reference][]string
}

func (k *KindCache) newTracker() *tracker {
	t := &tracker{
		kinds: k, written: expiring.NewExpiring(),
		reads: map[client.ObjectKey][]reference{}, readers: map[reference][]string{},
	}
	k.trackers = append(k.trackers, t)
	return t
}

// kindSources returns what the kinds that are watched on demand need.
func (t *tracker) kindSources() []source.Source {
	return []source.Source{
		reconciler.OnStart(func(_ context.Context, queue reconciler.Queue) {
			t.mu.Lock()
			defer t.mu.Unlock()
			t.queue = queue
		}),
		source.Kind[client.Object](t.kinds.mgr.GetCache(), reconciler.CRDMetadata(""), onChange(func(old, crd client.Object) {
			t.kinds.crdChanged(crd.GetName(), old == nil || old.GetGeneration() != crd.GetGeneration())
		})),
	}
}

// sources also returns the watches of the kinds that the manager's own cache holds.
func (t *tracker) sources() []source.Source {
	cache := t.kinds.mgr.GetCache()
	return append(t.kindSources(),
		source.Kind[client.Object](cache, reconciler.SecretMetadata(), onChange(func(_, secret client.Object) {
			t.objectChanged(reference{secretKind, client.ObjectKeyFromObject(secret)})
		})),
		source.Kind[client.Object](cache, &fleetv1.SyncedObject{}, onChange(func(old, synced client.Object) {
			// Status updates are ignored, because a rollout makes thousands of them.
			if old == nil || old.GetGeneration() != synced.GetGeneration() || !maps.Equal(old.GetLabels(), synced.GetLabels()) {
				t.objectChanged(reference{syncedObjectKind, client.ObjectKeyFromObject(synced)})
			}
		})),
	)
}

// onChange calls changed for every event but those of the initial list and of resyncs. old is nil if the object was created or deleted.
func onChange(changed func(old, obj client.Object)) handler.EventHandler {
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, _ reconciler.Queue) {
			if !e.IsInInitialList {
				changed(nil, e.Object)
			}
		},
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, _ reconciler.Queue) {
			if e.ObjectOld.GetUID() != e.ObjectNew.GetUID() {
				changed(nil, e.ObjectNew)
			} else if e.ObjectOld.GetResourceVersion() != e.ObjectNew.GetResourceVersion() {
				changed(e.ObjectOld, e.ObjectNew)
			}
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ reconciler.Queue) { changed(nil, e.Object) },
	}
}

// recordRead makes a change of an object reconcile a Cluster. Call it before the read, so that no change is missed in between.
func (t *tracker) recordRead(cluster client.ObjectKey, ref reference) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(t.reads[cluster], ref) {
		return
	}
	t.reads[cluster] = append(t.reads[cluster], ref)
	if ref.key.Name != "" {
		t.readers[ref] = append(t.readers[ref], cluster.Name)
	}
}

// forget drops the reads that were recorded for a deleted Cluster.
func (t *tracker) forget(cluster client.ObjectKey) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ref := range t.reads[cluster] {
		others := slices.DeleteFunc(t.readers[ref], func(name string) bool { return name == cluster.Name })
		if t.readers[ref] = others; len(others) == 0 {
			delete(t.readers, ref)
		}
	}
	delete(t.reads, cluster)
}

func (t *tracker) requeueAfter(cluster client.ObjectKey, after time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.queue.AddAfter(reconcile.Request{NamespacedName: cluster}, after)
}

func (t *tracker) objectChanged(ref reference) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range t.readers[ref] {
		t.queue.Add(reconcile.Request{NamespacedName: client.ObjectKey{Namespace: ref.key.Namespace, Name: name}})
	}
}

func (t *tracker) groupChanged(group string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for cluster, reads := range t.reads {
		if slices.ContainsFunc(reads, func(ref reference) bool { return ref.kind.Group == group }) {
			t.queue.Add(reconcile.Request{NamespacedName: cluster})
		}
	}
}

func (t *tracker) recordWrite(ref reference, version string) {
	if version != "" {
		t.written.Set(ref, version, writeRetention)
	}
}

// cacheIsStale reports whether a cached resourceVersion is older than the controller's latest write. It is empty if the cache lacks the object.
func (t *tracker) cacheIsStale(ref reference, cached string) bool {
	written, ok := t.written.Get(ref)
	if !ok {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(cached, written.(string))
	return cached == "" || err == nil && order < 0
}
