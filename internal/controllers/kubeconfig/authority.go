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
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/pki"
)

// desiredSpec reads what a kubeconfig is generated from. If something is missing or invalid, the finding says what.
func (s *reconcileScope) desiredSpec(ctx context.Context) (kubeconfigSpec, *finding, error) {
	spec := kubeconfigSpec{cluster: s.cluster.Name, server: s.inputs.endpoint.URL(), validity: s.inputs.validity}
	isGKE := s.cluster.Spec.GKE != nil
	switch {
	case s.inputs.endpoint.IsZero() && isGKE:
		return spec, &finding{fleetv1.NoEndpointReason, "Config Connector has not reported the cluster's endpoint yet"}, nil
	case s.inputs.endpoint.IsZero():
		return spec, &finding{fleetv1.NoEndpointReason, fmt.Sprintf(
			"no endpoint is known; for a kubeconfig, set spec.controlPlaneEndpoint or supply Secret %s", fleetv1.KubeconfigSecretName(spec.cluster))}, nil
	case isGKE && s.inputs.gkeCA == "":
		return spec, &finding{fleetv1.NoCertificateAuthorityReason, "Config Connector has not reported the cluster's certificate authority yet"}, nil
	case isGKE:
		spec.serverCA = []byte(s.inputs.gkeCA)
		if problem := s.checkBundle(spec.serverCA); problem != "" {
			return spec, &finding{fleetv1.InvalidCertificateAuthorityReason,
				"the certificate authority in the status of ContainerCluster " + spec.cluster + " " + problem}, nil
		}
		return spec, nil, nil
	}

	server, err := s.getSecret(ctx, fleetv1.CASecretName(spec.cluster))
	if err != nil || server == nil {
		return spec, &finding{fleetv1.NoCertificateAuthorityReason, fmt.Sprintf(
			"for a kubeconfig, supply Secret %s with the cluster's tls.crt and tls.key, or Secret %s",
			fleetv1.CASecretName(spec.cluster), fleetv1.KubeconfigSecretName(spec.cluster))}, err
	}
	if s.isClusterAPIs(server) {
		return spec, awaitingClusterAPI(), nil
	}
	spec.serverCA = server.Data[corev1.TLSCertKey]
	if problem := s.checkBundle(spec.serverCA); problem != "" {
		return spec, invalidAuthority(server, "its tls.crt "+problem), nil
	}
	signer, err := s.clientCASecret(ctx, server)
	if err != nil {
		return spec, nil, err
	}
	if spec.issuer, err = pki.ParseCA(signer.Data[corev1.TLSCertKey], signer.Data[corev1.TLSPrivateKeyKey]); err != nil {
		return spec, invalidAuthority(signer, err.Error()), nil
	}
	if problem := s.checkExpiry(spec.issuer.Cert.NotAfter); problem != "" {
		return spec, invalidAuthority(signer, "its tls.crt "+problem), nil
	}
	return spec, nil, nil
}

// clientCASecret returns the Secret whose CA signs the client certificate: <cluster>-client-ca, or else the server's CA.
func (s *reconcileScope) clientCASecret(ctx context.Context, server *corev1.Secret) (*corev1.Secret, error) {
	secret, err := s.getSecret(ctx, fleetv1.ClientCASecretName(s.cluster.Name))
	if err != nil || secret == nil {
		return server, err
	}
	// A Cluster called <cluster>-client would keep its server CA under the same name, so check whose Secret this is.
	belongsTo := secret.Labels[contract.ClusterNameLabel]
	if belongsTo == "" {
		other := &fleetv1.Cluster{}
		if err := s.client.Get(ctx, s.client.Key(s.cluster.Name+"-client"), other); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		belongsTo = other.Name
	}
	if belongsTo != "" && belongsTo != s.cluster.Name {
		return server, nil
	}
	return secret, nil
}

func invalidAuthority(secret *corev1.Secret, problem string) *finding {
	return &finding{fleetv1.InvalidCertificateAuthorityReason, fmt.Sprintf(
		"Secret %s needs a certificate authority's tls.crt and tls.key, in PEM: %s; its keys are %q",
		secret.Name, problem, slices.Sorted(maps.Keys(secret.Data)))}
}

func (s *reconcileScope) checkBundle(bundle []byte) (problem string) {
	expiry, err := bundleExpiry(bundle)
	if err != nil {
		return "holds no certificate"
	}
	return s.checkExpiry(expiry)
}

func (s *reconcileScope) checkExpiry(expiry time.Time) (problem string) {
	if !s.now.Before(expiry) {
		return "expired at " + formatTime(expiry)
	}
	return ""
}

// getSecret returns nil if the Secret does not exist. The cache knows that, so it costs no request.
func (s *reconcileScope) getSecret(ctx context.Context, name string) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	if err := s.client.Get(ctx, s.client.Key(name), secret); apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	}
	return secret, nil
}
