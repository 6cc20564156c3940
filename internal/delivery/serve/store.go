package serve

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// replacedLifetime is how long a replaced index and its releases can still be pulled.
const replacedLifetime = 15 * time.Minute

// Store is the Publisher for the hub's own endpoint: it holds in memory the artifacts that the Endpoint serves, and keeps them
// when a change of configuration rebuilds the controllers. An artifact is freed when no cluster is offered it any more.
type Store struct {
	Now func() time.Time

	mu           sync.RWMutex
	clusters     map[types.NamespacedName]*clusterArtifacts
	closedReason string
}

// clusterArtifacts is all that one cluster may read. Publishing replaces it.
type clusterArtifacts struct {
	// current is the index, then its releases, then those that the cluster last applied.
	current []*artifact.Artifact
	// polled says that the cluster has seen this index.
	polled atomic.Bool
	// replaced are the artifacts of the last index that the cluster saw, which it may be in the middle of pulling. Indexes that it
	// never saw are not kept, so edits do not use more and more memory.
	replaced []*artifact.Artifact
	expires  time.Time
	link     flux.Link
	// longPoll passes from one publication to the next.
	longPoll *longPoll
}

// Publish implements Publisher.
func (s *Store) Publish(_ context.Context, cluster types.NamespacedName, publication artifact.Publication) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, now := s.clusters[cluster], s.Now()
	if old == nil {
		old = &clusterArtifacts{longPoll: &longPoll{}}
	}
	next := &clusterArtifacts{
		current: slices.Concat([]*artifact.Artifact{publication.Index}, publication.Releases), link: publication.Link, longPoll: old.longPoll,
	}
	for _, digest := range publication.Applied {
		if artifact := find(digest, old.current, old.replaced, publication.Held); artifact != nil {
			next.current = append(next.current, artifact)
		}
	}
	unchanged := len(old.current) > 0 && old.current[0].Digest == publication.Index.Digest
	if next.polled.Store(unchanged && old.polled.Load()); !unchanged && old.polled.Load() {
		next.replaced, next.expires = old.current, now.Add(replacedLifetime)
	} else if now.Before(old.expires) {
		next.replaced, next.expires = old.replaced, old.expires
	}
	if s.clusters == nil {
		s.clusters = map[types.NamespacedName]*clusterArtifacts{}
	}
	s.clusters[cluster] = next
	next.longPoll.follow(next.link, len(old.current) == 0 || !unchanged && !publication.OnlySettles, now)
	return nil
}

// Withdraw implements Publisher.
func (s *Store) Withdraw(cluster types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if offered := s.clusters[cluster]; offered != nil {
		offered.longPoll.recall()
	}
	delete(s.clusters, cluster)
}

// Close empties the store, and gives the reason that clusters are told until Open.
func (s *Store) Close(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.recallAll()
	s.clusters, s.closedReason = nil, reason
}

// RecallAll ends every hold. The clusters then show within seconds whether they can still connect.
func (s *Store) RecallAll() {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.recallAll()
}

func (s *Store) recallAll() {
	for _, offered := range s.clusters {
		offered.longPoll.recall()
	}
}

// Open undoes Close.
func (s *Store) Open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closedReason = ""
}

// offeredTo returns what a cluster may pull, or says why it can pull nothing at all. The caller holds the lock.
func (s *Store) offeredTo(cluster types.NamespacedName) (offered *clusterArtifacts, unavailable string) {
	if offered = s.clusters[cluster]; offered == nil || s.closedReason != "" {
		return nil, cmp.Or(s.closedReason, notBuilt)
	}
	return offered, ""
}

// poll returns a cluster's index, and notes that the cluster has seen it.
func (s *Store) poll(cluster types.NamespacedName) (index *artifact.Artifact, link flux.Link, unavailable string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	offered, unavailable := s.offeredTo(cluster)
	if offered == nil {
		return nil, flux.Link{}, unavailable
	}
	offered.polled.Store(true)
	offered.longPoll.polled()
	return offered.current[0], offered.link, ""
}

// unpolled reports whether a cluster has an index that it has not seen.
func (s *Store) unpolled(cluster types.NamespacedName) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	offered, _ := s.offeredTo(cluster)
	return offered != nil && !offered.polled.Load()
}

func (s *Store) longPollOf(cluster types.NamespacedName) (poll *longPoll, unavailable string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	offered, unavailable := s.offeredTo(cluster)
	if offered == nil {
		return nil, unavailable
	}
	return offered.longPoll, ""
}

// lookup returns the cluster's artifact whose manifest or layer has a digest, or nil.
func (s *Store) lookup(cluster types.NamespacedName, digest string) (artifact *artifact.Artifact, unavailable string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch offered, unavailable := s.offeredTo(cluster); {
	case offered == nil:
		return nil, unavailable
	case s.Now().Before(offered.expires):
		return find(digest, offered.longPoll.pullable(), offered.current, offered.replaced), ""
	default:
		return find(digest, offered.longPoll.pullable(), offered.current), ""
	}
}

const notBuilt = "the hub has no index for this cluster: it is starting, or does not look after a Cluster of this name"

// find returns the artifact, or the chart of one, whose manifest or layer has a digest, or nil.
func find(digest string, lists ...[]*artifact.Artifact) *artifact.Artifact {
	for _, a := range slices.Concat(lists...) {
		if a.Digest == digest || a.LayerDigest() == digest {
			return a
		}
		if chart := find(digest, a.Charts); chart != nil {
			return chart
		}
	}
	return nil
}
