// Package state keeps in memory what each cluster was offered, what it has reported, and when the hub last heard from it. It
// receives the events that Flux posts. It never calls the API server: the controllers write its records to statuses.
package state

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/notify"
)

// Change tells subscribers that a Record has changed.
type Change struct {
	Cluster types.NamespacedName
	// Before and After are zero where there was, or is, no record.
	Before, After Record
	// Reindex asks for the index to be published again: it depends on what changed, or the cluster could not pull.
	Reindex bool
}

// Store holds a Record for each cluster. It keeps them when a change of configuration rebuilds the controllers.
type Store struct {
	// DisconnectAfter returns how long a cluster that polls at an interval may be silent before it counts as disconnected. The
	// interval is zero if it is not known.
	DisconnectAfter func(pollInterval time.Duration) time.Duration
	// PollInterval, if set, returns the configured interval. It is assumed for a cluster that has joined and whose status records none.
	PollInterval func() time.Duration
	Now          func() time.Time
	// Identity returns the hub's current identity. Without it, no identity counts as lost.
	Identity func() HubIdentity
	// RestoredAt, if set, returns the last time that the hub started after a long absence, or zero.
	RestoredAt func() time.Time
	// Ramps has whose turn it is to change. Steered has each release whose ramp a person has just approved or promoted.
	Ramps   ramp.Ramps
	Steered notify.Topic[types.NamespacedName]
	// Ledger has the tokens of each name that a Cluster has had. Unlike the records, it outlasts the Clusters.
	Ledger  tokens.Ledger
	Changes notify.Topic[Change]
	// Awaited has each cluster whose poll waits for its next index.
	Awaited notify.Topic[types.NamespacedName]

	// rolloutOf is set by IdentifyWith.
	rolloutOf atomic.Pointer[func(syncedObject types.NamespacedName) *rollout.Rollout]

	mu      sync.RWMutex
	records map[types.NamespacedName]*Record
	counts  supplyCounts
	// outdatedAt is when each namespace last had a change for many clusters.
	outdatedAt map[string]time.Time
}

// SuppliesOnly reports whether no record has a release from a SyncedObject, apart from that of one cluster of its namespace.
func (s *Store) SuppliesOnly(syncedObject types.NamespacedName, cluster string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	count, record := s.counts[syncedObject], s.records[types.NamespacedName{Namespace: syncedObject.Namespace, Name: cluster}]
	return count == 0 || count == 1 && record != nil && record.From(syncedObject.Name) != nil
}

// Get returns a cluster's record.
func (s *Store) Get(cluster types.NamespacedName) (Record, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if record := s.records[cluster]; record != nil {
		return *record, true
	}
	return Record{}, false
}

// RecordFor returns a Cluster's record. Until there is one, the Cluster's status stands in for it.
func (s *Store) RecordFor(cluster *fleetv1.Cluster) Record {
	if record, ok := s.Get(types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}); ok && record.UID == cluster.UID {
		return record
	}
	return s.RecordOf(cluster)
}

// Len is the number of records.
func (s *Store) Len() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.records)
}

// Each calls visit for every record. visit must not call the Store, nor keep the pointer.
func (s *Store) Each(visit func(types.NamespacedName, *Record)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for cluster, record := range s.records {
		visit(cluster, record)
	}
}

// Track returns a Cluster's record, which it creates from the status if there is none.
// From then on, the tokens that the Cluster's spec allows are accepted.
func (s *Store) Track(cluster *fleetv1.Cluster) Record {
	key := types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}
	s.mu.Lock()
	defer s.mu.Unlock()
	record := s.records[key]
	if record == nil || record.UID != cluster.UID {
		if s.records == nil {
			s.records, s.counts = map[types.NamespacedName]*Record{}, supplyCounts{}
		}
		if record != nil {
			s.counts.replace(key.Namespace, record.Releases, nil)
		}
		record = new(s.RecordOf(cluster))
		s.counts.replace(key.Namespace, nil, record.Releases)
		s.records[key] = record
	}
	record.tracked.generation, record.tracked.token = cluster.Generation, cluster.Spec.Token
	record.tracked.clusterInputs = clusterInputs{cluster.Labels, cluster.Spec.Values}
	current := s.Ledger.Get(key).Current
	record.tracked.oldestToken, record.tracked.incarnation = current.Oldest(), current.Incarnation
	return *record
}

