package sourcecache

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// Entry is one generation of a SyncedObject, with the state of its rollout. It is immutable.
type Entry struct {
	// Source is the spec with the Secrets of its revision. If that revision stands in for a rolled back spec, it has that one's content.
	*render.Source
	Key        types.NamespacedName
	UID        types.UID
	Generation int64
	// Edited is the version in which the spec, or the strategy that it follows, last changed.
	Edited int64
	// UsesClusterValues says that what it delivers may depend on a Cluster's labels and values.
	UsesClusterValues bool
	// SpecIsRolledBack says that the newest revision brings a changed Secret with an earlier revision's content.
	SpecIsRolledBack bool
	// OnlyCluster names the one Cluster that the SyncedObject and all its revisions select. It is empty if there may be others.
	OnlyCluster string

	Rollout *rollout.Rollout
	// Hash identifies the content. It is empty for a SyncedObject that Tender generates, which has no revisions.
	Hash string
	// History has its revisions, without their content. Leftovers are those of an earlier SyncedObject of its name.
	History   revision.History
	Leftovers []*fleetv1.SyncedObjectRevision

	// spec is the parsed spec, and origin is what Source was made from beside it.
	spec   parsedSpec
	origin sourceOrigin
	// strategyName is spec.rolloutStrategy, and stored is status.rollout.
	strategyName string
	stored       *fleetv1.RolloutStatus
	// assignment has the stages of the clusters in the rollout of assignedRevision.
	assignment       rollout.Assignment
	assignedRevision int32
	// decided is the Edited of the last entry that the syncedObject controller has acted on, as far as delivery waited for that.
	decided int64
	// promotion is the stored time of the last promotion, and promotionSeenAt is when this cache learned of it.
	promotion, promotionSeenAt time.Time
	// loaded is shared by all entries of one SyncedObject. It is nil for one that Tender generates.
	loaded *loadedRevisions
}

// Assignment returns what [Cache.Assign] was last given for a revision, or nil.
func (e *Entry) Assignment(number int32) rollout.Assignment {
	if e.assignedRevision != number {
		return nil
	}
	return e.assignment
}

// awaitsDecision reports whether a recorded rollout lacks its stages, and the syncedObject controller has not acted on this edit.
func (e *Entry) awaitsDecision() bool {
	r := e.Rollout
	return e.decided < e.Edited && r.Revision > 0 && r.Unfinished() && !r.Started() && !e.Paused && !e.Deleting && e.Err == nil
}

// resolve fills in the fields that depend on the namespace's revisions and strategies. isNew says that the cache had no entry before,
// and recording that the syncedObject controller runs.
func (e *Entry) resolve(s *namespaceEntries, isNew, recording bool, now time.Time) {
	if e.Hash == "" {
		e.OnlyCluster = e.ClusterName
		e.Rollout = rollout.OfGenerated(s.strategies[fleetv1.DefaultRolloutStrategy])
		return
	}
	e.History, e.Leftovers = revision.HistoryOf(e.Name, e.UID, s.revisions[e.Name])
	status, recorded := rollout.Current(e.stored, e.History, e.Hash)
	e.Rollout = rollout.New(status, recorded, rollout.StrategyFor(e.strategyName, &status, s.strategies), e.History, e.Assignment(status.Revision))
	if recorded {
		status = e.History.WithSecrets(status)
	}
	if !recording && e.Rollout.Strategy == nil {
		status.Secrets = nil // No revision is going to bring a changed Secret.
	}
	e.resolveSource(&status)
	e.OnlyCluster = e.ClusterName

	// A cluster that was planned between the promotion and its arrival here has not been covered by it yet.
	if stored := e.Rollout.PromotedAt; !stored.Equal(e.promotion) {
		if e.promotion, e.promotionSeenAt = stored, stored; !isNew && !stored.IsZero() {
			e.promotionSeenAt = now
		}
	}
	e.Rollout.PromotedAt = e.promotionSeenAt

	if stable := e.Rollout.Stable; e.Rollout.Unfinished() && stable > 0 && e.History.Get(stable) == nil {
		e.OnlyCluster = "" // The missing revision may have selected others.
	}
	for _, selector := range e.Rollout.Selectors {
		if selector.ClusterName != e.ClusterName {
			e.OnlyCluster = ""
		}
	}
}

// Change describes a SyncedObject that was created or deleted, or whose spec or rollout has changed. Old or New may be nil.
type Change struct {
	types.NamespacedName
	Old, New *Entry
}

// OnlyStages reports whether nothing has changed but which clusters the rollout admits.
func (c Change) OnlyStages() bool {
	return c.Old != nil && c.New != nil && c.Old.Source == c.New.Source && c.Old.Rollout.SameButForStages(c.New.Rollout)
}

// OnlyClusters returns the names of the Clusters that the change can affect, if that is known without looking at every Cluster.
// A SyncedObject that was paused or removing may still supply clusters that it named earlier, which suppliesOnly rules out.
func (c Change) OnlyClusters(suppliesOnly func(syncedObject types.NamespacedName, cluster string) bool) (names []string, ok bool) {
	if old := c.Old; old != nil && (old.Err != nil || (old.Paused || old.Removes) && !suppliesOnly(c.NamespacedName, old.OnlyCluster)) {
		return nil, false
	}
	for _, entry := range []*Entry{c.Old, c.New} {
		if entry != nil {
			names = append(names, entry.OnlyCluster)
		}
	}
	return names, !slices.Contains(names, "")
}
