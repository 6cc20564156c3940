package sourcecache

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/kube/notify"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// Cache has an Entry for each SyncedObject in a manager's informer cache.
type Cache struct {
	informers cache.Cache
	// uncached reads the content of revisions, which the informers do not keep.
	uncached client.Reader
	synced   chan struct{}
	changes  notify.Topic[Change]
	// expectsDecisions says that the syncedObject controller runs.
	expectsDecisions bool

	mu         sync.RWMutex
	version    int64
	namespaces map[string]*namespaceEntries
}

// namespaceEntries has the entries of one namespace.
type namespaceEntries struct {
	byName map[string]*Entry
	// byCluster has those that name a cluster under that name, and the rest under "".
	// Most SyncedObjects of a large fleet are for one cluster, and the others need not look at them.
	byCluster map[string][]*Entry
	// changes has the same keys as byCluster, and keeps them after their last entry has left.
	changes map[string]Changes
	// lastDeletion is the last removal of any entry, and lastStrategyChange the version in which a strategy last changed.
	lastDeletion       Changes
	lastStrategyChange int64
	// seen has each object as its last event showed it, by kind.
	seen map[string]objectVersions

	strategies map[string]*rollout.Strategy
	// revisions has the revisions of each SyncedObject by its name, without their content.
	revisions map[string][]*fleetv1.SyncedObjectRevision
}

// in returns the entries of a namespace, for reading under the lock.
func (c *Cache) in(namespace string) *namespaceEntries {
	return cmp.Or(c.namespaces[namespace], noEntries)
}

var noEntries = &namespaceEntries{}

// candidates yields the entries that may select a cluster, and those that its previous releases name.
func (s *namespaceEntries) candidates(cluster string, previous []fleetv1.ReleaseStatus) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, entries := range [][]*Entry{s.byCluster[""], s.byCluster[cluster]} {
			for _, entry := range entries {
				if !yield(entry) {
					return
				}
			}
		}
		for _, release := range previous {
			entry := s.byName[release.SyncedObject]
			if entry != nil && entry.OnlyCluster != "" && entry.OnlyCluster != cluster && !yield(entry) {
				return
			}
		}
	}
}

// New returns a Cache, to be added to the manager as a runnable.
func New(informers cache.Cache, uncached client.Reader) *Cache {
	return &Cache{informers: informers, uncached: uncached, synced: make(chan struct{}), namespaces: map[string]*namespaceEntries{}}
}

// Source returns a controller source that calls enqueue for each change. It keeps the controller from starting until every
// SyncedObject has been parsed, because one that is missing would look deleted.
func (c *Cache) Source(enqueue func(Change, reconciler.Queue)) source.SyncingSource {
	return reconciler.SyncedSource("SyncedObjects", c.synced, func(ctx context.Context, queue reconciler.Queue) {
		c.changes.Subscribe(ctx, func(change Change) {
			select {
			case <-c.synced:
				enqueue(change, queue)
			default: // The controller has not started, and its own watches enqueue every object for it.
			}
		})
	})
}

// Get returns a SyncedObject's entry, or nil.
func (c *Cache) Get(key types.NamespacedName) *Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.in(key.Namespace).byName[key.Name]
}

// Version returns the version of the last change.
func (c *Cache) Version() int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.version
}

// ForOtherClusters counts the SyncedObjects of a cluster's namespace that name another cluster, and returns them if there are at most limit.
func (c *Cache) ForOtherClusters(cluster types.NamespacedName, limit int) (sources []*render.Source, count int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.in(cluster.Namespace)
	if count = len(s.byName) - len(s.byCluster[""]) - len(s.byCluster[cluster.Name]); count > limit {
		return nil, count
	}
	for _, entry := range s.byName {
		if entry.OnlyCluster != "" && entry.OnlyCluster != cluster.Name {
			sources = append(sources, entry.Source)
		}
	}
	return sources, count
}

// SourcesOfRelease returns those Sources of a cluster's [View] that belong to one release.
func (c *Cache) SourcesOfRelease(cluster types.NamespacedName, release string, previous []fleetv1.ReleaseStatus) []*render.Source {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var sources []*render.Source
	for entry := range c.in(cluster.Namespace).candidates(cluster.Name, previous) {
		if entry.Release == release {
			sources = append(sources, entry.Source)
		}
	}
	return sources
}

// Matching returns the keys of the SyncedObjects that may select a cluster, and that match accepts. match must not call the Cache.
func (c *Cache) Matching(cluster types.NamespacedName, match func(*Entry) bool) []types.NamespacedName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []types.NamespacedName
	for entry := range c.in(cluster.Namespace).candidates(cluster.Name, nil) {
		if match(entry) {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

// Keys returns the key of every SyncedObject.
func (c *Cache) Keys() []types.NamespacedName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []types.NamespacedName
	for _, s := range c.namespaces {
		for _, entry := range s.byName {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

// Copying returns the SyncedObjects of a namespace, and their earlier revisions that are in use, that may copy the Secret of that name.
func (c *Cache) Copying(secret types.NamespacedName) []*render.Source {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var sources []*render.Source
	for _, entry := range c.in(secret.Namespace).byName {
		sources = append(sources, entry.Source)
		if entry.loaded != nil {
			for _, source := range entry.loaded.sources.Range {
				sources = append(sources, source.(*render.Source))
			}
		}
	}
	return slices.DeleteFunc(sources, func(source *render.Source) bool { return source == nil || !source.MayCopy(secret.Name) })
}
