package sourcecache

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// +kubebuilder:rbac:groups=tenderfleet.io,resources=syncedobjects;syncedobjectrevisions;rolloutstrategies,verbs=get;list;watch

// Start parses the existing objects, and subscribes to their changes.
func (c *Cache) Start(ctx context.Context) error {
	// The SyncedObjects come last, so that none is resolved more than once.
	err := reconciler.Follow(ctx, c.informers, &fleetv1.RolloutStrategy{}, c.putStrategy)
	if err == nil {
		err = reconciler.Follow(ctx, c.informers, &fleetv1.SyncedObjectRevision{}, c.putRevision)
	}
	if err == nil {
		err = reconciler.Follow(ctx, c.informers, &fleetv1.SyncedObject{}, c.putSyncedObject)
	}
	if ctx.Err() != nil {
		return nil
	}
	if err == nil {
		close(c.synced)
	}
	return err
}

// update changes the entries of a namespace under the lock, and then tells the subscribers.
func (c *Cache) update(namespace string, edit func(*update)) {
	c.mu.Lock()
	if c.namespaces[namespace] == nil {
		c.namespaces[namespace] = &namespaceEntries{
			byName: map[string]*Entry{}, byCluster: map[string][]*Entry{}, revisions: map[string][]*fleetv1.SyncedObjectRevision{},
			strategies: map[string]*rollout.Strategy{}, strategyVersions: map[string]objectVersion{},
		}
	}
	u := &update{namespaceEntries: c.namespaces[namespace], namespace: namespace, now: time.Now()}
	edit(u)
	c.mu.Unlock()
	for _, change := range u.changes {
		c.changes.Publish(change)
	}
}

// update collects the changes of one event.
type update struct {
	*namespaceEntries
	namespace string
	now       time.Time
	changes   []Change
}

// replace resolves an entry and stores it under a name. A nil entry deletes the one that is there.
func (u *update) replace(name string, entry *Entry) {
	old := u.byName[name]
	if old != nil {
		delete(u.byName, name)
		u.byCluster[old.OnlyCluster] = slices.DeleteFunc(u.byCluster[old.OnlyCluster], func(e *Entry) bool { return e == old })
		if len(u.byCluster[old.OnlyCluster]) == 0 {
			delete(u.byCluster, old.OnlyCluster)
		}
	}
	if entry == nil {
		u.lastDeletion = u.now
	} else {
		entry.resolve(u.namespaceEntries, old == nil, u.now)
		if old == nil || old.Source != entry.Source || !old.Rollout.Strategy.Same(entry.Rollout.Strategy) {
			entry.ParsedAt = u.now
		}
		// The order stays the same, because a View is compared with a later one.
		at, _ := slices.BinarySearchFunc(u.byCluster[entry.OnlyCluster], name, func(e *Entry, name string) int { return strings.Compare(e.Name, name) })
		u.byName[name], u.byCluster[entry.OnlyCluster] = entry, slices.Insert(u.byCluster[entry.OnlyCluster], at, entry)
	}
	if shared := old != nil && old.OnlyCluster == "" || entry != nil && entry.OnlyCluster == ""; shared && (entry == nil || entry.ParsedAt.Equal(u.now)) {
		u.lastSharedChange = u.now
	}
	if old == nil || entry == nil || old.Source != entry.Source || !old.Rollout.Same(entry.Rollout) {
		u.changes = append(u.changes, Change{NamespacedName: types.NamespacedName{Namespace: u.namespace, Name: name}, Old: old, New: entry})
	}
}

// edit replaces an entry, if there is one of that name, with a changed copy.
func (u *update) edit(name string, change func(*Entry)) {
	if old := u.byName[name]; old != nil {
		entry := *old
		change(&entry)
		u.replace(name, &entry)
	}
}

