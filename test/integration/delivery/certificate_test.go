package delivery_test

import (
	"fmt"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// ownCertificate returns a certificate from a CA of the user's, and the Secret that holds both.
func ownCertificate(t *testing.T, host string) (*pki.KeyPair, *corev1.Secret) {
	ca, err := pki.NewCA("the user's", time.Now(), time.Hour)
	harness.Must(t, err)
	pair, err := ca.IssueServer([]string{host}, time.Now(), time.Hour)
	harness.Must(t, err)
	return pair, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: "own"},
		Data:       map[string][]byte{"tls.crt": pair.CertPEM, "tls.key": pair.KeyPEM, "ca.crt": ca.CertPEM},
	}
}

// The names are never looked up: each cluster dials the manager's loopback address.
func TestTheCertificateFollowsTheURLAndCanBeTheUsersOwn(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), func(c *harness.Config) { c.Delivery.URL = "https://old.example.com" })
	joined := func(name, url string) *member {
		m := f.join(name)
		harness.Eventually(t, func() error {
			if m.rejoin(); m.URL != url {
				return fmt.Errorf("the credentials are for %s", m.URL)
			}
			return nil
		})
		return m
	}
	early := joined("early", "https://old.example.com")

	f.Edit(t, func(c *harness.Config) { c.Delivery.URL = "https://new.example.com" })
	late := joined("late", "https://new.example.com")
	harness.Must(t, early.Poll())

	f.EditAccepted(t, func(c *harness.Config) {
		c.Delivery.URL, c.Delivery.TLSSecretName = "https://own.example.com", "own"
	})
	f.wait(late.object, fleetv1.PublishedCondition, no, fleetv1.CredentialsNotWrittenReason, "own of delivery.tlsSecretName does not exist")
	_, secret := ownCertificate(t, "own.example.com")
	secret.Namespace = f.Namespace
	f.Hub.MustCreate(t, secret)
	if own := joined("own", "https://own.example.com"); string(own.CA) != string(secret.Data["ca.crt"]) {
		t.Error("the cluster does not trust the user's CA")
	}
	early.converge("")
	late.converge("")
}

func TestBehindAProxyThatEndsTLS(t *testing.T) {
	t.Parallel()
	pair, secret := ownCertificate(t, "127.0.0.1")
	f := start(t, suite.Hub(), func(c *harness.Config) {
		proxy := harness.ServeTLS(t, pair, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.Delivery.BindAddress}))
		c.Delivery.PlainHTTP, c.Delivery.URL, c.Delivery.TLSSecretName = true, proxy.URL, secret.Name
	})
	secret.Namespace, secret.Data = f.Namespace, map[string][]byte{"ca.crt": secret.Data["ca.crt"]}
	f.Hub.MustCreate(t, secret)
	m, so := f.join("store"), f.sync("pos", build.ConfigMaps("1", "a"))
	m.converge("a=1")
	f.wait(so, fleetv1.AppliedCondition, yes, "")
}
