package kubeconfig

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/contract"
	"github.com/tenderfleet/tender/internal/pki"
)

// recipe gathers what a kubeconfig is generated from, or says what is missing.
func (p *pass) recipe(ctx context.Context) (recipe, *finding, error) {
	r := recipe{cluster: p.cluster.Name, server: p.inputs.endpoint.URL(), validity: p.inputs.validity}
	isGKE := p.cluster.Spec.GKE != nil
	switch {
	case p.inputs.endpoint.IsZero() && isGKE:
		return r, &finding{fleetv1.NoEndpointReason, "Config Connector has not reported the cluster's endpoint yet"}, nil
	case p.inputs.endpoint.IsZero():
		return r, &finding{fleetv1.NoEndpointReason, fmt.Sprintf(
			"no endpoint is known; for a kubeconfig, set spec.controlPlaneEndpoint or supply Secret %s", fleetv1.KubeconfigSecretName(r.cluster))}, nil
	case isGKE && p.inputs.gkeCA == "":
		return r, &finding{fleetv1.NoCertificateAuthorityReason, "Config Connector has not reported the cluster's certificate authority yet"}, nil
	case isGKE:
		r.serverCA = []byte(p.inputs.gkeCA)
		if problem := p.checkBundle(r.serverCA); problem != "" {
			return r, &finding{fleetv1.InvalidCertificateAuthorityReason, "the certificate authority in the status of ContainerCluster " + r.cluster + " " + problem}, nil
		}
		return r, nil, nil
	}

	server, err := p.secret(ctx, fleetv1.CASecretName(r.cluster))
	if err != nil || server == nil {
		return r, &finding{fleetv1.NoCertificateAuthorityReason, fmt.Sprintf(
			"for a kubeconfig, supply Secret %s with the cluster's tls.crt and tls.key, or Secret %s", fleetv1.CASecretName(r.cluster), fleetv1.KubeconfigSecretName(r.cluster))}, err
	}
	r.serverCA = server.Data[corev1.TLSCertKey]
	if problem := p.checkBundle(r.serverCA); problem != "" {
		return r, invalidAuthority(server, "its tls.crt "+problem), nil
	}
	signer, err := p.signer(ctx, server)
	if err != nil {
		return r, nil, err
	}
	if r.issuer, err = pki.ParseCA(signer.Data[corev1.TLSCertKey], signer.Data[corev1.TLSPrivateKeyKey]); err != nil {
		return r, invalidAuthority(signer, err.Error()), nil
	}
	if problem := p.checkExpiry(r.issuer.Cert.NotAfter); problem != "" {
		return r, invalidAuthority(signer, "its tls.crt "+problem), nil
	}
	return r, nil, nil
}

// signer returns <cluster>-client-ca, or else the server's authority.
func (p *pass) signer(ctx context.Context, server *corev1.Secret) (*corev1.Secret, error) {
	secret, err := p.secret(ctx, fleetv1.ClientCASecretName(p.cluster.Name))
	if err != nil || secret == nil {
		return server, err
	}
	// That is also the name of the authority of a Cluster called <cluster>-client, if there is one.
	theirs := secret.Labels[contract.ClusterNameLabel]
	if theirs == "" {
		namesake := &fleetv1.Cluster{}
		if err := p.client.Get(ctx, p.owner.Key(p.cluster.Name+"-client"), namesake); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		theirs = namesake.Name
	}
	if theirs != "" && theirs != p.cluster.Name {
		return server, nil
	}
	return secret, nil
}

func invalidAuthority(secret *corev1.Secret, problem string) *finding {
	return &finding{fleetv1.InvalidCertificateAuthorityReason, fmt.Sprintf(
		"Secret %s needs a certificate authority's tls.crt and tls.key, in PEM: %s; its keys are %q", secret.Name, problem, slices.Sorted(maps.Keys(secret.Data)))}
}

func (p *pass) checkBundle(bundle []byte) (problem string) {
	expiry, err := bundleExpiry(bundle)
	if err != nil {
		return "holds no certificate"
	}
	return p.checkExpiry(expiry)
}

func (p *pass) checkExpiry(expiry time.Time) (problem string) {
	if !p.now.Before(expiry) {
		return "expired at " + stamp(expiry)
	}
	return ""
}

// secret returns nil for one that is absent, which costs no request.
func (p *pass) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := p.client.Get(ctx, p.owner.Key(name), secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	}
	return secret, nil
}
