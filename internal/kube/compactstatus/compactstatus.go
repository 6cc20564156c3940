// Package compactstatus keeps the releases and the history of the cached Clusters, in an eighth of the memory that they have in a Cluster.
// They would be a fifth of a large fleet's heap, and little but their times differs from one cluster to the next.
package compactstatus

import (
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/intern"
)

// Store has what was taken from the Clusters of one cache. It learns of each version of a Cluster just before the cache does,
// so what it gives back is never older than the rest. The zero Store is ready for use.
type Store struct {
	mu       sync.RWMutex
	clusters map[types.UID]delivery
}

type delivery struct {
	resourceVersion string
	releases        []dated[fleetv1.ReleaseStatus]
	history         []dated[fleetv1.ReleaseChange]
}

// dated is a value that clusters share, with the Unix time that was taken out of it. A status has whole seconds.
type dated[T comparable] struct {
	value *T
	at    int64
}

func (d dated[T]) time() metav1.Time {
	if d.at == (metav1.Time{}).Unix() {
		return metav1.Time{}
	}
	return metav1.Unix(d.at, 0)
}

var (
	sharedReleases intern.Table[fleetv1.ReleaseStatus]
	sharedChanges  intern.Table[fleetv1.ReleaseChange]
)

// Take moves the releases and the history out of a Cluster that is about to be cached. An informer may pass the same one twice.
func (s *Store) Take(cluster *fleetv1.Cluster) {
	status := &cluster.Status.Delivery
	taken := delivery{
		resourceVersion: cluster.ResourceVersion,
		releases:        make([]dated[fleetv1.ReleaseStatus], len(status.Releases)),
		history:         make([]dated[fleetv1.ReleaseChange], len(status.History)),
	}
	for i, release := range status.Releases {
		taken.releases[i].at, release.AppliedAt = release.AppliedAt.Unix(), metav1.Time{}
		taken.releases[i].value = sharedReleases.Pointer(release)
	}
	for i, change := range status.History {
		taken.history[i].at, change.Time = change.Time.Unix(), metav1.Time{}
		taken.history[i].value = sharedChanges.Pointer(change)
	}
	status.Releases, status.History = nil, nil

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clusters == nil {
		s.clusters = map[types.UID]delivery{}
	}
	if known, ok := s.clusters[cluster.UID]; !ok || known.resourceVersion != cluster.ResourceVersion {
		s.clusters[cluster.UID] = taken
	}
}

// Forget drops what was taken from a Cluster that has been deleted.
func (s *Store) Forget(cluster *fleetv1.Cluster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.clusters, cluster.UID)
}

func (s *Store) get(cluster *fleetv1.Cluster) (delivery, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	taken, exists := s.clusters[cluster.UID]
	return taken, exists
}

// Whole returns a shallow copy of a cached Cluster, with releases and a history of its own. It has neither if it no longer exists.
func (s *Store) Whole(cluster *fleetv1.Cluster) (whole *fleetv1.Cluster, exists bool) {
	whole = &fleetv1.Cluster{}
	return whole, s.WholeInto(whole, cluster)
}

// WholeInto is Whole for a caller that reads many Clusters. It overwrites buffer, and uses the memory of its releases and history again.
func (s *Store) WholeInto(buffer, cluster *fleetv1.Cluster) (exists bool) {
	taken, exists := s.get(cluster)
	status := &buffer.Status.Delivery
	releases, history := slices.Grow(status.Releases[:0], len(taken.releases)), slices.Grow(status.History[:0], len(taken.history))
	*buffer = *cluster
	status.Releases, status.History = releases[:len(taken.releases)], history[:len(taken.history)]
	for i, release := range taken.releases {
		release.value.DeepCopyInto(&status.Releases[i])
		status.Releases[i].AppliedAt = release.time()
	}
	for i, change := range taken.history {
		status.History[i] = *change.value
		status.History[i].Time = change.time()
	}
	return exists
}

// Release returns one release of a cached Cluster, without its AppliedAt. It is zero if the status has none of that name.
func (s *Store) Release(cluster *fleetv1.Cluster, name string) fleetv1.ReleaseStatus {
	taken, _ := s.get(cluster)
	for _, release := range taken.releases {
		if release.value.Name == name {
			return *release.value
		}
	}
	return fleetv1.ReleaseStatus{}
}
