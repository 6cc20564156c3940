package sourcecache

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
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
		err = c.informers.IndexField(ctx, &fleetv1.SyncedObject{}, clusterNameField, indexByClusterName)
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

// lastVersion is shared by all Caches, because the clusters' records outlast a change of configuration, which replaces the Cache.
var lastVersion atomic.Int64

// update changes the entries of a namespace under the lock, and then tells the subscribers.
func (c *Cache) update(namespace string, edit func(*update)) {
	c.mu.Lock()
	if c.namespaces[namespace] == nil {
		c.namespaces[namespace] = &namespaceEntries{
			byName: map[string]*Entry{}, byCluster: map[string][]*Entry{}, revisions: map[string][]*fleetv1.SyncedObjectRevision{},
			strategies: map[string]*rollout.Strategy{}, changes: map[string]Changes{},
			seen: map[string]objectVersions{fleetv1.SyncedObjectKind: {}, fleetv1.SyncedObjectRevisionKind: {}, fleetv1.RolloutStrategyKind: {}},
		}
	}
	c.version = lastVersion.Add(1)
	u := &update{namespaceEntries: c.namespaces[namespace], version: c.version, recording: c.expectsDecisions}
	edit(u)
	c.mu.Unlock()
	for _, change := range u.published {
		c.changes.Publish(change)
	}
}

// update collects the changes of one event.
type update struct {
	*namespaceEntries
	version   int64
	recording bool
	published []Change
}

// see notes an event of an object.
func (u *update) see(kind string, object metav1.Object, deleted bool) {
	if deleted {
		delete(u.seen[kind], object.GetName())
	} else {
		u.seen[kind].add(object)
	}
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
	if entry != nil {
		entry.resolve(u.namespaceEntries, old == nil, u.recording, time.Now())
		at, _ := slices.BinarySearchFunc(u.byCluster[entry.OnlyCluster], name, func(e *Entry, name string) int { return strings.Compare(e.Name, name) })
		u.byName[name], u.byCluster[entry.OnlyCluster] = entry, slices.Insert(u.byCluster[entry.OnlyCluster], at, entry)
	}
	u.record(old, entry)
}

// record notes the version in which one entry replaced another, if that can change a plan. One of them may be nil.
func (u *update) record(old, entry *Entry) {
	edited := old == nil || entry == nil || old.Source != entry.Source || !old.Rollout.Strategy.Same(entry.Rollout.Strategy)
	if edited || !old.Rollout.Same(entry.Rollout) {
		u.published = append(u.published, Change{NamespacedName: cmp.Or(entry, old).Key, Old: old, New: entry})
	} else if old.OnlyCluster == entry.OnlyCluster && slices.EqualFunc(old.History, entry.History, sameRevision) {
		return
	}
	changes := Changes{Any: u.version}
	if edited {
		changes.Edit = u.version
	}
	if entry == nil {
		u.lastDeletion = changes
	} else if edited {
		entry.Edited = u.version
	}
	for _, e := range []*Entry{old, entry} {
		if e != nil {
			u.changes[e.OnlyCluster] = later(u.changes[e.OnlyCluster], changes)
		}
	}
}

func sameRevision(a, b *fleetv1.SyncedObjectRevision) bool { return a.UID == b.UID }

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
		c.update(so.Namespace, func(u *update) {
			u.see(fleetv1.SyncedObjectKind, so, true)
			if u.byName[so.Name] != nil {
				u.replace(so.Name, nil)
			}
		})
		return
	}
	old := c.Get(client.ObjectKeyFromObject(so))
	if old != nil && old.IsOf(so) && old.Rollout.Generated() == so.IsGenerated() {
		c.update(so.Namespace, func(u *update) {
			u.see(fleetv1.SyncedObjectKind, so, false)
			if !equality.Semantic.DeepEqual(old.stored, so.Status.Rollout) {
				u.edit(so.Name, func(entry *Entry) { entry.stored = so.Status.Rollout })
			}
		})
		return
	}

	spec := parsedSpec{source: render.ParsePacked(so), usesClusterValues: render.UsesClusterValues(&so.Spec), read: so.ReadSource()}
	entry := &Entry{
		spec: spec, Source: spec.source, Key: client.ObjectKeyFromObject(so), UID: so.UID, Generation: so.Generation,
		UsesClusterValues: spec.usesClusterValues, strategyName: so.Spec.RolloutStrategy, stored: so.Status.Rollout,
	}
	if !so.IsGenerated() {
		entry.Hash, entry.loaded = revision.Hash(so.Resolved()), &loadedRevisions{}
	}
	c.update(so.Namespace, func(u *update) {
		u.see(fleetv1.SyncedObjectKind, so, false)
		if old := u.byName[so.Name]; old != nil && old.UID == so.UID && old.loaded != nil && entry.loaded != nil {
			entry.loaded, entry.assignment, entry.assignedRevision = old.loaded, old.assignment, old.assignedRevision
			entry.promotion, entry.promotionSeenAt = old.promotion, old.promotionSeenAt
		}
		u.replace(so.Name, entry)
	})
}

func (c *Cache) putRevision(object *fleetv1.SyncedObjectRevision, deleted bool) {
	c.update(object.Namespace, func(u *update) {
		u.see(fleetv1.SyncedObjectRevisionKind, object, deleted)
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

func (c *Cache) putStrategy(object *fleetv1.RolloutStrategy, deleted bool) {
	c.update(object.Namespace, func(u *update) {
		last := u.seen[fleetv1.RolloutStrategyKind][object.Name]
		u.see(fleetv1.RolloutStrategyKind, object, deleted)
		switch {
		case deleted:
			delete(u.strategies, object.Name)
		case last.uid == object.UID && last.generation == object.Generation:
			return
		default:
			u.strategies[object.Name] = rollout.Parse(object)
		}
		u.lastStrategyChange = u.version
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

// ExpectDecisions says that the syncedObject controller runs, and will call [Cache.Decided]. Call it before the manager starts.
func (c *Cache) ExpectDecisions() { c.expectsDecisions = true }

// Decided says that the syncedObject controller has done what it can for an entry, whether that gave it stages or not.
func (c *Cache) Decided(on *Entry) {
	if on.awaitsDecision() {
		c.update(on.Key.Namespace, func(u *update) {
			u.edit(on.Name, func(entry *Entry) { entry.decided = on.Edited })
		})
	}
}
