package simulated

import (
	"cmp"
	"crypto/x509"
	"errors"
	"strings"

	"github.com/tenderfleet/tender/internal/delivery/join"
)

// Cluster simulates a cluster whose Flux has joined a hub. It is not safe for concurrent use.
type Cluster struct {
	Flux
	join.Credentials
	// Dial, if set, is the address to connect to in place of the URL's.
	Dial string
	// Failure, if set, is reported for each release in place of applying it. FailureOf does that for single releases.
	Failure   string
	FailureOf map[string]string
	// Unhealthy, if set, is a text that fails a release's health check while any object on the cluster has it.
	Unhealthy string

	roots *x509.CertPool
	// wakeUp and heartbeatSource are the digests that those two OCIRepositories have pulled.
	wakeUp, heartbeatSource string
}

// Join returns an empty cluster with those credentials.
func Join(credentials join.Credentials) *Cluster {
	c := &Cluster{Credentials: credentials, roots: x509.NewCertPool()}
	c.roots.AppendCertsFromPEM(credentials.CA)
	return c
}

// Request makes one request with the cluster's credentials.
func (c *Cluster) Request(method, path string) (Response, error) {
	return c.connect().authorized(method, path)
}

// Head polls, and returns the index's digest without fetching the index.
func (c *Cluster) Head() (string, error) { return c.connect().head() }

// Pull returns the layer of an artifact, over a connection of its own.
func (c *Cluster) Pull(digest string) ([]byte, error) { return c.connect().pull(digest) }

// Poll fetches the index if it has changed, applies the releases that are due, and reports.
func (c *Cluster) Poll() error {
	s := c.connect()
	digest, err := s.head()
	if err != nil {
		return err
	}
	var lost error // Events are best effort: Flux goes on without.
	if digest != c.Index {
		if err := c.pullIndex(s, digest); err != nil {
			return err
		}
		if c.Token != "" {
			c.Password, c.Token = c.Token, ""
		}
		lost = c.report(append(c.indexChanges.events("", digest), outcome(Succeeded("", digest)))...)
	}
	for _, name := range c.Due() {
		events, err := c.reconcile(name)
		lost = errors.Join(lost, c.report(events...))
		if err != nil {
			return err
		}
	}
	if c.heartbeatDue {
		lost = errors.Join(lost, c.Beat())
	}
	return lost
}

func (c *Cluster) pullIndex(s session, digest string) error {
	layer, err := s.pull(digest)
	if err != nil {
		return err
	}
	return c.ApplyIndex(digest, layer)
}

// reconcile pulls a release and applies it, and returns the events that Flux sends for that.
func (c *Cluster) reconcile(name string) ([]step, error) {
	release := c.Releases[name]
	digest := release.Digest
	release.Asked = false
	release.changes = changes{}
	isNew := release.Applied != digest
	if isNew && release.pulled.digest != digest {
		layer, err := c.Pull(digest)
		if err != nil {
			return []step{outcome(FailedToPull(name, digest, err.Error()))}, err
		}
		release.pulled = pulled{digest, layer}
	}
	if failure := cmp.Or(c.Failure, c.FailureOf[name]); failure != "" {
		return []step{outcome(Failed(name, digest, failure))}, nil
	}
	if isNew {
		if err := c.ApplyRelease(name, func(string) ([]byte, error) { return release.pulled.layer, nil }); err != nil {
			return nil, err
		}
	}
	release.pulled = pulled{}

	events, wasHealthy := release.changes.events(name, digest), release.healthy
	checked := release.wait && len(release.inventory) > 0
	if checked && c.Unhealthy != "" && c.Has(c.Unhealthy) {
		release.healthy = false
		return append(events, outcome(failedHealthCheck(name, digest))), nil
	}
	release.healthy = checked
	if checked && (!wasHealthy || len(release.changes.written) > 0) {
		events = append(events, progress(checking, name, digest, "Health check passed in 20ms"))
	}
	return append(events, outcome(Succeeded(name, digest))), nil
}

// Has reports whether any object on the cluster has the text.
func (c *Cluster) Has(text string) bool {
	for _, object := range c.Objects {
		if strings.Contains(object.JSON, text) {
			return true
		}
	}
	return false
}

// TakeIndex fetches the index and applies it. It pulls no release, and reports nothing.
func (c *Cluster) TakeIndex() error {
	s := c.connect()
	digest, err := s.head()
	if err != nil {
		return err
	}
	return c.pullIndex(s, digest)
}

// Adopt takes the index and reports every release as applied without pulling it. It sets a large fleet up quickly.
func (c *Cluster) Adopt() error {
	if err := c.TakeIndex(); err != nil {
		return err
	}
	for _, release := range c.Releases {
		release.Applied = release.Digest
	}
	return c.Repeat()
}

// Repeat applies the index and every applied release again and runs the heartbeat, as Flux does every ten minutes.
func (c *Cluster) Repeat() error {
	err := c.report(outcome(Succeeded("", c.Index)))
	for _, name := range c.Active() {
		if release := c.Releases[name]; release.Applied == release.Digest {
			err = errors.Join(err, c.report(outcome(Succeeded(name, release.Applied))))
		}
	}
	return errors.Join(err, c.Beat())
}
