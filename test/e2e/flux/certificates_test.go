package flux_test

import (
	"bytes"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAnEdgeJoinsAHubThatHasItsOwnersCertificate(t *testing.T) {
	ca, certificate := harness.LoopbackCertificate(t)
	f := ownFleet(t, world.hub)
	f.Hub.MustCreate(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "company"},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: certificate.CertPEM, corev1.TLSPrivateKeyKey: certificate.KeyPEM, "ca.crt": ca.CertPEM},
	})
	f.EditAccepted(t, func(c *harness.Config) { c.Delivery.TLSSecretName = "company" })
	f.north.waitCredentials(t, func(c join.Credentials) bool { return bytes.Contains(c.CA, ca.CertPEM) })

	f.north.join(t)
	f.sync(t, "own-certificate", note("own-certificate", "arrived"), "--all", "--wait")
	f.north.waitNote(t, "own-certificate", "arrived")
}

func TestAnEdgeJoinsThroughAProxyThatEndsTLS(t *testing.T) {
	var proxy *httptest.Server
	ca, certificate := harness.LoopbackCertificate(t)
	f := ownFleet(t, world.hub, func(c *harness.Config) {
		proxy = harness.ServeTLS(t, certificate, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.Delivery.BindAddress}))
		c.Delivery.PlainHTTP, c.Delivery.URL = true, proxy.URL
	})
	f.north.join(t, "--hub-ca", harness.WriteFile(t, t.TempDir(), "ca.crt", ca.CertPEM))
	f.sync(t, "proxied", note("proxied", "arrived"), "--all", "--wait")
	f.north.waitNote(t, "proxied", "arrived")
}
