package webhook

import (
	"crypto/x509"
	"encoding/pem"
	"net/url"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
)

const (
	validity = 365 * 24 * time.Hour
	caKey    = "ca.crt"
)

// hostsOf returns the names by which the API server dials the webhook.
func hostsOf(namespace string, registration *admissionv1.ValidatingWebhookConfiguration) []string {
	hosts := []string{manifests.WebhookService + "." + namespace + ".svc"}
	for _, hook := range registration.Webhooks {
		if service := hook.ClientConfig.Service; service != nil {
			hosts = append(hosts, service.Name+"."+service.Namespace+".svc")
		} else if address, err := url.Parse(*hook.ClientConfig.URL); err == nil {
			hosts = append(hosts, address.Hostname())
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// usable returns the pair in a Secret's data if it is good for those hosts and not due for renewal.
func usable(data map[string][]byte, hosts []string, now time.Time) (*pki.KeyPair, bool) {
	pair, err := pki.Parse(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if err != nil || !now.Before(pki.HalfLife(pair.Cert)) {
		return nil, false
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(data[caKey])
	for _, host := range hosts {
		if _, err := pair.Cert.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: now}); err != nil {
			return nil, false
		}
	}
	return pair, true
}

// renew returns a Secret's new data. Each certificate has an authority of its own,
// whose key is not kept. The one before stays trusted, for replicas that lag.
func renew(old map[string][]byte, hosts []string, now time.Time) (map[string][]byte, error) {
	ca, err := pki.NewCA("tender-webhook", now, validity)
	if err != nil {
		return nil, err
	}
	pair, err := ca.IssueServer(hosts, now, validity)
	if err != nil {
		return nil, err
	}
	trusted := ca.CertPEM
	if previous, _ := pem.Decode(old[caKey]); previous != nil {
		trusted = slices.Concat(trusted, pem.EncodeToMemory(previous))
	}
	return map[string][]byte{caKey: trusted, corev1.TLSCertKey: pair.CertPEM, corev1.TLSPrivateKeyKey: pair.KeyPEM}, nil
}
