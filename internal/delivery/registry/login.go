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

// connect returns the connection, and builds it again after the Secret of delivery.registry.secretName has changed.
func (p *Publisher) connect() (connection, error) {
	hub, err := p.hub()
	if err != nil {
		return connection{}, err
	}
	if hub.RegistryErr != nil {
		return connection{}, hub.RegistryErr
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.connection.hub != hub {
		login, loginErr := loginFor(p.repository, hub.RegistryLogin)
		withCA, caErr := transportFor(hub.RegistryCA)
		if err := errors.Join(loginErr, caErr); err != nil {
			return connection{}, fmt.Errorf("the Secret of delivery.registry.secretName: %w", err)
		}
		p.connection = connection{hub, p.insecure, login, transport.NewUserAgent(retryAfterTransport{withCA, &p.pause}, "tender")}
	}
	return p.connection, nil
}

// loginFor finds a repository's login in a Docker configuration. The hub uses no other credentials.
func loginFor(repository string, dockerConfig []byte) (authn.Authenticator, error) {
	if len(dockerConfig) == 0 {
		return authn.Anonymous, nil
	}
	config, err := dockerconfig.Parse(dockerConfig)
	if err != nil { // The error may quote a password, so it must not reach a status.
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
		return nil, errors.New("ca.crt has no PEM certificate: fix it, or leave it out for a public CA")
	}
	withCA := defaults.Clone()
	withCA.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return withCA, nil
}
