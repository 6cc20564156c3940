package serve

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// grace is how long a replaced index and its releases can still be pulled.
const grace = 15 * time.Minute

// Store is the embedded Publisher: what the Endpoint serves. It outlives a
// rebuild. An artifact is freed when no cluster's shelf has it.
type Store struct {
	Now func() time.Time

	mu      sync.RWMutex
	shelves map[types.NamespacedName]*clusterArtifacts
	closed  string
}

// clusterArtifacts is all that one cluster may read. Publishing replaces it.
type clusterArtifacts struct {
	// current is the index, then its releases, then those that the cluster last applied.
	current []*artifact.Artifact
	// polled says that the cluster has seen this index.
	polled atomic.Bool
	// replaced is what went with the last index that the cluster saw, which it may be in
	// the middle of pulling. Indexes that it never saw are not kept, so edits do not pile up.
	replaced []*artifact.Artifact
	expires  time.Time
}

// Publish implements Publisher.
func (s *Store) Publish(_ context.Context, cluster types.NamespacedName, publication artifact.Publication) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	old, now := s.shelves[cluster], s.Now()
	if old == nil {
		old = &clusterArtifacts{}
	}
	next := &clusterArtifacts{current: slices.Concat([]*artifact.Artifact{publication.Index}, publication.Releases)}
	for _, digest := range publication.Applied {
		if artifact := find(digest, old.current, old.replaced, publication.Held); artifact != nil {
			next.current = append(next.current, artifact)
		}
	}
	unchanged := len(old.current) > 0 && old.current[0].Digest == publication.Index.Digest
	if next.polled.Store(unchanged && old.polled.Load()); !unchanged && old.polled.Load() {
		next.replaced, next.expires = old.current, now.Add(grace)
	} else if now.Before(old.expires) {
		next.replaced, next.expires = old.replaced, old.expires
	}
	if s.shelves == nil {
		s.shelves = map[types.NamespacedName]*clusterArtifacts{}
	}
	s.shelves[cluster] = next
	return nil
}

// Withdraw implements Publisher.
func (s *Store) Withdraw(cluster types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.shelves, cluster)
}

// Close empties the store, and gives the reason that clusters are told until Open.
func (s *Store) Close(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shelves, s.closed = nil, reason
}

// Open undoes Close.
func (s *Store) Open() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = ""
}

// lookup returns the artifact of a cluster's that has that manifest or layer, or its
// index for the tag. unavailable says why the cluster can pull nothing at all.
func (s *Store) lookup(cluster types.NamespacedName, reference string) (artifact *artifact.Artifact, unavailable string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	switch own := s.shelves[cluster]; {
	case s.closed != "":
		return nil, s.closed
	case own == nil:
		return nil, notBuilt
	case reference == flux.IndexTag:
		own.polled.Store(true)
		return own.current[0], ""
	case s.Now().Before(own.expires):
		return find(reference, own.current, own.replaced), ""
	default:
		return find(reference, own.current), ""
	}
}

const notBuilt = "the hub has no index for this cluster: it is starting, or does not look after a Cluster of this name"

func find(digest string, lists ...[]*artifact.Artifact) *artifact.Artifact {
	for _, list := range lists {
		for _, artifact := range list {
			if artifact.Digest == digest || artifact.LayerDigest == digest {
				return artifact
			}
		}
	}
	return nil
}
