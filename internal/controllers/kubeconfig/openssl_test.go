package kubeconfig

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

func TestOpenSSLVerifiesAGeneratedClientCertificate(t *testing.T) {
	now := time.Now()
	r := newSpec(now)
	root := r.issuer
	intermediate := must(pki.NewCA("clients", now, 1000*time.Hour))
	signed := must(x509.CreateCertificate(rand.Reader, intermediate.Cert, root.Cert, intermediate.Key.Public(), root.Key))
	intermediate = must(pki.ParseCA(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), intermediate.KeyPEM))

	for name, issuer := range map[string]*pki.KeyPair{"the root CA": root, "an intermediate CA": intermediate} {
		r.issuer = issuer
		user := must(clientcmd.Load(generated(t, r, now))).AuthInfos["shop-admin"]
		if err := harness.VerifyWithOpenSSL(t, user.ClientCertificateData, root.CertPEM, "sslclient"); err != nil {
			t.Errorf("signed by %s: %v", name, err)
		}
	}
}