// Forget drops a cluster's record.
func (s *Store) Forget(cluster types.NamespacedName) {
	s.mu.Lock()
	record := s.records[cluster]
	if delete(s.records, cluster); record != nil {
		s.counts.replace(cluster.Namespace, record.Releases, nil)
	}
	s.mu.Unlock()
	if record != nil {
		s.Changes.Publish(Change{Cluster: cluster, Before: *record})
	}
}

// Clear drops every record, without publishing a Change.
func (s *Store) Clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records, s.counts = nil, nil
	s.Ramps.Clear()
}

// update edits a record, and publishes a Change if edit says that there was one, or the index has to ask for other reports.
// edit must replace Releases rather than change it in place.
func (s *Store) update(cluster types.NamespacedName, edit func(*Record) (changed, reindex bool)) {
	s.mu.Lock()
	record := s.records[cluster]
	if record == nil {
		s.mu.Unlock()
		return
	}
	before := *record
	changed, reindex := edit(record)
	after := *record
	s.counts.replace(cluster.Namespace, before.Releases, after.Releases)
	s.mu.Unlock()
	if changed || after.LinkOutdated() && !before.LinkOutdated() {
		s.Changes.Publish(Change{Cluster: cluster, Before: before, After: after, Reindex: reindex})
	}
}

// Attempt says what an attempt to publish planned from.
type Attempt struct {
	// At is when its inputs were read, and Sources is the version that the source cache had then.
	At      time.Time
	Sources int64
}

// Index is what a cluster's index says.
type Index struct {
	Digest         string
	Entries        []Entry
	Link           flux.Link
	OrphanedCharts []string
}

// Published records a cluster's new index. It does not keep the slice of entries.
func (s *Store) Published(cluster types.NamespacedName, attempt Attempt, index Index) {
	entries, link := index.Entries, index.Link
	// If the hub sees each poll, it knows that a cluster which has not polled still has its old index.
	polled := !link.Registry
	s.update(cluster, func(record *Record) (bool, bool) {
		now, next := s.Now(), make([]*ReleaseRecord, len(entries))
		keepsAny := slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Digest == "" })
		for i := range entries {
			next[i] = record.Release(entries[i].Name)
			draft := draftOf(entries[i])
			draft.continueFrom(record, now)
			if keepsAny && next[i] != nil && len(draft.Shared) < len(next[i].Shared) {
				draft.Shared = next[i].Shared // The plan may not know the objects of a release that the cluster keeps.
			}
			if next[i] == nil || !next[i].equals(&draft) {
				next[i] = draft.finish()
			}
		}
		if index.Digest != record.Index {
			record.IndexPullFailed, record.index.pace = false, pace{}
		}
		record.LongPoll, record.link = record.longPollUnder(link.LinkSettings), link
		if polled && record.FromStatus() {
			record.index.servedSince = now.Unix()
		}
		record.noteRemovals(entries)
		record.attempted(attempt, Fault{})
		record.updateConnection(now, s.identity())
		record.Index, record.Releases, record.planned, record.indexIncarnation = index.Digest, next, attempt.At, record.tracked.incarnation
		if !slices.Equal(record.OrphanedCharts, index.OrphanedCharts) {
			record.OrphanedCharts, record.suspendedAt = index.OrphanedCharts, time.Time{}
		}
		if record.plannedWith = record.tracked.clusterInputs; s.restoredAt().After(record.HubRestoredAt) {
			record.HubRestoredAt = s.restoredAt()
		}
		if !polled {
			record.PollInterval = 0
			record.dropOvertakenReports()
		}
		// A report may have come in since the plan was made.
		return true, record.learned.After(attempt.At)
	})
}

// NotPublished records why a cluster's index was left as it is.
func (s *Store) NotPublished(cluster types.NamespacedName, attempt Attempt, fault Fault) {
	s.update(cluster, func(record *Record) (bool, bool) {
		record.attempted(attempt, fault)
		return true, false
	})
}

func (r *Record) attempted(attempt Attempt, fault Fault) {
	r.Built, r.Sources, r.Fault = attempt.At, attempt.Sources, fault
	r.Generation, r.Labels, r.Token = r.tracked.generation, r.tracked.labels, r.tracked.token
}
