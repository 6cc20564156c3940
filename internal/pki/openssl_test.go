package pki_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

// OpenSSL treats a certificate as self-signed if its subject equals its issuer and no key identifier says otherwise.
func TestOpenSSLVerifiesCertificatesWhateverTheCAIsCalled(t *testing.T) {
	for _, name := range []string{"tender", "Tender", "tender-server", "hub.example.com", "admin"} {
		t.Run(name, func(t *testing.T) {
			ca, err := pki.NewCA(name, time.Now(), year)
			harness.Must(t, err)
			verifyIssuedCertificates(t, ca, ca.CertPEM)
		})
	}
}

func TestOpenSSLVerifiesCertificatesOfAnRSACAThatItMadeItself(t *testing.T) {
	dir := t.TempDir()
	certFile, keyFile := filepath.Join(dir, "ca.crt"), filepath.Join(dir, "ca.key")
	config := harness.WriteFile(t, dir, "openssl.cnf", []byte("[req]\ndistinguished_name = name\n[name]\n"))
	harness.Run(t, nil, "", harness.SystemProgram(t, "openssl"), "req", "-x509", "-config", config, "-newkey", "rsa:2048", "-nodes",
		"-subj", "/CN=kubernetes", "-addext", "basicConstraints=critical,CA:TRUE", "-addext", "keyUsage=critical,keyCertSign",
		"-addext", "subjectKeyIdentifier=hash", "-out", certFile, "-keyout", keyFile).OK(t)
	certPEM, err := os.ReadFile(certFile)
	harness.Must(t, err)
	keyPEM, err := os.ReadFile(keyFile)
	harness.Must(t, err)
	ca, err := pki.ParseCA(certPEM, keyPEM)
	harness.Must(t, err)
	verifyIssuedCertificates(t, ca, certPEM)
}

func TestOpenSSLFindsTheIssuerAmongCAsOfOneName(t *testing.T) {
	first, err := pki.NewCA("tender", time.Now(), year)
	harness.Must(t, err)
	second, err := pki.NewCA("tender", time.Now(), year)
	harness.Must(t, err)
	bundle := []byte(string(first.CertPEM) + string(second.CertPEM))
	verifyIssuedCertificates(t, first, bundle)
	verifyIssuedCertificates(t, second, bundle)

	server, err := second.IssueServer([]string{"hub.example.com"}, time.Now(), time.Hour)
	harness.Must(t, err)
	if harness.VerifyWithOpenSSL(t, server.CertPEM, first.CertPEM, "sslserver") == nil {
		t.Error("a certificate was accepted under a CA that did not sign it")
	}
}

func verifyIssuedCertificates(t *testing.T, ca *pki.KeyPair, trusted []byte) {
	t.Helper()
	server, err := ca.IssueServer([]string{"hub.example.com", "192.0.2.10"}, time.Now(), time.Hour)
	harness.Must(t, err)
	if err := harness.VerifyWithOpenSSL(t, server.CertPEM, trusted, "sslserver"); err != nil {
		t.Errorf("the server's certificate: %v", err)
	}
	client, err := ca.IssueClient("admin", nil, time.Now(), time.Hour)
	harness.Must(t, err)
	if err := harness.VerifyWithOpenSSL(t, client.CertPEM, trusted, "sslclient"); err != nil {
		t.Errorf("the client's certificate: %v", err)
	}
}
