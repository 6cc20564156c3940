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
	// trust is how long the hub takes it that the registry still has what was pushed.
	trust       = time.Hour
	pushTimeout = 2 * time.Minute
	// repushInterval is the least time between two pushes of an artifact that thousands of clusters may report as missing.
	repushInterval = 10 * time.Second
)

// Publisher is the Publisher that pushes to an OCI registry: each cluster's index to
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
	r := &Publisher{hub: hub, pause: backoff{now: now}, pushed: cache.NewExpiring(), repushed: cache.NewExpiring()}
	r.repository, r.insecure = strings.CutPrefix(strings.TrimSuffix(repository, "/"), "http://")
	return r
}

// Publish implements Publisher. Its error reads the same each time, since it goes into a status.
func (r *Publisher) Publish(ctx context.Context, cluster types.NamespacedName, publication artifact.Publication) error {
	last, pushedBefore := r.pushed.Get(cluster)
	publication.Unpullable = slices.DeleteFunc(slices.Clone(publication.Unpullable), func(artifact *artifact.Artifact) bool {
		_, recently := r.repushed.Get(artifact.Digest)
		return recently
	})
	if last == publication.Index.Digest && len(publication.Unpullable) == 0 {
		return nil
	}
	if err := r.pause.cause(); err != nil {
		return err
	}
	c, err := r.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	if err := r.push(ctx, c, cluster, publication, pushedBefore); err != nil {
		// The push may have got through all the same, so the last digest proves nothing now.
		r.pushed.Set(cluster, "", trust)
		return r.explain(err)
	}
	r.pushed.Set(cluster, publication.Index.Digest, trust)
	return nil
}

// Withdraw implements Publisher. What was pushed stays: deleting it is the registry's business.
func (r *Publisher) Withdraw(cluster types.NamespacedName) { r.pushed.Delete(cluster) }

func (r *Publisher) push(ctx context.Context, c connection, cluster types.NamespacedName, publication artifact.Publication, pushedBefore bool) error {
	index, err := c.open(ctx, r.repository+"/"+cluster.String()+":"+flux.IndexTag)
	if err != nil {
		return err
	}
	// A registry that has lost the index may have lost the releases too.
	indexLost := index.digest == "" && pushedBefore
	for _, release := range slices.Concat(publication.Releases, publication.Held) {
		_, known := r.pushed.Get(release.Digest)
		unpullable := slices.Contains(publication.Unpullable, release)
		needed := slices.Contains(publication.Releases, release) && index.digest != publication.Index.Digest && (!known || indexLost)
		if !needed && !unpullable {
			continue
		}
		if _, err, _ := r.uploads.Do(release.Digest, func() (any, error) { return nil, r.pushRelease(ctx, c, release, unpullable) }); err != nil {
			return err
		}
	}
	return r.upload(index, publication.Index, slices.Contains(publication.Unpullable, publication.Index))
}

func (r *Publisher) pushRelease(ctx context.Context, c connection, release *artifact.Artifact, unpullable bool) error {
	// Clusters pull by digest. The tag keeps a registry from collecting it as garbage.
	tag, err := c.open(ctx, r.repository+"/"+join.SharedRepository+":"+strings.Replace(release.Digest, ":", "-", 1))
	if err == nil {
		err = r.upload(tag, release, unpullable)
	}
	if err == nil {
		r.pushed.Set(release.Digest, true, trust)
	}
	return err
}

// upload makes a tag name an artifact. If a cluster cannot pull the artifact, the tag proves nothing: the layer may be what was lost.
func (r *Publisher) upload(tag *tag, artifact *artifact.Artifact, unpullable bool) error {
	if tag.digest == artifact.Digest && !unpullable {
		return nil
	}
	err := tag.upload(artifact)
	if err == nil && unpullable {
		r.repushed.Set(artifact.Digest, true, repushInterval)
	}
	return err
}

// explain leaves out what differs between attempts, and begins a pause if every cluster would fail alike.
func (r *Publisher) explain(err error) error {
	cause, fix, general := err.Error(), "check that it is up and that the hub can reach it", true
	if answer, dial := new(transport.Error), new(net.OpError); errors.As(err, &answer) {
		cause = fmt.Sprintf("it answered %d %s", answer.StatusCode, http.StatusText(answer.StatusCode))
		if len(answer.Errors) > 0 {
			cause += " (" + answer.Errors[0].Message + ")"
		}
		if answer.StatusCode == http.StatusTooManyRequests {
			fix = "raise its rate limit, or lower controllers.delivery.concurrency"
		} else if answer.StatusCode < http.StatusInternalServerError {
			fix, general = "check delivery.registry.secretName, and that it may create and push to repositories there", false
		}
	} else if errors.As(err, &dial) {
		cause = dial.Err.Error()
	}
	err = fmt.Errorf("pushing to %s failed, and is being retried: %s: %s", r.repository, cause, fix)
	if general {
		r.pause.begin(err)
	}
	return err
}
