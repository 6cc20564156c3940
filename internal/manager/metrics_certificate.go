package manager

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/pki"
)

const (
	// metricsService is the Service in config/manager that leads to the metrics listener.
	metricsService = "tender-metrics"

	metricsCertificateValidity = 90 * 24 * time.Hour
)

// metricsCertificate issues the metrics listener's certificate from the hub's CA, and renews it.
// Each replica has its own, in memory, because it names the replica's addresses.
type metricsCertificate struct {
	hosts []string
	hub   func() (*identity.Hub, error)
	// temporaryCA stands in while the hub's CA cannot be used, so that a hub with a damaged identity still has metrics.
	temporaryCA *pki.KeyPair

	mu              sync.Mutex
	issuer, current *pki.KeyPair
}

// hasMountedMetricsCertificate reports whether the user has put a certificate where controller-runtime looks for one.
func hasMountedMetricsCertificate() bool {
	dir := filepath.Join(os.TempDir(), "k8s-metrics-server", "serving-certs")
	_, certErr := os.Stat(filepath.Join(dir, corev1.TLSCertKey))
	_, keyErr := os.Stat(filepath.Join(dir, corev1.TLSPrivateKeyKey))
	return certErr == nil && keyErr == nil
}

// serveMetricsCertificate returns the option that makes a listener serve a metricsCertificate.
func serveMetricsCertificate(namespace, bindAddress string, hub func() (*identity.Hub, error)) (func(*tls.Config), error) {
	hosts, err := metricsHosts(namespace, bindAddress)
	if err != nil {
		return nil, err
	}
	m := &metricsCertificate{hosts: hosts, hub: hub}
	m.temporaryCA, err = pki.NewCA("tender-temporary", time.Now(), metricsCertificateValidity)
	return func(config *tls.Config) { config.GetCertificate = m.get }, err
}

// metricsHosts lists what a scraper may dial: the Service, the pod's own addresses, and localhost for a port-forward.
func metricsHosts(namespace, bindAddress string) ([]string, error) {
	service := metricsService + "." + namespace
	hosts := []string{service + ".svc", service + ".svc.cluster.local", service, metricsService, "localhost"}
	addresses, err := net.InterfaceAddrs()
	if err != nil {
		return nil, fmt.Errorf("listing the addresses for the metrics listener's certificate: %w", err)
	}
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			hosts = append(hosts, network.IP.String())
		}
	}
	host, _, _ := net.SplitHostPort(bindAddress) // The configuration has been validated.
	if host != "" && !net.ParseIP(host).IsUnspecified() && !slices.Contains(hosts, host) {
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// get issues a new certificate whenever the CA has changed, and at half the certificate's life.
func (m *metricsCertificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	ca, now := m.temporaryCA, time.Now()
	if hub, err := m.hub(); err == nil && now.After(hub.CA.Cert.NotBefore) && now.Before(hub.CA.Cert.NotAfter) {
		ca = hub.CA
	}
	if ca != m.issuer || now.After(pki.HalfLife(m.current.Cert)) {
		pair, err := ca.IssueServer(m.hosts, now, metricsCertificateValidity)
		if err != nil {
			return nil, fmt.Errorf("issuing the metrics listener's certificate: %w", err)
		}
		m.issuer, m.current = ca, pair
	}
	return m.current.TLS(), nil
}
