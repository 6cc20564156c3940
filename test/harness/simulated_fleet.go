package harness

import (
	"strings"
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
	c := p.cluster
	digest, err := c.Head()
	if err == nil && digest != c.Index {
		var layer []byte
		if layer, err = c.Pull(digest); err == nil && c.ApplyIndex(digest, layer) == nil {
			_, _ = c.Post(c.EventsURL(), simulated.Succeeded("", digest))
		}
	}
	for _, name := range c.Due() {
		if c.ApplyRelease(name, c.Pull) != nil {
			continue
		}
		event := simulated.Succeeded(name, c.Releases[name].Digest)
		if p.has(Unhealthy) {
			event = simulated.Failed(name, c.Releases[name].Digest, "health check failed")
		} else {
			_, _ = c.Post(c.EventsURL(), simulated.Progressed(name, c.Releases[name].Digest))
		}
		_, _ = c.Post(c.EventsURL(), event)
	}
}

func (p *PollingCluster) has(text string) bool {
	for _, object := range p.cluster.Objects {
		if strings.Contains(object.JSON, text) {
			return true
		}
	}
	return false
}

// Has reports whether any object on the cluster has the text.
func (p *PollingCluster) Has(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.has(text)
}
