package sourcecache

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// ErrBehind says that a watch lags, so what was read from a cache must not be acted on yet.
var ErrBehind = errors.New("the change waits until the cache has caught up with the API server")

// catchUpWait is how long the cache gets to catch up with a list. It is usually a moment behind, and waiting spares listing again.
const catchUpWait = time.Second

// objectVersion identifies one state of an object. It is zero for one that does not exist.
type objectVersion struct {
	uid             types.UID
	generation      int64
	resourceVersion string
}

// objectVersions has the objects of one kind and namespace, by name.
type objectVersions map[string]objectVersion

func (v objectVersions) add(object metav1.Object) {
	v[object.GetName()] = objectVersion{object.GetUID(), object.GetGeneration(), object.GetResourceVersion()}
}

// CatchUp returns once the cache has a namespace's SyncedObjects, revisions and strategies as the API server had them
// during the call, or newer. If that takes too long, it returns ErrBehind.
func (c *Cache) CatchUp(ctx context.Context, namespace string) error {
	for _, kind := range []string{fleetv1.SyncedObjectKind, fleetv1.SyncedObjectRevisionKind, fleetv1.RolloutStrategyKind} {
		if err := c.catchUp(ctx, namespace, kind, "", c.seen(namespace, kind)); err != nil {
			return err
		}
	}
	return nil
}

// CatchUpWithStrategies is [Cache.CatchUp] for the strategies alone. One that is applied together with an edit arrives
// through another watch, and the edit must not go everywhere because it came first.
func (c *Cache) CatchUpWithStrategies(ctx context.Context, namespace string) error {
	return c.catchUp(ctx, namespace, fleetv1.RolloutStrategyKind, "", c.seen(namespace, fleetv1.RolloutStrategyKind))
}

// CatchUpWithRevisions is [Cache.CatchUp] for the revisions of a View's SyncedObjects alone.
func (c *Cache) CatchUpWithRevisions(ctx context.Context, view View) error {
	var owners []string
	known := objectVersions{}
	for _, entry := range view.entries {
		if entry.Rollout.Generated() {
			continue
		}
		owner := fleetv1.SyncedObjectLabelValue(entry.Name)
		owners = append(owners, owner)
		for _, revision := range entry.History {
			if revision.Labels[fleetv1.SyncedObjectLabel] == owner {
				known.add(revision)
			}
		}
	}
	if len(owners) == 0 {
		return nil
	}
	selector, err := labels.NewRequirement(fleetv1.SyncedObjectLabel, selection.In, owners)
	if err != nil {
		return err
	}
	return c.catchUp(ctx, view.cluster.Namespace, fleetv1.SyncedObjectRevisionKind, selector.String(), known)
}

// CatchUpWithInformer returns once the cache has a View's SyncedObjects, and any others that may select its cluster, as
// the informer has them. It makes no request. The informer always has a state that the API server had, whereas this
// cache gets the differences one by one after a watch has been down.
func (c *Cache) CatchUpWithInformer(ctx context.Context, view View) error {
	known, live := objectVersions{}, objectVersions{}
	for _, entry := range view.entries {
		known[entry.Name] = objectVersion{uid: entry.UID}
		so := &fleetv1.SyncedObject{}
		if err := c.informers.Get(ctx, entry.Key, so, client.UnsafeDisableDeepCopy); err == nil {
			live.add(so)
		} else if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, name := range []string{view.cluster.Name, anyCluster} {
		var list fleetv1.SyncedObjectList
		naming := client.MatchingFields{clusterNameField: name}
		if err := c.informers.List(ctx, &list, client.InNamespace(view.cluster.Namespace), naming, client.UnsafeDisableDeepCopy); err != nil {
			return err
		}
		for i := range list.Items {
			live.add(&list.Items[i])
		}
	}
	return c.await(ctx, view.cluster.Namespace, fleetv1.SyncedObjectKind, known, live)
}

// clusterNameField is the informer's index of SyncedObjects by the cluster that they name. Those that name none are under anyCluster.
const (
	clusterNameField = "spec.clusterName"
	anyCluster       = "*"
)

func indexByClusterName(object client.Object) []string {
	return []string{cmp.Or(object.(*fleetv1.SyncedObject).Spec.ClusterName, anyCluster)}
}

// seen returns a copy of the versions that the cache has of one kind.
func (c *Cache) seen(namespace, kind string) objectVersions {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return maps.Clone(c.in(namespace).seen[kind])
}

// catchUp lists the objects that match a label selector, and waits for them. known are those that the cache has of them.
func (c *Cache) catchUp(ctx context.Context, namespace, kind, selector string, known objectVersions) error {
	live := objectVersions{}
	if err := reconciler.EachMetadata(ctx, c.uncached, namespace, kind, selector, live.add); err != nil {
		return err
	}
	return c.await(ctx, namespace, kind, known, live)
}

// await waits until the cache has seen each live object, and the deletion of each other one that it knew before they were read.
func (c *Cache) await(ctx context.Context, namespace, kind string, known, live objectVersions) error {
	for name := range known {
		if _, exists := live[name]; !exists {
			live[name] = objectVersion{}
		}
	}
	err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, catchUpWait, true, func(context.Context) (bool, error) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		seen := c.in(namespace).seen[kind]
		maps.DeleteFunc(live, func(name string, wanted objectVersion) bool { return hasReached(known[name], seen[name], wanted) })
		return len(live) == 0, nil
	})
	if err != nil {
		return ErrBehind
	}
	return nil
}

// hasReached reports whether a cache that went from one state of an object to another has reached or passed a third.
func hasReached(before, now, wanted objectVersion) bool {
	switch {
	case wanted.uid == "":
		return now.uid != before.uid
	case wanted.uid != now.uid:
		return wanted.uid == before.uid // It has been deleted since.
	}
	order, err := resourceversion.CompareResourceVersion(now.resourceVersion, wanted.resourceVersion)
	return now == wanted || err == nil && order > 0
}
