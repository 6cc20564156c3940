// Package feedback knows what each cluster was offered, what it has reported, and
// when it was last heard. The controllers write that down; nothing here talks to the API server.
package feedback

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/notify"
)

// Change is a Record that is not what it was.
type Change struct {
	Cluster types.NamespacedName
	// Before and After are zero where there was, or is, no record.
	Before, After Record
	// Reindex says that the index depends on what changed.
	Reindex bool
}

// Ledger has a Record for each cluster. It outlives a rebuild.
type Ledger struct {
	// Patience is how long a cluster may be silent before it counts as disconnected.
	Patience func() time.Duration
	Now      func() time.Time
	Changes  notify.Topic[*Change]

	mu      sync.RWMutex
	records map[types.NamespacedName]*Record
}

// Get returns a cluster's record.
func (l *Ledger) Get(cluster types.NamespacedName) (Record, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if record := l.records[cluster]; record != nil {
		return *record, true
	}
	return Record{}, false
}

// Len is the number of records.
func (l *Ledger) Len() int {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(l.records)
}

// Each calls visit for every record. visit must not call the Ledger, nor keep the pointer.
func (l *Ledger) Each(visit func(types.NamespacedName, *Record)) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for cluster, record := range l.records {
		visit(cluster, record)
	}
}

// Track returns a Cluster's record, begun from its status if it has none, and from
// now on accepts the tokens that its spec allows.
func (l *Ledger) Track(cluster *fleetv1.Cluster) Record {
	key := types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.records[key]
	if record == nil || record.UID != cluster.UID {
		record = recordOf(cluster)
		record.deadline = l.Now().Add(l.Patience())
		if l.records == nil {
			l.records = map[types.NamespacedName]*Record{}
		}
		l.records[key] = record
	}
	record.tracked.generation, record.tracked.token = cluster.Generation, cluster.Spec.Token
	return *record
}

// Forget drops a cluster's record.
func (l *Ledger) Forget(cluster types.NamespacedName) {
	l.mu.Lock()
	record := l.records[cluster]
	delete(l.records, cluster)
	l.mu.Unlock()
	if record != nil {
		l.Changes.Publish(&Change{Cluster: cluster, Before: *record})
	}
}

// Clear drops every record, and tells nobody.
func (l *Ledger) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = nil
}

// update edits a record, and tells of the change if edit says that there was one.
// edit replaces Releases rather than change it.
func (l *Ledger) update(cluster types.NamespacedName, edit func(*Record) (changed, reindex bool)) {
	l.mu.Lock()
	record := l.records[cluster]
	if record == nil {
		l.mu.Unlock()
		return
	}
	before := *record
	changed, reindex := edit(record)
	after := *record
	l.mu.Unlock()
	if changed {
		l.Changes.Publish(&Change{Cluster: cluster, Before: before, After: after, Reindex: reindex})
	}
}

// Published records a cluster's new index. It takes releases for its own.
// With polled, the hub sees each poll, so it knows that a cluster which has not polled is where it was.
func (l *Ledger) Published(cluster types.NamespacedName, built time.Time, index string, releases []Release, polled bool) {
	l.update(cluster, func(record *Record) (bool, bool) {
		for i := range releases {
			if at := record.find(releases[i].Name); at >= 0 {
				releases[i].report, releases[i].applied = record.Releases[at].report, record.Releases[at].applied
			}
		}
		if index != record.Index {
			record.IndexFailure = ""
		}
		record.attempted(built, Fault{})
		record.Index, record.Releases = index, releases
		if !polled {
			record.dropOvertakenReports()
		}
		return true, false
	})
}

// dropOvertakenReports is for a cluster that may have fetched its current index. Until
// then an edit that is taken back finds the report still good, and Flux would send no other.
func (r *Record) dropOvertakenReports() {
	overtaken := func(release Release) bool {
		return release.Digest != "" && release.report.revision != "" && release.report.revision != release.Digest
	}
	if slices.ContainsFunc(r.Releases, overtaken) {
		r.Releases = slices.Clone(r.Releases)
		for i, release := range r.Releases {
			if overtaken(release) {
				r.Releases[i].report = report{at: release.report.at}
			}
		}
	}
}

// NotPublished records why a cluster's index was left as it is.
func (l *Ledger) NotPublished(cluster types.NamespacedName, built time.Time, fault Fault) {
	l.update(cluster, func(record *Record) (bool, bool) {
		record.attempted(built, fault)
		return true, false
	})
}

func (r *Record) attempted(built time.Time, fault Fault) {
	r.Built, r.Fault, r.Generation, r.Token = built, fault, r.tracked.generation, r.tracked.token
}

// Tokens returns the generations that a cluster may use, and false if it has no record.
func (l *Ledger) Tokens(cluster types.NamespacedName) (oldest, newest int64, known bool) {
	record, known := l.Get(cluster)
	return record.oldestToken(), record.tracked.token.Generation, known
}

// Polled records that a cluster asked for its index with that token.
func (l *Ledger) Polled(cluster types.NamespacedName, generation int64) {
	l.update(cluster, func(record *Record) (bool, bool) {
		record.dropOvertakenReports()
		return l.hear(record, generation)
	})
}

func (l *Ledger) hear(record *Record, generation int64) (changed, reindex bool) {
	rotated := generation > record.TokenGeneration
	changed = rotated || !record.Connected()
	record.TokenGeneration, record.Connection = max(generation, record.TokenGeneration), fleetv1.ConnectedReason
	record.LastHeard = l.Now()
	record.deadline = record.LastHeard.Add(l.Patience())
	return changed, rotated
}

// Sweep disconnects the clusters that have been silent for too long.
func (l *Ledger) Sweep() {
	now := l.Now()
	silent := func(record *Record) bool { return record.Connected() && now.After(record.deadline) }
	var clusters []types.NamespacedName
	l.Each(func(cluster types.NamespacedName, record *Record) {
		if silent(record) {
			clusters = append(clusters, cluster)
		}
	})
	for _, cluster := range clusters {
		l.update(cluster, func(record *Record) (bool, bool) {
			if !silent(record) {
				return false, false
			}
			record.Connection = fleetv1.DisconnectedReason
			return true, false
		})
	}
}
