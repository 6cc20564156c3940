package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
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
	reader client.Reader
	hosts  []string
	// ca is the hub's CA as it was last read. Until it can be read, a temporary
	// CA is used, so that a hub with a damaged identity still has metrics.
	ca      *pki.KeyPair
	current atomic.Pointer[tls.Certificate]
}

// hasMountedMetricsCertificate reports whether the user has put a certificate where controller-runtime looks for one.
func hasMountedMetricsCertificate() bool {
	dir := filepath.Join(os.TempDir(), "k8s-metrics-server", "serving-certs")
	_, certErr := os.Stat(filepath.Join(dir, corev1.TLSCertKey))
	_, keyErr := os.Stat(filepath.Join(dir, corev1.TLSPrivateKeyKey))
	return certErr == nil && keyErr == nil
}

func newMetricsCertificate(namespace, bindAddress string) (*metricsCertificate, error) {
	hosts, err := metricsHosts(namespace, bindAddress)
	if err != nil {
		return nil, err
	}
	temporaryCA, err := pki.NewCA("tender-temporary", time.Now(), metricsCertificateValidity)
	if err != nil {
		return nil, err
	}
	m := &metricsCertificate{hosts: hosts, ca: temporaryCA}
	return m, m.issue()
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

// configure makes a listener serve the current certificate.
func (m *metricsCertificate) configure(config *tls.Config) {
	config.GetCertificate = func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return m.current.Load(), nil }
}

// setup watches the identity Secret on every replica.
func (m *metricsCertificate) setup(mgr ctrl.Manager) error {
	m.reader = mgr.GetAPIReader()
	isIdentity := predicate.NewPredicateFuncs(func(secret client.Object) bool { return secret.GetName() == identity.SecretName })
	return ctrl.NewControllerManagedBy(mgr).Named("metricsCertificate").
		WithOptions(controller.Options{NeedLeaderElection: new(false)}).
		For(reconciler.SecretMetadata(), builder.WithPredicates(isIdentity)).
		Complete(m)
}

// Reconcile issues a new certificate whenever the identity Secret changes, and at half the certificate's life.
func (m *metricsCertificate) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	switch ca, err := identity.StoredCA(ctx, m.reader, request.Namespace); {
	case err == nil:
		m.ca = ca
	case apierrors.IsNotFound(err), errors.Is(err, identity.ErrInvalidCA):
		// The identity controller reports this. The last CA stays in use, as it does on the delivery endpoint.
	default:
		return ctrl.Result{}, err
	}
	if err := m.issue(); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: time.Until(pki.HalfLife(m.current.Load().Leaf))}, nil
}

func (m *metricsCertificate) issue() error {
	pair, err := m.ca.IssueServer(m.hosts, time.Now(), metricsCertificateValidity)
	if err != nil {
		return fmt.Errorf("issuing the metrics listener's certificate: %w", err)
	}
	m.current.Store(pair.TLS())
	return nil
}
