// Package sourcecache parses each generation of a SyncedObject once, and shares the result between the delivery and syncedObject
// controllers.
package sourcecache

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/kube/notify"
)

// Entry is one generation of a SyncedObject.
type Entry struct {
	*render.Source
	UID        types.UID
	Generation int64
	// ParsedAt is when the entry was added. Every View that is taken later includes it.
	ParsedAt time.Time
	// UsesClusterValues says that what it delivers may depend on a Cluster's labels and values.
	UsesClusterValues bool
}

// Change describes a SyncedObject that was created, was deleted or has a new spec. Old or New may be nil.
type Change struct {
	types.NamespacedName
	Old, New *Entry
}

// OnlyClusters returns the names of the Clusters that the change can affect, if that is known without looking at every Cluster. It
// is not known for a SyncedObject that was invalid, paused or removing: it may still supply clusters that it named earlier.
func (c Change) OnlyClusters() (names []string, ok bool) {
	if old := c.Old; old != nil && (old.Err != nil || old.Paused || old.Removes) {
		return nil, false
	}
	for _, entry := range []*Entry{c.Old, c.New} {
		if entry != nil {
			names = append(names, entry.ClusterName)
		}
	}
	return names, !slices.Contains(names, "")
}

// Cache has an Entry for each SyncedObject in a manager's informer cache.
type Cache struct {
	informers cache.Informers
	synced    chan struct{}
	changes   notify.Topic[Change]

	mu         sync.RWMutex
	namespaces map[string]*namespaceEntries
}

// namespaceEntries has the entries of one namespace.
type namespaceEntries struct {
	byName map[string]*Entry
	// byCluster has those that name a cluster under that name, and the rest under "".
	// Most SyncedObjects of a large fleet are for one cluster, and the others need not look at them.
	byCluster map[string][]*Entry
	// lastDeletion is when an entry was last removed.
	lastDeletion time.Time
}

// candidates yields the entries that may select a cluster, and those that its previous releases name. The receiver may be nil.
func (s *namespaceEntries) candidates(cluster string, previous []fleetv1.ReleaseStatus) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		if s == nil {
			return
		}
		for _, entries := range [][]*Entry{s.byCluster[""], s.byCluster[cluster]} {
			for _, entry := range entries {
				if !yield(entry) {
					return
				}
			}
		}
		for _, release := range previous {
			entry := s.byName[release.SyncedObject]
			if entry != nil && entry.ClusterName != "" && entry.ClusterName != cluster && !yield(entry) {
				return
			}
		}
	}
}

// New returns a Cache, to be added to the manager as a runnable.
func New(informers cache.Informers) *Cache {
	return &Cache{informers: informers, synced: make(chan struct{}), namespaces: map[string]*namespaceEntries{}}
}

// Start parses the existing SyncedObjects, and subscribes to their changes.
func (c *Cache) Start(ctx context.Context) error {
	informer, err := c.informers.GetInformer(ctx, &fleetv1.SyncedObject{}, cache.BlockUntilSynced(false))
	if err != nil {
		return fmt.Errorf("watching SyncedObjects: %w", err)
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    c.put,
		UpdateFunc: func(_, obj any) { c.put(obj) },
		DeleteFunc: func(obj any) {
			if name, err := toolscache.DeletionHandlingObjectToName(obj); err == nil {
				c.replace(name.AsNamespacedName(), nil)
			}
		},
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("watching SyncedObjects: %w", err)
	}
	if err == nil && toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced) {
		close(c.synced)
	}
	return nil
}

func (c *Cache) put(obj any) {
	so, _ := obj.(*fleetv1.SyncedObject)
	key := types.NamespacedName{Namespace: so.Namespace, Name: so.Name}
	if old := c.Get(key); old == nil || old.UID != so.UID || old.Generation != so.Generation {
		c.replace(key, &Entry{Source: render.Parse(so), UID: so.UID, Generation: so.Generation, UsesClusterValues: render.UsesClusterValues(&so.Spec)})
	}
}

