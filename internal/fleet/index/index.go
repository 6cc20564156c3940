// Package index has the fleet's Clusters by namespace, for the controllers that go through all of them at each edit.
// Listing the cache instead would copy the whole fleet each time.
//
// An Entry is in the index before any controller hears of it. So a Cluster that a controller does not find here is
// either gone or about to be enqueued.
package index

import (
	"context"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/kube/notify"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// Entry is one version of a Cluster. It is immutable.
type Entry struct {
	// Cluster is the cache's own copy, with its whole status.
	*fleetv1.Cluster
	Key types.NamespacedName
	// Watched is false if cache.watchFilter leaves the Cluster to another manager.
	Watched bool
	// Preexisting says that the Cluster was there when the Index started.
	Preexisting bool
	// Edited is the version of the index in which the Cluster's UID, spec or labels last changed.
	Edited int64
	Hash   view.ClusterHash
}

// Change describes an event of a Cluster. Before is nil if it is new, and After if it was deleted.
type Change struct {
	Key           types.NamespacedName
	Before, After *Entry
}

// Index follows the Clusters of a manager's cache.
type Index struct {
	informers cache.Informers
	options   reconciler.Options
	synced    chan struct{}
	changes   notify.Topic[Change]

	mu          sync.RWMutex
	version     int64
	watched     int
	byNamespace map[string]map[string]*Entry
}

// New returns an Index, to be added to the manager as a runnable.
func New(informers cache.Informers, watchFilter string) *Index {
	return &Index{
		informers:   informers,
		options:     reconciler.Options{WatchFilter: watchFilter},
		synced:      make(chan struct{}),
		byNamespace: map[string]map[string]*Entry{},
	}
}

// Start indexes the existing Clusters, and subscribes to their changes.
func (i *Index) Start(ctx context.Context) error {
	err := reconciler.Follow(ctx, i.informers, &fleetv1.Cluster{}, func(cluster *fleetv1.Cluster, deleted bool) {
		i.changes.Publish(i.put(cluster, deleted))
	})
	if ctx.Err() != nil {
		return nil
	}
	if err == nil {
		close(i.synced)
	}
	return err
}

func (i *Index) put(cluster *fleetv1.Cluster, deleted bool) Change {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.byNamespace[cluster.Namespace] == nil {
		i.byNamespace[cluster.Namespace] = map[string]*Entry{}
	}
	key, entries := client.ObjectKeyFromObject(cluster), i.byNamespace[cluster.Namespace]
	before := entries[key.Name]
	if before.IfWatched() != nil {
		i.watched--
	}
	if deleted {
		delete(entries, key.Name)
		return Change{Key: key, Before: before}
	}
	after := &Entry{Cluster: cluster, Key: key, Watched: i.options.Watches(cluster)}
	select {
	case <-i.synced:
		after.Preexisting = before != nil && before.UID == after.UID && before.Preexisting
	default:
		after.Preexisting = true
	}
	if before != nil && before.UID == after.UID && before.Generation == after.Generation && maps.Equal(before.Labels, after.Labels) {
		after.Edited, after.Hash = before.Edited, before.Hash
	} else {
		i.version++
		after.Edited, after.Hash = i.version, view.HashCluster(cluster)
	}
	if after.Watched {
		i.watched++
	}
	entries[key.Name] = after
	return Change{Key: key, Before: before, After: after}
}

// Source returns a controller source that calls enqueue for each Cluster that exists, and for each change. It may
// announce a Cluster as new twice. It keeps the controller from starting until every Cluster is in the index.
func (i *Index) Source(enqueue func(Change, reconciler.Queue)) source.SyncingSource {
	return reconciler.SyncedSource("Clusters", i.synced, func(ctx context.Context, queue reconciler.Queue) {
		i.changes.Subscribe(ctx, func(change Change) { enqueue(change, queue) })
		for _, entry := range i.Watched("") {
			enqueue(Change{Key: entry.Key, After: entry}, queue)
		}
	})
}

// Synced is closed once every Cluster is in the index.
func (i *Index) Synced() <-chan struct{} { return i.synced }

// Version counts the edits of Clusters that the index has seen.
func (i *Index) Version() int64 {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.version
}

// Len counts the Clusters that this manager looks after.
func (i *Index) Len() int {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.watched
}

// Get returns a Cluster that this manager looks after, or nil.
func (i *Index) Get(key types.NamespacedName) *Entry {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.byNamespace[key.Namespace][key.Name].IfWatched()
}

// IfWatched returns the entry if this manager looks after its Cluster, and otherwise nil. The receiver may be nil.
func (e *Entry) IfWatched() *Entry {
	if e == nil || !e.Watched {
		return nil
	}
	return e
}

// Watched returns the Clusters that this manager looks after, in one namespace or in all if it is empty, in no order.
func (i *Index) Watched(namespace string) []*Entry { return i.list(namespace, true) }

// Unwatched is [Index.Watched] for the Clusters that are left to other managers.
func (i *Index) Unwatched(namespace string) []*Entry { return i.list(namespace, false) }

func (i *Index) list(namespace string, watched bool) []*Entry {
	i.mu.RLock()
	defer i.mu.RUnlock()
	var found []*Entry
	for name, entries := range i.byNamespace {
		if namespace != "" && name != namespace {
			continue
		}
		for _, entry := range entries {
			if entry.Watched == watched {
				found = append(found, entry)
			}
		}
	}
	return found
}
