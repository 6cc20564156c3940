package harness

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/tenderfleet/tender/internal/pki"
)

// LoopbackCertificate returns a new CA, and a certificate for 127.0.0.1 that it signed.
func LoopbackCertificate(t T) (ca, certificate *pki.KeyPair) {
	t.Helper()
	ca, err := pki.NewCA("company", time.Now(), certificateValidity)
	Must(t, err)
	certificate, err = ca.IssueServer([]string{"127.0.0.1"}, time.Now(), certificateValidity)
	Must(t, err)
	return ca, certificate
}

// ServeTLS serves a handler on loopback until the test ends.
func ServeTLS(t T, certificate *pki.KeyPair, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate.TLS()}, MinVersion: tls.VersionTLS12}
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // OCI clients try plain HTTP on loopback too.
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}