func (c *Cache) replace(key types.NamespacedName, entry *Entry) {
	c.mu.Lock()
	s, now := c.namespaces[key.Namespace], time.Now()
	if s == nil {
		s = &namespaceEntries{byName: map[string]*Entry{}, byCluster: map[string][]*Entry{}}
		c.namespaces[key.Namespace] = s
	}
	old := s.byName[key.Name]
	if old != nil {
		delete(s.byName, key.Name)
		s.byCluster[old.ClusterName] = slices.DeleteFunc(s.byCluster[old.ClusterName], func(e *Entry) bool { return e == old })
		if len(s.byCluster[old.ClusterName]) == 0 {
			delete(s.byCluster, old.ClusterName)
		}
	}
	if entry == nil {
		s.lastDeletion = now
	} else {
		entry.ParsedAt, s.byName[key.Name] = now, entry
		s.byCluster[entry.ClusterName] = append(s.byCluster[entry.ClusterName], entry)
	}
	c.mu.Unlock()
	c.changes.Publish(Change{NamespacedName: key, Old: old, New: entry})
}

// Get returns a SyncedObject's entry, or nil.
func (c *Cache) Get(key types.NamespacedName) *Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if s := c.namespaces[key.Namespace]; s != nil {
		return s.byName[key.Name]
	}
	return nil
}

// View is a snapshot of the SyncedObjects that matter to one cluster.
type View struct {
	// At is when the snapshot was taken.
	At      time.Time
	Sources []*render.Source
	// LastChange is when the newest of Sources was parsed. LastDeletion is when any SyncedObject of the namespace was last
	// deleted.
	LastChange, LastDeletion time.Time
}

// View returns the Sources that may select a cluster, and those that its previous releases name.
func (c *Cache) View(cluster types.NamespacedName, previous []fleetv1.ReleaseStatus) View {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s, view := c.namespaces[cluster.Namespace], View{At: time.Now()}
	if s == nil {
		return view
	}
	view.Sources, view.LastDeletion = make([]*render.Source, 0, len(s.byCluster[""])+len(s.byCluster[cluster.Name])), s.lastDeletion
	for entry := range s.candidates(cluster.Name, previous) {
		if view.Sources = append(view.Sources, entry.Source); entry.ParsedAt.After(view.LastChange) {
			view.LastChange = entry.ParsedAt
		}
	}
	return view
}

// ForOtherClusters counts the SyncedObjects of a cluster's namespace that name another cluster, and returns them if there are at most limit.
func (c *Cache) ForOtherClusters(cluster types.NamespacedName, limit int) (sources []*render.Source, count int) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.namespaces[cluster.Namespace]
	if s == nil {
		return nil, 0
	}
	if count = len(s.byName) - len(s.byCluster[""]) - len(s.byCluster[cluster.Name]); count > limit {
		return nil, count
	}
	for _, entry := range s.byName {
		if entry.ClusterName != "" && entry.ClusterName != cluster.Name {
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
	for entry := range c.namespaces[cluster.Namespace].candidates(cluster.Name, previous) {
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
	for entry := range c.namespaces[cluster.Namespace].candidates(cluster.Name, nil) {
		if match(entry) {
			keys = append(keys, types.NamespacedName{Namespace: cluster.Namespace, Name: entry.Name})
		}
	}
	return keys
}

// Keys returns the key of every SyncedObject.
func (c *Cache) Keys() []types.NamespacedName {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var keys []types.NamespacedName
	for namespace, s := range c.namespaces {
		for name := range s.byName {
			keys = append(keys, types.NamespacedName{Namespace: namespace, Name: name})
		}
	}
	return keys
}

// Copying returns the entries of a namespace that may copy the Secret of that name.
func (c *Cache) Copying(secret types.NamespacedName) []*Entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var entries []*Entry
	if s := c.namespaces[secret.Namespace]; s != nil {
		for _, entry := range s.byName {
			if entry.MayCopy(secret.Name) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Source returns a controller source that calls enqueue for each change. It keeps the controller from starting until every
// SyncedObject has been parsed, because one that is missing would look deleted.
func (c *Cache) Source(enqueue func(context.Context, Change, queue)) source.SyncingSource {
	return &changeSource{c, enqueue}
}

type changeSource struct {
	cache   *Cache
	enqueue func(context.Context, Change, queue)
}

func (s *changeSource) String() string { return "the parsed SyncedObjects" }

func (s *changeSource) Start(ctx context.Context, q queue) error {
	s.cache.changes.Subscribe(ctx, func(change Change) {
		select {
		case <-s.cache.synced:
			s.enqueue(ctx, change, q)
		default: // The controller has not started, and its own watches enqueue every object for it.
		}
	})
	return nil
}

func (s *changeSource) WaitForSync(ctx context.Context) error {
	select {
	case <-s.cache.synced:
		return nil
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("waiting for the list of SyncedObjects: %w", ctx.Err())
		}
		return nil
	}
}
