package syncedobject

import (
	"sync"
	"time"
)

// recountPace spaces out the counts when many SyncedObjects of a large fleet change at once. Each count reads every cluster and ends in a
// status write, and one a second for each of 50 releases would take more CPU time than delivering them.
type recountPace struct {
	mu sync.Mutex
	// busyUntil is when the counts so far will have been paid for.
	busyUntil time.Time
}

const (
	// timeForEachCluster allows 25,000 clusters to be counted a second, so one release is never held back.
	timeForEachCluster = 40 * time.Microsecond
	maxRecountDelay    = 10 * time.Second
)

// counted records a count of that many clusters.
func (p *recountPace) counted(clusters int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	busyFor := max(time.Until(p.busyUntil), 0) + time.Duration(clusters)*timeForEachCluster
	p.busyUntil = time.Now().Add(min(busyFor, maxRecountDelay))
}

// delay returns how long a count waits that only brings a status up to date.
func (p *recountPace) delay() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(recountDelay, time.Until(p.busyUntil))
}
