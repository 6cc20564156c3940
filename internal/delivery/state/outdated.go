package state

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// An edit or a halt takes a moment to reach every index of a large fleet. A cluster that polls meanwhile goes to the front of the queue,
// so that it does not pull a revision which has just been replaced or withdrawn.
const (
	// outdatedFor is longer than publishing to the largest fleet takes. A cluster that has not been planned by then was not concerned.
	outdatedFor = 2 * time.Minute
	// maxPollDelay is how long a poll waits for its index. A plan that needs the API server, as a removal does, may take longer.
	maxPollDelay = 250 * time.Millisecond
)

// Outdate records that the indexes of a namespace are about to be planned again.
func (s *Store) Outdate(namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outdatedAt == nil {
		s.outdatedAt = map[string]time.Time{}
	}
	s.outdatedAt[namespace] = s.Now()
}

// AwaitCurrentIndex has a cluster planned at once if its index may be outdated, and waits a short while for that.
func (s *Store) AwaitCurrentIndex(cluster types.NamespacedName) {
	s.mu.RLock()
	outdatedAt := s.outdatedAt[cluster.Namespace]
	s.mu.RUnlock()
	isCurrent := func() bool {
		record, _ := s.Get(cluster)
		return !record.Built.Before(outdatedAt)
	}
	if s.Now().Sub(outdatedAt) > outdatedFor || isCurrent() {
		return
	}
	s.Awaited.Publish(cluster)
	for deadline := time.Now().Add(maxPollDelay); !isCurrent() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}
