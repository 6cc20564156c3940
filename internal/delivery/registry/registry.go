// Package registry pushes each cluster's artifacts to an OCI registry, for fleets that do not pull from the hub itself.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/join"
)

const (
	// pushedLifetime is how long the hub assumes that the registry still has what was pushed.
	pushedLifetime = time.Hour
	pushTimeout    = 2 * time.Minute
	// repushInterval is the least time between two pushes of an artifact that thousands of clusters may report as missing.
	repushInterval = 10 * time.Second
)

// Publisher pushes artifacts to an OCI registry: each cluster's index to
// <repository>/<namespace>/<cluster>, and all releases to <repository>/releases.
type Publisher struct {
	repository string
	insecure   bool
	hub        func() (*identity.Hub, error)
	pause      backoff

	// pushed has each cluster's index digest, and a true for each release's digest.
	pushed *cache.Expiring
	// repushed has the digests that were pushed again within the last repushInterval.
	repushed *cache.Expiring
	uploads  singleflight.Group

	mu         sync.Mutex
	connection connection
}

// NewPublisher returns a Publisher for delivery.registry.repository, with hub's credentials.
func NewPublisher(repository string, hub func() (*identity.Hub, error), now func() time.Time) *Publisher {
	p := &Publisher{hub: hub, pause: backoff{now: now}, pushed: cache.NewExpiring(), repushed: cache.NewExpiring()}
	p.repository, p.insecure = strings.CutPrefix(strings.TrimSuffix(repository, "/"), "http://")
	return p
}

// Publish implements Publisher. The same failure always gives the same error text, because that is written to a status.
func (p *Publisher) Publish(ctx context.Context, cluster types.NamespacedName, publication artifact.Publication) error {
	last, pushedBefore := p.pushed.Get(cluster)
	publication.Unpullable = slices.DeleteFunc(slices.Clone(publication.Unpullable), func(artifact *artifact.Artifact) bool {
		_, recently := p.repushed.Get(artifact.Digest)
		return recently
	})
	if last == publication.Index.Digest && len(publication.Unpullable) == 0 {
		return nil
	}
	if err := p.pause.cause(); err != nil {
		return err
	}
	c, err := p.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	if err := p.push(ctx, c, cluster, publication, pushedBefore); err != nil {
		// The push may have succeeded in spite of the error, so it is no longer known which index the registry has.
		p.pushed.Set(cluster, "", pushedLifetime)
		return p.explain(err)
	}
	p.pushed.Set(cluster, publication.Index.Digest, pushedLifetime)
	return nil
}

// Withdraw implements Publisher. It deletes nothing from the registry.
func (p *Publisher) Withdraw(cluster types.NamespacedName) { p.pushed.Delete(cluster) }

func (p *Publisher) push(ctx context.Context, c connection, cluster types.NamespacedName, publication artifact.Publication, pushedBefore bool) error {
	index, err := c.open(ctx, p.repository+"/"+cluster.String()+":"+flux.IndexTag)
	if err != nil {
		return err
	}
	// A registry that has lost the index may have lost the releases too.
	indexLost := index.digest == "" && pushedBefore
	publication.Releases, publication.Unpullable = withCharts(publication.Releases), withCharts(publication.Unpullable)
	for _, release := range slices.Concat(publication.Releases, withCharts(publication.Held)) {
		_, known := p.pushed.Get(release.Digest)
		unpullable := slices.Contains(publication.Unpullable, release)
		needed := slices.Contains(publication.Releases, release) && index.digest != publication.Index.Digest && (!known || indexLost)
		if !needed && !unpullable {
			continue
		}
		if _, err, _ := p.uploads.Do(release.Digest, func() (any, error) { return nil, p.pushRelease(ctx, c, release, unpullable) }); err != nil {
			return err
		}
	}
	return p.upload(index, publication.Index, slices.Contains(publication.Unpullable, publication.Index))
}

// withCharts puts each release's charts before it.
func withCharts(releases []*artifact.Artifact) (all []*artifact.Artifact) {
	for _, release := range releases {
		all = append(append(all, release.Charts...), release)
	}
	return all
}

func (p *Publisher) pushRelease(ctx context.Context, c connection, release *artifact.Artifact, unpullable bool) error {
	// Clusters pull by digest. The tag keeps a registry from collecting it as garbage.
	// It cannot be sha256-<hex>, which the OCI distribution specification reserves for an artifact's referrers.
	tag, err := c.open(ctx, p.repository+"/"+join.SharedRepository+":"+strings.Replace(release.Digest, "sha256:", "release-", 1))
	if err == nil {
		err = p.upload(tag, release, unpullable)
	}
	if err == nil {
		p.pushed.Set(release.Digest, true, pushedLifetime)
	}
	return err
}

// upload pushes an artifact under a tag, unless the tag has it already. An artifact that a cluster cannot pull is pushed even
// then, because the registry may have lost its layer.
func (p *Publisher) upload(tag *tag, artifact *artifact.Artifact, unpullable bool) error {
	if tag.digest == artifact.Digest && !unpullable {
		return nil
	}
	err := tag.upload(artifact)
	if err == nil && unpullable {
		p.repushed.Set(artifact.Digest, true, repushInterval)
	}
	return err
}

// explain turns an error into a message that is the same for each attempt. It starts a pause if every cluster would fail in the
// same way.
func (p *Publisher) explain(err error) error {
	cause, fix, affectsAll := err.Error(), "check that it is up and that the hub can reach it", true
	if answer, dial := new(transport.Error), new(net.OpError); errors.As(err, &answer) {
		cause = fmt.Sprintf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
		if len(answer.Errors) > 0 {
			cause += " (" + answer.Errors[0].Message + ")"
		}
		if answer.StatusCode == http.StatusTooManyRequests {
			fix = "raise its rate limit, or lower controllers.delivery.concurrency"
		} else if answer.StatusCode < http.StatusInternalServerError {
			fix, affectsAll = "check delivery.registry.secretName, and that it may create and push to repositories there", false
		}
	} else if errors.As(err, &dial) {
		cause = dial.Err.Error()
	}
	err = fmt.Errorf("pushing to %s failed, and is being retried: %s: %s", p.repository, cause, fix)
	if affectsAll {
		p.pause.begin(err)
	}
	return err
}
