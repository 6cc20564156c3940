package flux_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/test/harness"
)

// front stands where the hub's Service does. It passes requests to one replica, records them, and closes no connection.
type front struct {
	mu          sync.Mutex
	replica     string
	connections []*connection
	// meddle, if set, stands between the clusters and the front.
	meddle func(forward http.Handler) http.Handler
}

type connection struct {
	conn      net.Conn
	exchanges []exchange
	// longPolls counts those that have begun.
	longPolls int
	closed    bool
}

// exchange is a request, and the status of its answer.
type exchange struct {
	at           time.Time
	method, path string
	header       http.Header
	body         []byte
	status       int
}

// fleetBehindFront is ownFleet, for clusters that reach the hub through a front.
func fleetBehindFront(t *testing.T, edits ...func(*harness.Config)) (*fleet, *front) {
	address := harness.Address(t)
	f := ownFleet(t, world.hub, append(edits, func(c *harness.Config) { c.Delivery.URL = "https://" + address })...)
	var secret corev1.Secret
	harness.Eventually(t, func() error {
		return f.Hub.Get(t.Context(), client.ObjectKey{Namespace: f.Namespace, Name: identity.SecretName}, &secret)
	})
	ca, err := pki.ParseCA(secret.Data["ca.crt"], secret.Data["ca.key"])
	harness.Must(t, err)
	certificate, err := ca.IssueServer([]string{"127.0.0.1"}, time.Now(), time.Hour)
	harness.Must(t, err)
	listener, err := net.Listen("tcp", address)
	harness.Must(t, err)

	p := &front{replica: f.Config.Delivery.BindAddress}
	running, stop := context.WithCancel(context.Background())
	server := &httptest.Server{
		Listener: listener, TLS: &tls.Config{Certificates: []tls.Certificate{*certificate.TLS()}},
		Config: &http.Server{Handler: p.handler(ca), ConnContext: p.opened, ConnState: p.follow, ErrorLog: log.New(io.Discard, "", 0)},
	}
	server.Config.BaseContext = func(net.Listener) context.Context { return running }
	server.StartTLS()
	t.Cleanup(server.Close)
	t.Cleanup(stop) // Closing waits for the long polls.
	return f, p
}

type connectionKey struct{}

func (p *front) opened(ctx context.Context, conn net.Conn) context.Context {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := &connection{conn: conn}
	p.connections = append(p.connections, c)
	return context.WithValue(ctx, connectionKey{}, c)
}

func (p *front) follow(conn net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		c.closed = c.closed || c.conn == conn && state == http.StateClosed
	}
}

func (p *front) handler(ca *pki.KeyPair) http.Handler {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca.CertPEM)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		proxy := httputil.ReverseProxy{
			Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
			Rewrite: func(r *httputil.ProxyRequest) {
				p.mu.Lock()
				defer p.mu.Unlock()
				r.Out.URL.Scheme, r.Out.URL.Host = "https", p.replica
			},
			ModifyResponse: func(response *http.Response) error {
				p.mu.Lock()
				defer p.mu.Unlock()
				c := request.Context().Value(connectionKey{}).(*connection)
				c.exchanges = append(c.exchanges, exchange{time.Now(), request.Method, request.URL.Path, request.Header, body, response.StatusCode})
				return nil
			},
		}
		p.mu.Lock()
		meddle := p.meddle
		if strings.HasSuffix(request.URL.Path, longPollPath) {
			request.Context().Value(connectionKey{}).(*connection).longPolls++
		}
		p.mu.Unlock()
		if meddle != nil {
			meddle(&proxy).ServeHTTP(w, request)
		} else {
			proxy.ServeHTTP(w, request)
		}
	})
}

// meddleWith has handle take the requests whose path has a text. It may pass them on.
func (p *front) meddleWith(path string, handle func(w http.ResponseWriter, request *http.Request, forward http.Handler)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.meddle = func(forward http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if strings.Contains(request.URL.Path, path) {
				handle(w, request, forward)
			} else {
				forward.ServeHTTP(w, request)
			}
		})
	}
}

// routeTo moves the traffic to another replica.
func (p *front) routeTo(replica *harness.Manager) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replica = replica.Config.Delivery.BindAddress
}

// recorded returns the connections so far, oldest first.
func (p *front) recorded() (connections []connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		connections = append(connections, *c)
	}
	return connections
}
