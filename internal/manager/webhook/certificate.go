package webhook

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
)

const (
	certificateValidity = 365 * 24 * time.Hour
	// caBundleKey is the key of the Secret under which the trusted CAs are stored, newest first.
	caBundleKey = "ca.crt"
)

// webhookHosts returns the names by which the API server dials the webhook.
func webhookHosts(namespace string, registrations []client.Object) []string {
	hosts := []string{manifests.WebhookService + "." + namespace + ".svc"}
	for _, registration := range registrations {
		for _, clientConfig := range clientConfigs(registration) {
			if service := clientConfig.Service; service != nil {
				hosts = append(hosts, service.Name+"."+service.Namespace+".svc")
			} else if address, err := url.Parse(*clientConfig.URL); err == nil {
				hosts = append(hosts, address.Hostname())
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// certificateSpec describes the certificate that the webhook should have.
type certificateSpec struct {
	hosts []string
	// hubCA is the CA that should sign it. It is nil while that CA cannot be used, and any CA will do then.
	hubCA *pki.KeyPair
}

// matches reports whether the certificate in a Secret's data meets the spec and is not due for renewal.
func (s certificateSpec) matches(data map[string][]byte, now time.Time) bool {
	pair, err := pki.Parse(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil || !now.Before(pki.HalfLife(pair.Cert)) {
		return false
	}
	if s.hubCA != nil && pair.Cert.CheckSignatureFrom(s.hubCA.Cert) != nil {
		return false
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data[caBundleKey])
	for _, host := range s.hosts {
		if _, err := pair.Cert.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now}); err != nil {
			return false
		}
	}
	return true
}

// issue returns a Secret's data with a new certificate. The CA of the old data
// stays trusted until the next renewal, because other replicas may still serve the old certificate.
func (s certificateSpec) issue(old map[string][]byte, now time.Time) (map[string][]byte, error) {
	ca, err := s.signer(now)
	if err != nil {
		return nil, err
	}
	pair, err := ca.IssueServer(s.hosts, now, certificateValidity)
	if err != nil {
		return nil, err
	}
	caBundle := ca.CertPEM
	if previous, _ := pem.Decode(old[caBundleKey]); previous != nil && !bytes.Equal(previous.Bytes, ca.Cert.Raw) {
		// A restored Secret may have lost the newline at the end of its PEM.
		caBundle = slices.Concat(bytes.TrimSpace(caBundle), []byte("\n"), pem.EncodeToMemory(previous))
	}
	return map[string][]byte{caBundleKey: caBundle, corev1.TLSCertKey: pair.CertPEM, corev1.TLSPrivateKeyKey: pair.KeyPEM}, nil
}

// signer returns the hub's CA, or else a temporary one, whose key is not kept.
func (s certificateSpec) signer(now time.Time) (*pki.KeyPair, error) {
	if s.hubCA != nil {
		return s.hubCA, nil
	}
	return pki.NewCA("tender-webhook", now, certificateValidity)
}
