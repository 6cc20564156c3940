package harness

import (
	"sync"
	"time"

	"github.com/tenderfleet/tender/test/simulated"
)

// Unhealthy is a text that makes a release fail on a [PollingCluster], if any of its objects has it.
const Unhealthy = "unhealthy"

// PollingCluster is a simulated cluster that polls by itself until the test ends.
type PollingCluster struct {
	mu      sync.Mutex
	cluster *simulated.Cluster
}

// JoinPolling is JoinSimulated for a test that runs commands which wait for the clusters.
func (s *APIServer) JoinPolling(t T, namespace, name string) *PollingCluster {
	t.Helper()
	p := &PollingCluster{cluster: s.JoinSimulated(t, namespace, name)}
	p.cluster.Unhealthy = Unhealthy
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for ticks := time.Tick(300 * time.Millisecond); ; {
			select {
			case <-stop:
				return
			case <-ticks:
				p.poll()
			}
		}
	}()
	t.Cleanup(func() { close(stop); <-stopped })
	return p
}

// poll ignores errors, as Flux tries again at its next interval.
func (p *PollingCluster) poll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	_ = p.cluster.Poll()
}

// Has reports whether any object on the cluster has the text.
func (p *PollingCluster) Has(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cluster.Has(text)
}
