package identity

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
)

const servingCertificateValidity = 90 * 24 * time.Hour

// Hub combines the Identity with the delivery settings and the Secrets that they name.
// It is never modified: the Reconciler builds a new one when any of those changes.
type Hub struct {
	*Identity
	// Settings are those that it was built from.
	Settings configv1.Delivery
	// RegistryLogin is the Docker configuration to push with, and RegistryCA verifies the registry.
	RegistryLogin, RegistryCA []byte
	// CertificateErr says why no cluster should join at delivery.url, and RegistryErr why the registry's Secret cannot be used.
	CertificateErr, RegistryErr error

	// Origin describes the Secret that the Identity came from.
	Origin Origin

	// sharedCredentials has the fields that are the same for every cluster.
	sharedCredentials join.Credentials
	// hosts are the names in the hub's own certificate. The first is the host of delivery.url.
	hosts []string
	// keptHostnames are the hosts that delivery.url has had.
	keptHostnames []string
	// usersCertificate comes from delivery.tlsSecretName, and is nil without one.
	usersCertificate *tls.Certificate

	mu             sync.Mutex
	ownCertificate *tls.Certificate
}

// NewHub builds a Hub. secrets holds each Secret that the settings name, if it exists, and keptHostnames is the list in HostnamesAnnotation.
func NewHub(id *Identity, namespace string, settings configv1.Delivery, secrets map[string]*corev1.Secret, keptHostnames ...string) *Hub {
	service := manifests.DeliveryService + "." + namespace + ".svc"
	address := strings.TrimSuffix(settings.URL, "/")
	switch {
	case address != "":
	case settings.PlainHTTP:
		address = fmt.Sprintf("http://%s:%d", service, manifests.DeliveryServicePort)
	default:
		address = "https://" + service
	}
	host := hostOf(address)
	h := &Hub{
		Identity:          id,
		Settings:          settings,
		hosts:             append([]string{host, service}, settings.ExtraHostnames...),
		keptHostnames:     keptHostnames,
		sharedCredentials: join.Credentials{URL: address, PollInterval: settings.PollInterval.Duration, Registry: settings.Registry.Repository},
	}
	for _, name := range keptHostnames {
		if !slices.Contains(h.hosts, name) {
			h.hosts = append(h.hosts, name)
		}
	}
	if settings.URL != "" && len(keptHostnames) >= MaxHostnames && !slices.Contains(keptHostnames, host) {
		// A cluster that joined now would be cut off by the next change of the URL.
		h.CertificateErr = fmt.Errorf("the host of delivery.url cannot be kept in the certificate, which already keeps %d earlier names: "+
			"drop one from the annotation %s of the Secret %s/%s", len(keptHostnames), HostnamesAnnotation, namespace, SecretName)
	}
	if name := settings.TLSSecretName; name != "" {
		if err := h.useCertificate(secrets[name], settings.PlainHTTP); err != nil {
			h.CertificateErr = fmt.Errorf("the Secret %s/%s of delivery.tlsSecretName %w", namespace, name, err)
		}
	} else if !settings.PlainHTTP {
		h.sharedCredentials.CA = id.CA.CertPEM
	}
	if name := settings.Registry.SecretName; name != "" && settings.Registry.Repository != "" {
		if secret := secrets[name]; secret != nil {
			h.RegistryLogin, h.RegistryCA = secret.Data[corev1.DockerConfigJsonKey], secret.Data[caCertKey]
			h.sharedCredentials.RegistryCA = h.RegistryCA
		}
		if len(h.RegistryLogin)+len(h.RegistryCA) == 0 {
			h.RegistryErr = fmt.Errorf("the Secret %s/%s of delivery.registry.secretName is missing, or has neither %s nor %s: create it",
				namespace, name, corev1.DockerConfigJsonKey, caCertKey)
		}
	}
	return h
}

// useCertificate loads the user's certificate from its Secret. Behind a proxy that terminates TLS, only the CA is needed.
func (h *Hub) useCertificate(secret *corev1.Secret, proxied bool) error {
	if secret == nil {
		return fmt.Errorf("does not exist: create it with %s, %s and, for a private CA, %s", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, caCertKey)
	}
	if h.sharedCredentials.CA = secret.Data[caCertKey]; len(h.sharedCredentials.CA) > 0 && !x509.NewCertPool().AppendCertsFromPEM(h.sharedCredentials.CA) {
		return fmt.Errorf("has no PEM certificate in %s: correct it, or leave it out for a public CA", caCertKey)
	}
	if proxied {
		return nil
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("needs a certificate in %s and its key in %s: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
	}
	h.usersCertificate = &pair
	if err := pair.Leaf.VerifyHostname(h.hosts[0]); err != nil {
		return fmt.Errorf("does not cover delivery.url: change one of them: %w", err)
	}
	return nil
}

// Credentials returns what a cluster needs to join, with one of its tokens.
func (h *Hub) Credentials(cluster types.NamespacedName, token tokens.ID) join.Credentials {
	credentials := h.Addresses(cluster)
	credentials.Password, credentials.Incarnation, credentials.Generation = h.Token(cluster, token), token.Incarnation, token.Generation
	return credentials
}

// Addresses is Credentials without a token, which most indexes do not need.
func (h *Hub) Addresses(cluster types.NamespacedName) join.Credentials {
	credentials := h.sharedCredentials
	credentials.Username = cluster.String()
	return credentials
}

// namesOutsideUsersCertificate returns the earlier names that the user's certificate, if there is one, does not cover.
func (h *Hub) namesOutsideUsersCertificate() []string {
	return slices.DeleteFunc(slices.Clone(h.keptHostnames), func(name string) bool {
		return h.usersCertificate == nil || name == h.hosts[0] || h.usersCertificate.Leaf.VerifyHostname(name) == nil
	})
}

// servesUsersCertificate reports whether a client that asks for a name gets the user's certificate. Any name that it does not cover
// gets the hub's own, so that clusters which joined before the user's was set keep working.
func (h *Hub) servesUsersCertificate(serverName string) bool {
	switch {
	case h.usersCertificate == nil:
		return false
	case serverName != "":
		return h.usersCertificate.Leaf.VerifyHostname(serverName) == nil
	}
	// A client that dials an IP address sends no name. It can accept only a certificate that has IP addresses.
	isIP := func(host string) bool { return net.ParseIP(host) != nil }
	return len(h.usersCertificate.Leaf.IPAddresses) > 0 || !slices.ContainsFunc(h.hosts, isIP)
}

// Certificate returns the certificate to serve for the name in a TLS handshake.
// The hub's own certificate exists only in memory, and is issued again halfway through its lifetime.
func (h *Hub) Certificate(serverName string, now time.Time) (*tls.Certificate, error) {
	if h.servesUsersCertificate(serverName) {
		return h.usersCertificate, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ownCertificate == nil || now.After(pki.HalfLife(h.ownCertificate.Leaf)) {
		pair, err := h.CA.IssueServer(h.hosts, now.Add(-backdate), servingCertificateValidity)
		if err != nil {
			return nil, err
		}
		h.ownCertificate = pair.TLS()
	}
	return h.ownCertificate, nil
}
