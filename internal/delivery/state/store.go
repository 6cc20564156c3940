// Package state knows what each cluster was offered, what it has reported, and
// when it was last heard. The controllers write that down; nothing here talks to the API server.
package state

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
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

// Store holds a Record for each cluster, in memory. It outlives a rebuild of the controllers.
type Store struct {
	// DisconnectAfter is how long a cluster may be silent before it counts as disconnected.
	DisconnectAfter func() time.Duration
	Now             func() time.Time
	// Identity returns the hub's current identity. Without it, no identity counts as lost.
	Identity func() HubIdentity
	Changes  notify.Topic[*Change]

	mu      sync.RWMutex
	records map[types.NamespacedName]*Record
}

// Get returns a cluster's record.
func (l *Store) Get(cluster types.NamespacedName) (Record, bool) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if record := l.records[cluster]; record != nil {
		return *record, true
	}
	return Record{}, false
}

// Len is the number of records.
func (l *Store) Len() int {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return len(l.records)
}

// Each calls visit for every record. visit must not call the Store, nor keep the pointer.
func (l *Store) Each(visit func(types.NamespacedName, *Record)) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	for cluster, record := range l.records {
		visit(cluster, record)
	}
}

// Track returns a Cluster's record, which it creates from the status if there is none.
// From then on, the tokens that the Cluster's spec allows are accepted.
func (l *Store) Track(cluster *fleetv1.Cluster) Record {
	key := types.NamespacedName{Namespace: cluster.Namespace, Name: cluster.Name}
	l.mu.Lock()
	defer l.mu.Unlock()
	record := l.records[key]
	if record == nil || record.UID != cluster.UID {
		record = recordFromStatus(cluster)
		l.resumeConnection(record, cluster)
		if l.records == nil {
			l.records = map[types.NamespacedName]*Record{}
		}
		l.records[key] = record
	}
	record.tracked.generation, record.tracked.token = cluster.Generation, cluster.Spec.Token
	return *record
}

// Forget drops a cluster's record.
func (l *Store) Forget(cluster types.NamespacedName) {
	l.mu.Lock()
	record := l.records[cluster]
	delete(l.records, cluster)
	l.mu.Unlock()
	if record != nil {
		l.Changes.Publish(&Change{Cluster: cluster, Before: *record})
	}
}

// Clear drops every record, without publishing a Change.
func (l *Store) Clear() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.records = nil
}

// update edits a record, and publishes a Change if edit says that there was one.
// edit must replace Releases rather than change it in place.
func (l *Store) update(cluster types.NamespacedName, edit func(*Record) (changed, reindex bool)) {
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

// Published records a cluster's new index. The caller must not use releases afterwards.
// polled says that the hub sees each poll, and so knows that a cluster which has not polled still has its old index.
func (l *Store) Published(cluster types.NamespacedName, built time.Time, index string, releases []ReleaseRecord, polled bool) {
	l.update(cluster, func(record *Record) (bool, bool) {
		for i := range releases {
			if last := record.Release(releases[i].Name); last != nil {
				releases[i].reported = last.reported
			}
		}
		if index != record.Index {
			record.IndexFailure, record.IndexPullFailed = "", false
		}
		record.attempted(built, Fault{})
		record.updateConnection(l.Now(), l.identity())
		record.Index, record.Releases = index, releases
		if !polled {
			record.dropOvertakenReports()
		}
		return true, false
	})
}

// NotPublished records why a cluster's index was left as it is.
func (l *Store) NotPublished(cluster types.NamespacedName, built time.Time, fault Fault) {
	l.update(cluster, func(record *Record) (bool, bool) {
		record.attempted(built, fault)
		return true, false
	})
}

func (r *Record) attempted(built time.Time, fault Fault) {
	r.Built, r.Fault, r.Generation, r.Token = built, fault, r.tracked.generation, r.tracked.token
}
