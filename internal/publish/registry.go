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

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	ocitypes "github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/sync/singleflight"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/identity"
)

const (
	// trust is how long the hub takes it that the registry still has what was pushed.
	trust = time.Hour
	// pause is how long no cluster troubles a registry that is down or asks for less.
	pause       = 2 * time.Second
	pushTimeout = 2 * time.Minute
)

// Registry is the Publisher that pushes to an OCI registry: each cluster's index to
// <repository>/<namespace>/<cluster>, and all releases to <repository>/releases.
type Registry struct {
	repository string
	insecure   bool
	hub        func() (*identity.Hub, error)

	// pushed has each cluster's index digest, and a true for each release's digest.
	pushed  *cache.Expiring
	uploads singleflight.Group

	mu         sync.Mutex
	connection connection
	outage     error
	retryAt    time.Time
}

// NewRegistry returns a Publisher for delivery.registry.repository, with hub's credentials.
func NewRegistry(repository string, hub func() (*identity.Hub, error)) *Registry {
	r := &Registry{hub: hub, pushed: cache.NewExpiring()}
	r.repository, r.insecure = strings.CutPrefix(strings.TrimSuffix(repository, "/"), "http://")
	return r
}

// Publish implements Publisher. Its error reads the same each time, since it goes into a status.
func (r *Registry) Publish(ctx context.Context, cluster types.NamespacedName, publication Publication) error {
	last, pushedBefore := r.pushed.Get(cluster)
	if last == publication.Index.Digest {
		return nil
	}
	options, err := r.connect()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, pushTimeout)
	defer cancel()
	if err := r.push(append(options, remote.WithContext(ctx)), cluster, publication, pushedBefore); err != nil {
		// The push may have got through all the same, so the last digest proves nothing now.
		r.pushed.Set(cluster, "", trust)
		return r.explain(err)
	}
	r.pushed.Set(cluster, publication.Index.Digest, trust)
	return nil
}

// Withdraw implements Publisher. What was pushed stays: deleting it is the registry's business.
func (r *Registry) Withdraw(cluster types.NamespacedName) { r.pushed.Delete(cluster) }

func (r *Registry) push(options []remote.Option, cluster types.NamespacedName, publication Publication, pushedBefore bool) error {
	index, err := r.tag(cluster.String(), bundle.IndexTag)
	if err != nil {
		return err
	}
	current, err := head(index, options)
	if err != nil || current == publication.Index.Digest {
		return err
	}
	for _, release := range publication.Releases {
		// A registry that has lost the index may have lost the releases too.
		if _, known := r.pushed.Get(release.Digest); known && (current != "" || !pushedBefore) {
			continue
		}
		if _, err, _ := r.uploads.Do(release.Digest, func() (any, error) { return nil, r.pushRelease(release, options) }); err != nil {
			return err
		}
	}
	return upload(index, publication.Index, options)
}

func (r *Registry) pushRelease(release *bundle.Artifact, options []remote.Option) error {
	// Clusters pull by digest. The tag keeps a registry from collecting it as garbage.
	tag, err := r.tag(bundle.SharedRepository, strings.Replace(release.Digest, ":", "-", 1))
	if err != nil {
		return err
	}
	current, err := head(tag, options)
	if err == nil && current != release.Digest {
		err = upload(tag, release, options)
	}
	if err == nil {
		r.pushed.Set(release.Digest, true, trust)
	}
	return err
}

func (r *Registry) tag(repository, tag string) (name.Tag, error) {
	options := []name.Option{name.StrictValidation}
	if r.insecure {
		options = append(options, name.Insecure)
	}
	return name.NewTag(r.repository+"/"+repository+":"+tag, options...)
}

// head returns a tag's digest, or nothing if there is no such tag.
func head(tag name.Tag, options []remote.Option) (string, error) {
	descriptor, err := remote.Head(tag, options...)
	if answer := new(transport.Error); errors.As(err, &answer) && answer.StatusCode == http.StatusNotFound {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return descriptor.Digest.String(), nil
}

func upload(tag name.Tag, artifact *bundle.Artifact, options []remote.Option) error {
	pusher, err := remote.NewPusher(options...)
	if err != nil {
		return err
	}
	options = append(options[:len(options):len(options)], remote.Reuse(pusher))
	if err := remote.WriteLayer(tag.Repository, static.NewLayer([]byte(bundle.Config), bundle.ConfigMediaType), options...); err != nil {
		return err
	}
	if err := remote.WriteLayer(tag.Repository, static.NewLayer(artifact.Layer, bundle.LayerMediaType), options...); err != nil {
		return err
	}
	return remote.Put(tag, manifest(artifact.Manifest), options...)
}

// manifest is pushed byte for byte, so that its digest is the one in the index.
type manifest []byte

func (m manifest) RawManifest() ([]byte, error)         { return m, nil }
func (manifest) MediaType() (ocitypes.MediaType, error) { return bundle.ManifestMediaType, nil }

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
		r.mu.Lock()
		defer r.mu.Unlock()
		r.outage, r.retryAt = err, time.Now().Add(pause)
	}
	return err
}
