// Package pki reads certificate authorities and issues ECDSA certificates.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// clockSkew is how far a certificate is backdated, for peers whose clock is behind.
const clockSkew = 5 * time.Minute

// KeyPair is a certificate with its private key, parsed and in PEM.
type KeyPair struct {
	Cert    *x509.Certificate
	Key     crypto.Signer
	CertPEM []byte
	KeyPEM  []byte
}

// Parse reads a PEM certificate, which may be followed by its chain, and its private key.
func Parse(certPEM, keyPEM []byte) (*KeyPair, error) {
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, err
	}
	key, ok := pair.PrivateKey.(crypto.Signer)
	if !ok {
		return nil, errors.New("the private key cannot sign")
	}
	return &KeyPair{Cert: pair.Leaf, Key: key, CertPEM: certPEM, KeyPEM: keyPEM}, nil
}

// ParseCA is like Parse, but also requires the certificate to be a CA.
func ParseCA(certPEM, keyPEM []byte) (*KeyPair, error) {
	ca, err := Parse(certPEM, keyPEM)
	if err == nil && !ca.Cert.IsCA {
		return nil, fmt.Errorf("the certificate of %q is not a certificate authority's", ca.Cert.Subject)
	}
	return ca, err
}

// NewCA creates a self-signed certificate authority.
func NewCA(name string, now time.Time, validity time.Duration) (*KeyPair, error) {
	return issue(nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}, now, validity)
}

// IssueServer issues a serving certificate for DNS names and IP addresses.
func (p *KeyPair) IssueServer(hosts []string, now time.Time, validity time.Duration) (*KeyPair, error) {
	template := &x509.Certificate{
		// Clients check only the alternative names. The subject only has to differ from that of the hub's CA, "tender".
		Subject:     pkix.Name{CommonName: "tender-server"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return issue(p, template, now, validity)
}

// IssueClient issues a client certificate for a Kubernetes user and its groups.
func (p *KeyPair) IssueClient(user string, groups []string, now time.Time, validity time.Duration) (*KeyPair, error) {
	return issue(p, &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, now, validity)
}

// TLS returns the pair as a crypto/tls certificate, without its chain.
func (p *KeyPair) TLS() *tls.Certificate {
	return &tls.Certificate{Certificate: [][]byte{p.Cert.Raw}, PrivateKey: p.Key, Leaf: p.Cert}
}

// HalfLife returns when a certificate that this package issued is due for renewal, which is halfway through its lifetime.
func HalfLife(cert *x509.Certificate) time.Time {
	issued := cert.NotBefore.Add(clockSkew)
	return issued.Add(cert.NotAfter.Sub(issued) / 2)
}

// issue signs template with ca, or with its own new key if ca is nil.
func issue(ca *KeyPair, template *x509.Certificate, now time.Time, validity time.Duration) (*KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("generating a key: %w", err)
	}
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(validity)
	// OpenSSL treats a certificate whose subject equals its issuer as self-signed, unless its two key identifiers
	// differ. Go leaves both out in just that case, so they are set here. The hash is that of RFC 7093, method 1.
	publicKey, err := key.PublicKey.Bytes()
	if err != nil {
		return nil, fmt.Errorf("encoding a public key: %w", err)
	}
	keyHash := sha256.Sum256(publicKey)
	template.SubjectKeyId = keyHash[:20]
	if ca == nil {
		ca = &KeyPair{Cert: template, Key: key}
	} else {
		template.AuthorityKeyId = ca.Cert.SubjectKeyId
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.Cert, key.Public(), ca.Key)
	if err != nil {
		return nil, fmt.Errorf("signing the certificate of %q: %w", template.Subject, err)
	}
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, fmt.Errorf("reading back the certificate of %q: %w", template.Subject, err)
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, fmt.Errorf("encoding a key: %w", err)
	}
	return &KeyPair{Cert: cert, Key: key, CertPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), KeyPEM: keyPEM}, nil
}
