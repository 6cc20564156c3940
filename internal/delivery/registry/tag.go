package registry

import (
	"context"
	"errors"
	"net/http"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"github.com/google/go-containerregistry/pkg/v1/static"
	ocitypes "github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// tag is a tag in the registry, with a login that lasts for the whole of a push.
type tag struct {
	name    name.Tag
	options []remote.Option
	// digest is what the tag pointed to when it was opened. It is empty if the tag did not exist.
	digest string
}

// open logs in to a tag's repository, and looks the tag up.
func (c connection) open(ctx context.Context, reference string) (*tag, error) {
	parsing := []name.Option{name.StrictValidation}
	if c.insecure {
		parsing = append(parsing, name.Insecure)
	}
	parsed, err := name.NewTag(reference, parsing...)
	if err != nil {
		return nil, err
	}
	loggedIn, err := transport.NewWithContext(ctx, parsed.Registry, c.login, c.transport, []string{parsed.Scope(transport.PushScope)})
	if err != nil {
		return nil, err
	}
	// The client does not retry. The controller does, and shows the failure in the status meanwhile.
	t := &tag{name: parsed, options: []remote.Option{
		remote.WithContext(ctx), remote.WithTransport(loggedIn),
		remote.WithRetryBackoff(remote.Backoff{Steps: 1}), remote.WithRetryPredicate(func(error) bool { return false }),
	}}
	descriptor, err := remote.Head(t.name, t.options...)
	if err == nil {
		t.digest = descriptor.Digest.String()
	} else if !mayBeAbsent(err) {
		return nil, err
	}
	return t, nil
}

// mayBeAbsent reports whether an error can mean that the tag does not exist. Some registries answer 401 or 403 for that. If the
// login is really wrong, the upload will fail.
func mayBeAbsent(err error) bool {
	answer, ok := errors.AsType[*transport.Error](err)
	return ok && (answer.StatusCode == http.StatusNotFound || answer.StatusCode == http.StatusForbidden || answer.StatusCode == http.StatusUnauthorized)
}

func (t *tag) upload(packed *artifact.Artifact) error {
	if err := remote.WriteLayer(t.name.Repository, static.NewLayer([]byte(flux.Config), flux.ConfigMediaType), t.options...); err != nil {
		return err
	}
	if err := remote.WriteLayer(t.name.Repository, static.NewLayer(packed.Layer(), flux.LayerMediaType), t.options...); err != nil {
		return err
	}
	return remote.Put(t.name, rawManifest(packed.Manifest()), t.options...)
}

// rawManifest is pushed byte for byte, so that its digest is the one in the index.
type rawManifest []byte

func (m rawManifest) RawManifest() ([]byte, error)         { return m, nil }
func (rawManifest) MediaType() (ocitypes.MediaType, error) { return flux.ManifestMediaType, nil }
