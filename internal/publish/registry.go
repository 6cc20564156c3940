package publish

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/identity"
)

const (
	// trust is how long the hub takes it that the registry still has what was pushed.
	trust       = time.Hour
	pushTimeout = 2 * time.Minute
)

// Registry is the Publisher that pushes to an OCI registry: each cluster's index to
// <repository>/<namespace>/<cluster>, and all releases to <repository>/releases.
type Registry struct {
	repository string
	insecure   bool
	hub        func() (*identity.Hub, error)
	pause      pause

	// pushed has each cluster's index digest, and a true for each release's digest.
	pushed  *cache.Expiring
	uploads singleflight.Group

	mu         sync.Mutex
	connection connection
}

// NewRegistry returns a Publisher for delivery.registry.repository, with hub's credentials.
func NewRegistry(repository string, hub func() (*identity.Hub, error), now func() time.Time) *Registry {
	r := &Registry{hub: hub, pause: pause{now: now}, pushed: cache.NewExpiring()}
	r.repository, r.insecure = strings.CutPrefix(strings.TrimSuffix(repository, "/"), "http://")
	return r
}

// Publish implements Publisher. Its error reads the same each time, since it goes into a status.
func (r *Registry) Publish(ctx context.Context, cluster types.NamespacedName, publication Publication) error {
	last, pushedBefore := r.pushed.Get(cluster)
	if last == publication.Index.Digest {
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
func (r *Registry) Withdraw(cluster types.NamespacedName) { r.pushed.Delete(cluster) }

func (r *Registry) push(ctx context.Context, c connection, cluster types.NamespacedName, publication Publication, pushedBefore bool) error {
	index, err := c.open(ctx, r.repository+"/"+cluster.String()+":"+bundle.IndexTag)
	if err != nil || index.digest == publication.Index.Digest {
		return err
	}
	for _, release := range publication.Releases {
		// A registry that has lost the index may have lost the releases too.
		if _, known := r.pushed.Get(release.Digest); known && (index.digest != "" || !pushedBefore) {
			continue
		}
		if _, err, _ := r.uploads.Do(release.Digest, func() (any, error) { return nil, r.pushRelease(ctx, c, release) }); err != nil {
			return err
		}
	}
	return index.upload(publication.Index)
}

func (r *Registry) pushRelease(ctx context.Context, c connection, release *bundle.Artifact) error {
	// Clusters pull by digest. The tag keeps a registry from collecting it as garbage.
	tag, err := c.open(ctx, r.repository+"/"+bundle.SharedRepository+":"+strings.Replace(release.Digest, ":", "-", 1))
	if err == nil && tag.digest != release.Digest {
		err = tag.upload(release)
	}
	if err == nil {
		r.pushed.Set(release.Digest, true, trust)
	}
	return err
}

// explain leaves out what differs between attempts, and begins a pause if every cluster would fail alike.
func (r *Registry) explain(err error) error {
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
