package delivery

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/intern"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// frozenRetryInterval is how often the API server is asked whether the namespace or a CRD is still being deleted.
const frozenRetryInterval = 5 * time.Second

// frozenError names the namespace or CRD that is being deleted.
type frozenError string

func (e frozenError) Error() string {
	return string(e) + " is being deleted, so the index is frozen and the cluster keeps what it has: delivery resumes once it is back"
}

var errCacheBehind = errors.New("a change that may remove objects waits until the cache has caught up with the API server")

// removalCheck confirms with uncached reads each plan that could make a cluster prune something.
//
// Clusters and SyncedObjects arrive through separate watches, and either may lag. The cache can
// therefore show a combination that never existed, such as a Cluster's new labels without the
// SyncedObject that was created for them. A plan that changes which objects a release has is
// published only if the API server had that Cluster and those SyncedObjects at the same moment.
// The check looks only at the plan and its inputs, so the order of events does not matter to it.
type removalCheck struct {
	// cached is the informers' cache, which the source cache follows.
	uncached, cached client.Reader
	sourceCache      *sourcecache.Cache
	// sourceCacheWait is how long the source cache gets to catch up with a list, before the list is given up.
	sourceCacheWait time.Duration

	// offered has the set of objects that each release of a cluster was last published with.
	offered reconciler.ObjectMap[[]*offeredRelease]
	// changedAt is when the cache last showed an edit of a Cluster.
	changedAt reconciler.ObjectMap[time.Time]

	mu         sync.Mutex
	namespaces map[string]*namespaceReads
}

type offeredRelease struct {
	name    string
	objects plan.ObjectSet
}

var offeredReleases intern.Table[offeredRelease]

func newRemovalCheck(uncached, cached client.Reader, sourceCache *sourcecache.Cache) *removalCheck {
	return &removalCheck{uncached: uncached, cached: cached, sourceCache: sourceCache, sourceCacheWait: time.Second, namespaces: map[string]*namespaceReads{}}
}

func (c *removalCheck) readsOf(namespace string) *namespaceReads {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.namespaces[namespace] == nil {
		c.namespaces[namespace] = &namespaceReads{check: c, namespace: namespace}
	}
	return c.namespaces[namespace]
}

// allow returns nil if the releases, which were planned from cluster and view, may be published.
// It returns a frozenError during a teardown, and errCacheBehind if they must be planned again.
func (c *removalCheck) allow(ctx context.Context, cluster *fleetv1.Cluster, view sourcecache.View, record *state.Record, releases []plan.Decision) error {
	key := client.ObjectKeyFromObject(cluster)
	mayPrune, lastChange := c.mayPrune(key, record, releases), view.LastChange
	// Any deletion in the namespace counts as a change, so it is left out where it cannot matter.
	if view.LastDeletion.After(lastChange) && (mayPrune || mayLoseRelease(record, releases)) {
		lastChange = view.LastDeletion
	}

	reads := c.readsOf(cluster.Namespace)
	reads.mu.Lock()
	defer reads.mu.Unlock()
	reads.forgetOtherVersion(cluster)
	if err := reads.checkTeardown(ctx, lastChange); err != nil {
		return err
	}
	if c.sourceCache.StrategiesChangedSince(cluster.Namespace, view.At) {
		return errCacheBehind
	}
	if !mayPrune {
		return nil
	}
	if err := reads.confirm(ctx, cluster, view, lastChange); err != nil {
		return err
	}
	// The source cache has now caught up with the API server. The plan stands if that brought nothing new for this cluster.
	if !slices.Equal(c.sourceCache.View(key, record.Previous()).Sources, view.Sources) {
		return errCacheBehind
	}
	return nil
}

// mayPrune reports whether any release that the cluster may have gets another set of objects.
func (c *removalCheck) mayPrune(cluster types.NamespacedName, record *state.Record, releases []plan.Decision) bool {
	offered := c.offered.Get(cluster)
	for i := range releases {
		release := &releases[i]
		if !release.Action.Commands() && release.Removal == "" {
			continue
		}
		if at := findOffered(offered, i, release.Release); at >= 0 {
			if offered[at].objects != release.ObjectSet() {
				return true
			}
		} else if release.Removal != "" || record.Release(release.Release) != nil {
			return true // It was published before this controller started, with objects that are not known.
		}
	}
	return false
}

// mayLoseRelease reports whether a release leaves the index, is newly held, or comes from another SyncedObject.
func mayLoseRelease(record *state.Record, releases []plan.Decision) bool {
	kept := 0
	for i := range releases {
		release, last := &releases[i], record.Release(releases[i].Release)
		if last != nil && last.SyncedObject == release.SyncedObject && (!release.Why.Holds() || last.Held() != "") {
			kept++
		}
	}
	// Before the first index, the status may have been lost, and with it the record of what the cluster has.
	return kept < len(record.Releases) || record.Built.IsZero()
}

// published remembers which objects the releases of a cluster's new index have. A release that has left the index is remembered
// too, because a cluster that has not polled since then still has it.
func (c *removalCheck) published(cluster types.NamespacedName, releases []plan.Decision) {
	offered := c.offered.Get(cluster) // Only the worker that reconciles this cluster uses the slice.
	if offered == nil {
		offered = make([]*offeredRelease, 0, len(releases))
	}
	for i := range releases {
		release := &releases[i]
		if !release.Action.Commands() {
			continue
		}
		if next, at := (offeredRelease{release.Release, release.ObjectSet()}), findOffered(offered, i, release.Release); at < 0 {
			offered = append(offered, offeredReleases.Pointer(next))
		} else if *offered[at] != next {
			offered[at] = offeredReleases.Pointer(next)
		}
	}
	c.offered.Set(cluster, offered)
}

// clusterChanged notes an edit of a Cluster that a plan depends on. It may be taken back before the Cluster is planned again.
func (c *removalCheck) clusterChanged(cluster types.NamespacedName) {
	c.changedAt.Set(cluster, time.Now())
}

// forget drops what is known of a cluster that is no longer served.
func (c *removalCheck) forget(cluster types.NamespacedName) {
	c.offered.Forget(cluster)
	c.changedAt.Forget(cluster)
}

// findOffered returns the position of a release, or -1. It looks first where the release has its place in the plan.
func findOffered(offered []*offeredRelease, planned int, name string) int {
	if planned < len(offered) && offered[planned].name == name {
		return planned
	}
	return slices.IndexFunc(offered, func(release *offeredRelease) bool { return release.name == name })
}
