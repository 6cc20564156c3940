package harness

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Intercept passes the manager's requests to its API server through a handler,
// from its next start. The handler is given one that forwards them.
func (m *Manager) Intercept(t T, wrap func(forward http.Handler) http.Handler) {
	t.Helper()
	// Without a client certificate, the manager's own token decides what it may do.
	transport, err := rest.TransportFor(rest.AnonymousClientConfig(m.Hub.Config))
	Must(t, err)
	quiet := log.New(io.Discard, "", 0)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: m.Hub.Address})
	forward.Transport, forward.FlushInterval, forward.ErrorLog = transport, -1, quiet

	serving, err := m.Hub.CA.IssueServer([]string{"127.0.0.1"}, time.Now(), certificateValidity)
	Must(t, err)
	proxy := httptest.NewUnstartedServer(wrap(forward))
	proxy.TLS, proxy.EnableHTTP2, proxy.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{*serving.TLS()}}, true, quiet
	proxy.StartTLS()
	t.Cleanup(func() {
		proxy.CloseClientConnections()
		proxy.Close()
	})

	kubeconfig, err := clientcmd.LoadFromFile(m.kubeconfig)
	Must(t, err)
	kubeconfig.Clusters["local"].Server = proxy.URL
	Must(t, clientcmd.WriteToFile(*kubeconfig, m.kubeconfig))
}
