package sourcecache

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// View is a snapshot of the SyncedObjects that matter to one cluster.
type View struct {
	// At is when the snapshot was taken, and Version is the cache's at that moment.
	At      time.Time
	Version int64

	Sources []*render.Source
	// Rollouts has an entry for each of Sources.
	Rollouts []*rollout.Rollout
	// Last has the last changes that can matter to the cluster, and Shared those that can matter to other clusters too.
	Last, Shared Changes

	cluster  types.NamespacedName
	previous []fleetv1.ReleaseStatus
	entries  []*Entry
}

// Changes has the versions in which a group of SyncedObjects last changed.
type Changes struct {
	// Edit is when one was created or deleted, or got another spec or strategy.
	Edit int64
	// Any also counts the changes of their rollouts and revisions.
	Any int64
}

func later(a, b Changes) Changes { return Changes{Edit: max(a.Edit, b.Edit), Any: max(a.Any, b.Any)} }

// View returns the Sources that may select a cluster, and those that its previous releases name.
func (c *Cache) View(cluster types.NamespacedName, previous []fleetv1.ReleaseStatus) View {
	c.mu.RLock()
	defer c.mu.RUnlock()
	view := View{At: time.Now(), Version: c.version, cluster: cluster, previous: previous}
	s := c.in(cluster.Namespace)
	view.entries = slices.Collect(s.candidates(cluster.Name, previous))
	view.Sources, view.Rollouts = make([]*render.Source, len(view.entries)), make([]*rollout.Rollout, len(view.entries))
	for i, entry := range view.entries {
		view.Sources[i], view.Rollouts[i] = entry.Source, entry.Rollout
	}
	view.Shared = s.changes[""]
	view.Last = later(view.Shared, s.changes[cluster.Name])
	for _, release := range previous {
		if entry := s.byName[release.SyncedObject]; entry != nil {
			view.Last = later(view.Last, s.changes[entry.OnlyCluster])
		} else {
			view.Last = later(view.Last, s.lastDeletion)
		}
	}
	return view
}

// IsCurrent reports whether nothing that matters to a View's cluster has changed since it was taken.
func (c *Cache) IsCurrent(view View) bool {
	return c.View(view.cluster, view.previous).Last == view.Last
}

// StrategiesChangedSince reports whether a strategy of a View's namespace has changed since it was taken.
func (c *Cache) StrategiesChangedSince(view View) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.in(view.cluster.Namespace).lastStrategyChange > view.Version
}

// AwaitsStages reports whether the syncedObject controller is about to give the clusters of a rollout their stages.
// Those are kept only in memory, and a plan without them would withdraw each pending offer only to make it again.
func (c *Cache) AwaitsStages(view View) bool {
	return c.expectsDecisions && slices.ContainsFunc(view.entries, (*Entry).awaitsDecision)
}