func (c *Cache) putSyncedObject(so *fleetv1.SyncedObject, deleted bool) {
	if deleted {
		c.update(so.Namespace, func(u *update) { u.replace(so.Name, nil) })
		return
	}
	old := c.Get(client.ObjectKeyFromObject(so))
	if old != nil && old.UID == so.UID && old.Generation == so.Generation && old.Rollout.Generated() == so.IsGenerated() {
		if !equality.Semantic.DeepEqual(old.stored, so.Status.Rollout) {
			c.update(so.Namespace, func(u *update) { u.edit(so.Name, func(entry *Entry) { entry.stored = so.Status.Rollout }) })
		}
		return
	}

	entry := &Entry{
		Source: render.ParsePacked(so), Key: client.ObjectKeyFromObject(so), UID: so.UID, Generation: so.Generation,
		UsesClusterValues: render.UsesClusterValues(&so.Spec), strategyName: so.Spec.RolloutStrategy, stored: so.Status.Rollout,
	}
	if !so.IsGenerated() {
		entry.Hash, entry.loaded = revision.Hash(&so.Spec), &loadedRevisions{}
	}
	c.update(so.Namespace, func(u *update) {
		if old := u.byName[so.Name]; old != nil && old.UID == so.UID && old.loaded != nil && entry.loaded != nil {
			entry.loaded, entry.assignment, entry.assignedRevision = old.loaded, old.assignment, old.assignedRevision
			entry.promotion, entry.promotionSeenAt = old.promotion, old.promotionSeenAt
		}
		u.replace(so.Name, entry)
	})
}

func (c *Cache) putRevision(object *fleetv1.SyncedObjectRevision, deleted bool) {
	c.update(object.Namespace, func(u *update) {
		name := object.Spec.SyncedObject
		u.revisions[name] = slices.DeleteFunc(u.revisions[name], func(r *fleetv1.SyncedObjectRevision) bool { return r.Name == object.Name })
		if !deleted {
			u.revisions[name] = append(u.revisions[name], object)
		} else if len(u.revisions[name]) == 0 {
			delete(u.revisions, name)
		}
		u.edit(name, func(*Entry) {})
	})
}

// objectVersion changes with an object's spec.
type objectVersion struct {
	uid        types.UID
	generation int64
}

func (c *Cache) putStrategy(object *fleetv1.RolloutStrategy, deleted bool) {
	c.update(object.Namespace, func(u *update) {
		switch version := (objectVersion{object.UID, object.Generation}); {
		case deleted:
			delete(u.strategies, object.Name)
			delete(u.strategyVersions, object.Name)
		case u.strategies[object.Name] != nil && u.strategyVersions[object.Name] == version:
			return
		default:
			u.strategies[object.Name], u.strategyVersions[object.Name] = rollout.Parse(object), version
		}
		u.lastStrategyChange = u.now
		for _, name := range slices.Collect(maps.Keys(u.byName)) {
			u.edit(name, func(*Entry) {})
		}
	})
}

// Assign gives the stages of the clusters in the rollout of one of a SyncedObject's revisions. They are kept only in memory.
func (c *Cache) Assign(key types.NamespacedName, uid types.UID, number int32, assignment rollout.Assignment) {
	if entry := c.Get(key); entry == nil || maps.Equal(entry.Assignment(number), assignment) && (entry.assignment == nil) == (assignment == nil) {
		return
	}
	c.update(key.Namespace, func(u *update) {
		u.edit(key.Name, func(entry *Entry) {
			if entry.UID == uid {
				entry.assignment, entry.assignedRevision = assignment, number
			}
		})
	})
}

// HasCurrentStrategies reports whether the cache has every RolloutStrategy of a namespace as the API server has it now, or newer.
func (c *Cache) HasCurrentStrategies(ctx context.Context, uncached client.Reader, namespace string) (bool, error) {
	live := &metav1.PartialObjectMetadataList{}
	live.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.RolloutStrategyKind + "List"))
	if err := uncached.List(ctx, live, client.InNamespace(namespace)); err != nil {
		return false, fmt.Errorf("listing the RolloutStrategies of namespace %s: %w", namespace, err)
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.namespaces[namespace]
	return !slices.ContainsFunc(live.Items, func(strategy metav1.PartialObjectMetadata) bool {
		return s == nil || s.strategyVersions[strategy.Name].uid != strategy.UID || s.strategyVersions[strategy.Name].generation < strategy.Generation
	}), nil
}

// StrategiesChangedSince reports whether a strategy of a namespace has changed in the cache since a moment.
func (c *Cache) StrategiesChangedSince(namespace string, moment time.Time) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.namespaces[namespace]
	return s != nil && s.lastStrategyChange.After(moment)
}
