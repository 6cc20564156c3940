package identity

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
)

const servingValidity = 90 * 24 * time.Hour

// Hub is the Identity with the delivery settings and the Secrets that they name.
// A new one replaces it when any of those changes.
type Hub struct {
	*Identity
	// RegistryLogin is the Docker configuration to push with, and RegistryCA verifies the registry.
	RegistryLogin, RegistryCA []byte
	// CertificateErr and RegistryErr say why the Secret of tlsSecretName, or of the registry, cannot be used.
	CertificateErr, RegistryErr error

	// Origin is what the identity Reconciler knows about the Secret that the Identity came from.
	Origin Origin

	template join.Credentials
	hosts    []string
	user     *tls.Certificate

	mu  sync.Mutex
	own *tls.Certificate
}

// NewHub puts a Hub together. secrets has those that the settings name and that exist.
func NewHub(id *Identity, namespace string, settings configv1.Delivery, secrets map[string]*corev1.Secret) *Hub {
	service := manifests.DeliveryService + "." + namespace + ".svc"
	address := strings.TrimSuffix(settings.URL, "/")
	switch {
	case address != "":
	case settings.PlainHTTP:
		address = fmt.Sprintf("http://%s:%d", service, manifests.DeliveryServicePort)
	default:
		address = "https://" + service
	}
	parsed, _ := url.Parse(address) // The configuration is valid.
	h := &Hub{
		Identity: id,
		hosts:    append([]string{parsed.Hostname(), service}, settings.ExtraHostnames...),
		template: join.Credentials{URL: address, PollInterval: settings.PollInterval.Duration, Registry: settings.Registry.Repository},
	}
	if name := settings.TLSSecretName; name != "" {
		if err := h.useCertificate(secrets[name], settings.PlainHTTP); err != nil {
			h.CertificateErr = fmt.Errorf("the Secret %s/%s of delivery.tlsSecretName %w", namespace, name, err)
		}
	} else if !settings.PlainHTTP {
		h.template.CA = id.CA.CertPEM
	}
	if name := settings.Registry.SecretName; name != "" && settings.Registry.Repository != "" {
		if secret := secrets[name]; secret != nil {
			h.RegistryLogin, h.RegistryCA = secret.Data[corev1.DockerConfigJsonKey], secret.Data[caCertKey]
			h.template.RegistryCA = h.RegistryCA
		}
		if len(h.RegistryLogin)+len(h.RegistryCA) == 0 {
			h.RegistryErr = fmt.Errorf("the Secret %s/%s of delivery.registry.secretName is missing, or has neither %s nor %s: create it",
				namespace, name, corev1.DockerConfigJsonKey, caCertKey)
		}
	}
	return h
}

// useCertificate takes the user's own certificate. Behind a proxy, only its CA is needed.
func (h *Hub) useCertificate(secret *corev1.Secret, proxied bool) error {
	if secret == nil {
		return fmt.Errorf("does not exist: create it with %s, %s and, for a private CA, %s", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, caCertKey)
	}
	if h.template.CA = secret.Data[caCertKey]; len(h.template.CA) > 0 && !x509.NewCertPool().AppendCertsFromPEM(h.template.CA) {
		return fmt.Errorf("has no PEM certificate in %s: mend it, or leave it out for a public CA", caCertKey)
	}
	if proxied {
		return nil
	}
	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return fmt.Errorf("needs a certificate in %s and its key in %s: %w", corev1.TLSCertKey, corev1.TLSPrivateKeyKey, err)
	}
	h.user = &pair
	if err := pair.Leaf.VerifyHostname(h.hosts[0]); err != nil {
		return fmt.Errorf("does not cover delivery.url: change either: %w", err)
	}
	return nil
}

// Credentials are a cluster's, with its token of that generation.
func (h *Hub) Credentials(cluster types.NamespacedName, generation int64) join.Credentials {
	credentials := h.template
	credentials.Username, credentials.Password, credentials.Generation = cluster.String(), h.Token(cluster, generation), generation
	return credentials
}

// Certificate is the one to serve for a name: the user's, unless only Tender's own
// covers that name, so that clusters which joined before it was set keep working.
// Tender's own is issued in memory, and again at half its life.
func (h *Hub) Certificate(serverName string, now time.Time) (*tls.Certificate, error) {
	if h.user != nil && (serverName == "" || h.user.Leaf.VerifyHostname(serverName) == nil) {
		return h.user, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.own == nil || now.After(pki.HalfLife(h.own.Leaf)) {
		pair, err := h.CA.IssueServer(h.hosts, now.Add(-backdate), servingValidity)
		if err != nil {
			return nil, err
		}
		h.own = pair.TLS()
	}
	return h.own, nil
}
