package registry

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/registry/dockerconfig"
)

// connection is how to reach the registry, for as long as hub is the current one.
type connection struct {
	hub       *identity.Hub
	insecure  bool
	login     authn.Authenticator
	transport http.RoundTripper
}

// connect follows the Secret of delivery.registry.secretName.
func (r *Publisher) connect() (connection, error) {
	hub, err := r.hub()
	if err != nil {
		return connection{}, err
	}
	if hub.RegistryErr != nil {
		return connection{}, hub.RegistryErr
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.connection.hub != hub {
		login, loginErr := loginFor(r.repository, hub.RegistryLogin)
		trusting, caErr := transportFor(hub.RegistryCA)
		if err := errors.Join(loginErr, caErr); err != nil {
			return connection{}, fmt.Errorf("the Secret of delivery.registry.secretName: %w", err)
		}
		r.connection = connection{hub, r.insecure, login, transport.NewUserAgent(retryAfterTransport{trusting, &r.pause}, "tender")}
	}
	return r.connection, nil
}

// loginFor finds a repository in a Docker configuration. The hub uses no credentials but these.
func loginFor(repository string, dockerConfig []byte) (authn.Authenticator, error) {
	if len(dockerConfig) == 0 {
		return authn.Anonymous, nil
	}
	config, err := dockerconfig.Parse(dockerConfig)
	if err != nil { // It may quote a password, and this goes into statuses.
		return nil, errors.New(".dockerconfigjson is not a Docker configuration: make it with `kubectl create secret docker-registry`")
	}
	login, found := config.Login(repository)
	if !found {
		return nil, fmt.Errorf(".dockerconfigjson has no login for %s: add a user and password for it, or for its host", repository)
	}
	return authn.FromConfig(login), nil
}

func transportFor(ca []byte) (http.RoundTripper, error) {
	defaults, ok := remote.DefaultTransport.(*http.Transport)
	if !ok || len(ca) == 0 {
		return remote.DefaultTransport, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("ca.crt has no PEM certificate: mend it, or leave it out for a public CA")
	}
	trusting := defaults.Clone()
	trusting.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return trusting, nil
}
