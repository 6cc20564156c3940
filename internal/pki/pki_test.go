package pki_test

import (
	"crypto/x509"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/pki"
)

const year = 365 * 24 * time.Hour

func issued() time.Time { return time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC) }

// pairs returns a CA, and a serving and a client certificate that it has issued for one year.
func pairs(t *testing.T) (ca, server, client *pki.KeyPair) {
	t.Helper()
	ca, err := pki.NewCA("stores", issued(), 10*year)
	if err == nil {
		server, err = ca.IssueServer([]string{"hub.example.com", "192.0.2.10", "2001:db8::1"}, issued(), year)
	}
	if err == nil {
		client, err = ca.IssueClient("admin", []string{"system:masters"}, issued(), year)
	}
	if err != nil {
		t.Fatal(err)
	}
	return ca, server, client
}

func TestACertificateIsGoodOnlyForWhatItWasIssued(t *testing.T) {
	ca, server, client := pairs(t)
	roots := x509.NewCertPool()
	roots.AddCert(ca.Cert)
	for name, c := range map[string]struct {
		pair  *pki.KeyPair
		host  string
		usage x509.ExtKeyUsage
		after time.Duration
		good  bool
	}{
		"a name":                     {server, "hub.example.com", x509.ExtKeyUsageServerAuth, 0, true},
		"an IPv4 address":            {server, "192.0.2.10", x509.ExtKeyUsageServerAuth, 0, true},
		"an IPv6 address":            {server, "2001:db8::1", x509.ExtKeyUsageServerAuth, 0, true},
		"another name":               {server, "other.example.com", x509.ExtKeyUsageServerAuth, 0, false},
		"a server's, as a client's":  {server, "", x509.ExtKeyUsageClientAuth, 0, false},
		"a client's":                 {client, "", x509.ExtKeyUsageClientAuth, 0, true},
		"a client's, as a server's":  {client, "", x509.ExtKeyUsageServerAuth, 0, false},
		"a clock a little behind":    {client, "", x509.ExtKeyUsageClientAuth, -4 * time.Minute, true},
		"a clock an hour behind":     {client, "", x509.ExtKeyUsageClientAuth, -time.Hour, false},
		"a second after its expiry":  {client, "", x509.ExtKeyUsageClientAuth, year + time.Second, false},
		"a second before its expiry": {client, "", x509.ExtKeyUsageClientAuth, year - time.Second, true},
	} {
		options := x509.VerifyOptions{Roots: roots, DNSName: c.host, KeyUsages: []x509.ExtKeyUsage{c.usage}, CurrentTime: issued().Add(c.after)}
		_, err := c.pair.Cert.Verify(options)
		if (err == nil) != c.good {
			t.Errorf("%s: want good=%t, got %v", name, c.good, err)
		}
	}
	if subject := client.Cert.Subject; subject.CommonName != "admin" || !slices.Equal(subject.Organization, []string{"system:masters"}) {
		t.Errorf("the client is %s", subject)
	}
}

func TestHalfLifeLeavesOutTheBackdating(t *testing.T) {
	_, _, client := pairs(t)
	if got, want := pki.HalfLife(client.Cert), issued().Add(year/2); !got.Equal(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestParseCATakesOnlyAnAuthorityWithItsOwnKey(t *testing.T) {
	ca, server, _ := pairs(t)
	if parsed, err := pki.ParseCA(slices.Concat(ca.CertPEM, server.CertPEM), ca.KeyPEM); err != nil || !parsed.Cert.Equal(ca.Cert) {
		t.Errorf("the first certificate of a bundle was not taken: %v", err)
	}
	for want, pem := range map[string][2][]byte{
		"is not a certificate authority's": {server.CertPEM, server.KeyPEM},
		"does not match":                   {ca.CertPEM, server.KeyPEM},
		"switched":                         {ca.KeyPEM, ca.CertPEM},
		"failed to find any PEM data":      {nil, ca.KeyPEM},
	} {
		if _, err := pki.ParseCA(pem[0], pem[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
