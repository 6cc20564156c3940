package delivery

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// frozenError names the namespace or CRD that is being deleted.
type frozenError string

func (e frozenError) Error() string {
	return string(e) + " is being deleted, so the index is frozen and the cluster keeps what it has: delivery resumes once it is back"
}

// removalCheck confirms a plan with uncached reads, before it is published.
//
// Each kind arrives through its own watch, and any may lag. The caches can therefore show a combination that never
// existed, such as a Cluster's new labels without the SyncedObject that was created for them. The invariants are:
//
//  1. No index is published while the namespace or a CRD is being deleted, or from an edit whose strategy has yet to arrive.
//  2. A plan that changes which objects a release has is published only if the API server had its inputs together: the
//     Cluster, the SyncedObjects with their rollouts' stored status, their revisions, the strategies, and an open window.
//  3. A read vouches only for inputs that were in the caches before it began. Versions tell that, and not clocks.
//  4. The verdict follows from the plan and its inputs, so the order of events does not matter.
//  5. The result of a read is immutable, and serves every cluster that it vouches for. No lock is held during a request.
//
// So an edit for the whole fleet costs a few lists, and a change of one cluster's own SyncedObject costs the same in any fleet.
type removalCheck struct {
	uncached client.Reader
	sources  *sourcecache.Cache
	clusters *index.Index

	// offered has the set of objects that each release of a cluster was last published with, by the release's name.
	// Only the worker that reconciles a cluster uses its map.
	offered   reconciler.ObjectMap[map[string]plan.ObjectSet]
	teardowns sharedRead[teardown]
	snapshots sharedRead[snapshot]
}

// allow returns nil if the decisions, which were made from cluster and view, may be published.
// It returns a frozenError during a teardown, and sourcecache.ErrBehind if they must be made again.
func (c *removalCheck) allow(ctx context.Context, cluster *index.Entry, view sourcecache.View, record *state.Record, decisions []plan.Decision) error {
	if !c.mayPrune(cluster.Key, record, decisions) {
		err := c.checkTeardown(ctx, cluster.Namespace, view.Last.Edit)
		if err == nil && c.sources.StrategiesChangedSince(view) {
			return sourcecache.ErrBehind
		}
		return err
	}
	if err := c.checkTeardown(ctx, cluster.Namespace, view.Last.Any); err != nil {
		return err
	}
	if err := c.confirm(ctx, cluster, view, lastOpening(view.At, decisions)); err != nil {
		return err
	}
	// The source cache has now caught up. The plan stands if that brought nothing new for this cluster.
	if !c.sources.IsCurrent(view) {
		return sourcecache.ErrBehind
	}
	return nil
}

// checkTeardown keeps the first invariant, with a read that began after a version of the source cache.
func (c *removalCheck) checkTeardown(ctx context.Context, namespace string, version int64) error {
	found, err := c.teardowns.get(namespace,
		func(last *teardown) bool {
			return last.sources >= version && (last.container == "" || time.Since(last.ended) < refusalLifetime)
		},
		func() (*teardown, error) { return c.readTeardown(ctx, namespace) })
	if err == nil && found.container != "" {
		return frozenError(found.container)
	}
	return err
}

// confirm makes sure that the API server had this Cluster at a moment when it had the view's inputs too, provided that
// the view is still current afterwards. The inputs existed before the snapshot began, and still did after it read the Cluster.
func (c *removalCheck) confirm(ctx context.Context, cluster *index.Entry, view sourcecache.View, notBefore time.Time) error {
	found, err := c.snapshots.get(cluster.Namespace,
		func(last *snapshot) bool {
			isNewer := last.index >= cluster.Edited && last.sources >= view.Shared.Any && !last.began.Before(notBefore)
			return isNewer && (last.has(cluster) || time.Since(last.ended) < refusalLifetime)
		},
		func() (*snapshot, error) { return c.readSnapshot(ctx, cluster.Namespace) })
	switch {
	case err != nil:
		return err
	case !found.has(cluster):
		return sourcecache.ErrBehind
	case found.sources >= view.Last.Any:
		return nil
	}
	return c.confirmOwnChange(ctx, cluster, view)
}

// lastOpening returns the last moment at which a window may have opened for the decisions, which is a whole minute.
// It is zero if they follow no strategy. The result keeps now's monotonic reading.
func lastOpening(now time.Time, decisions []plan.Decision) time.Time {
	if !slices.ContainsFunc(decisions, func(decision plan.Decision) bool { return decision.Staged }) {
		return time.Time{}
	}
	return now.Add(now.Truncate(time.Minute).Sub(now))
}

// confirmOwnChange is for a cluster whose own SyncedObjects are all that has changed since the last snapshot. A fleet may
// have thousands of those, so it lists none.
//
// The informer of SyncedObjects has a state that the API server had at some moment since the snapshot. If the Cluster has
// been the same from the snapshot until now, the API server had the two together. checkTeardown has seen to the strategies.
func (c *removalCheck) confirmOwnChange(ctx context.Context, cluster *index.Entry, view sourcecache.View) error {
	live := &metav1.PartialObjectMetadata{}
	live.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.ClusterKind))
	if err := c.uncached.Get(ctx, cluster.Key, live); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the Cluster %s before a change that may remove objects: %w", cluster.Name, err)
	}
	if live.ResourceVersion != cluster.ResourceVersion {
		return sourcecache.ErrBehind
	}
	if err := c.sources.CatchUpWithInformer(ctx, view); err != nil {
		return err
	}
	return c.sources.CatchUpWithRevisions(ctx, view)
}

// mayPrune reports whether any release that the cluster may have gets another set of objects.
func (c *removalCheck) mayPrune(cluster types.NamespacedName, record *state.Record, decisions []plan.Decision) bool {
	offered := c.offered.Get(cluster)
	return slices.ContainsFunc(decisions, func(decision plan.Decision) bool {
		if !decision.Action.Commands() && decision.Removal == "" {
			return false
		}
		if objects, known := offered[decision.Release]; known {
			return objects != decision.ObjectSet()
		}
		// It may have been published before this controller started, with objects that are not known.
		return decision.Removal != "" || record.Release(decision.Release) != nil
	})
}

// published remembers which objects the releases of a cluster's new index have. A release that has left the index is remembered
// too, because a cluster that has not polled since then still has it.
func (c *removalCheck) published(cluster types.NamespacedName, decisions []plan.Decision) {
	offered := c.offered.Get(cluster)
	if offered == nil {
		offered = map[string]plan.ObjectSet{}
		c.offered.Set(cluster, offered)
	}
	for i := range decisions {
		if decision := &decisions[i]; decision.Action.Commands() {
			offered[decision.Release] = decision.ObjectSet()
		}
	}
}
