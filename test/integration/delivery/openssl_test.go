package delivery_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/manager/webhook"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

func withEveryTLSListener(c *harness.Config) { c.Webhook.Enabled, c.Metrics.Secure = true, true }

// waitOwnSecret waits for a Secret in the manager's namespace.
func (f *fleet) waitOwnSecret(name string) *corev1.Secret {
	f.t.Helper()
	secret := &corev1.Secret{}
	harness.Eventually(f.t, func() error {
		return f.Hub.Get(f.t.Context(), client.ObjectKey{Namespace: f.Namespace, Name: name}, secret)
	})
	return secret
}

func (f *fleet) waitOpenSSLAccepts(address, name string, ca []byte) {
	f.t.Helper()
	harness.Eventually(f.t, func() error { return harness.VerifyServerWithOpenSSL(f.t, address, name, ca) })
}

func (f *fleet) serviceName(service string) string { return service + "." + f.Namespace + ".svc" }

func TestOpenSSLVerifiesEveryListenerUnderTheHubsCA(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), withEveryTLSListener, func(c *harness.Config) { c.Delivery.ExtraHostnames = []string{"hub.example.com"} })
	ca := f.join("store").CA
	delivery, admission, metrics := f.Config.Delivery.BindAddress, f.Config.Webhook.BindAddress, f.Config.Metrics.BindAddress
	f.waitOpenSSLAccepts(delivery, "127.0.0.1", ca)
	f.waitOpenSSLAccepts(delivery, "hub.example.com", ca)
	f.waitOpenSSLAccepts(admission, f.serviceName("tender-webhook"), ca)
	f.waitOpenSSLAccepts(metrics, f.serviceName("tender-metrics"), ca)
	f.waitOpenSSLAccepts(metrics, "localhost", ca)
	f.waitOpenSSLAccepts(metrics, "127.0.0.1", ca)
	if harness.VerifyServerWithOpenSSL(t, metrics, "hub.example.com", ca) == nil {
		t.Error("the metrics listener's certificate is also valid for the endpoint's name")
	}

	// The webhook's certificate is stored, and must be renewed when it is half used up.
	stored := f.waitOwnSecret(identity.SecretName)
	id, err := identity.Read(stored.Data)
	harness.Must(t, err)
	shortLived, err := id.CA.IssueServer([]string{f.serviceName("tender-webhook")}, time.Now(), 4*time.Second)
	harness.Must(t, err)
	secret := f.waitOwnSecret(webhook.Secret)
	secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey] = shortLived.CertPEM, shortLived.KeyPEM
	harness.Must(t, f.Hub.Update(t.Context(), secret))
	harness.Eventually(t, func() error {
		if bytes.Equal(f.waitOwnSecret(webhook.Secret).Data[corev1.TLSCertKey], shortLived.CertPEM) {
			return fmt.Errorf("the certificate that was due at %s has not been renewed", pki.HalfLife(shortLived.Cert))
		}
		return nil
	})
}

func TestTheWebhookAndMetricsOutlastADamagedIdentityAndFollowItsRestore(t *testing.T) {
	t.Parallel()
	hub := suite.Hub()
	namespace := hub.NewNamespace(t, "tender")
	hub.Install(t, namespace)
	stored := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: identity.SecretName},
		Data:       map[string][]byte{"ca.crt": []byte("damaged")},
	}
	hub.MustCreate(t, stored)
	f := &fleet{hub.NewManager(t, namespace, hub.NewNamespace(t, "fleet")), t}
	f.Edit(t, withEveryTLSListener)
	f.Start(t)

	admission, metrics := f.Config.Webhook.BindAddress, f.Config.Metrics.BindAddress
	f.waitOpenSSLAccepts(admission, f.serviceName("tender-webhook"), f.waitOwnSecret(webhook.Secret).Data["ca.crt"])
	answer := harness.Run(t, nil, "", harness.SystemProgram(t, "curl"), "--silent", "--insecure", "--noproxy", "*", "https://"+metrics+"/metrics")
	if answer.Stdout != "Unauthorized\n" {
		t.Errorf("a scraper with no token got %+v", answer)
	}

	restored, err := identity.New(time.Now())
	harness.Must(t, err)
	stored.Data = restored.Data()
	harness.Must(t, hub.Update(t.Context(), stored))
	f.waitOpenSSLAccepts(admission, f.serviceName("tender-webhook"), restored.CA.CertPEM)
	f.waitOpenSSLAccepts(metrics, f.serviceName("tender-metrics"), restored.CA.CertPEM)
}

func TestAMountedMetricsCertificateIsServedInPlaceOfTendersOwn(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), withEveryTLSListener)
	f.Stop()
	ca, certificate := harness.LoopbackCertificate(t)
	tmp := t.TempDir()
	dir := filepath.Join(tmp, "k8s-metrics-server", "serving-certs")
	harness.Must(t, os.MkdirAll(dir, 0o700))
	harness.WriteFile(t, dir, corev1.TLSCertKey, certificate.CertPEM)
	harness.WriteFile(t, dir, corev1.TLSPrivateKeyKey, certificate.KeyPEM)
	f.Env = []string{"TMPDIR=" + tmp}
	f.Start(t)
	f.waitOpenSSLAccepts(f.Config.Metrics.BindAddress, "127.0.0.1", ca.CertPEM)
}
