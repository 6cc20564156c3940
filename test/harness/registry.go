package harness

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"sync"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/pki"
)

// DistributionOptions are what a registry has beside its storage. Each may be left out.
type DistributionOptions struct {
	Certificate *pki.KeyPair
	// Htpasswd has the logins that it asks for.
	Htpasswd []byte
}

// StartDistribution starts the real Distribution registry, empty and logging only errors, and returns its address.
func StartDistribution(t T, options DistributionOptions) string {
	t.Helper()
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		Unavailable(t, "docker-registry is not on PATH: install Debian's package of that name")
	}
	dir, address := t.TempDir(), Address(t)
	config := fmt.Appendf(nil, `
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, cache: {blobdescriptor: inmemory}}
http:
  addr: %q
  relativeurls: true
`, t.TempDir(), address)
	if pair := options.Certificate; pair != nil {
		config = fmt.Appendf(config, "  tls: {certificate: %q, key: %q}\n", WriteFile(t, dir, "tls.crt", pair.CertPEM), WriteFile(t, dir, "tls.key", pair.KeyPEM))
	}
	if options.Htpasswd != nil {
		config = fmt.Appendf(config, "auth: {htpasswd: {realm: test, path: %q}}\n", WriteFile(t, dir, "htpasswd", options.Htpasswd))
	}
	Start(t, nil, program, "serve", WriteFile(t, dir, "config.yaml", config))
	Eventually(t, func() error {
		connection, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	return address
}

// Registry is Distribution with a login, behind a proxy that ends TLS, counts requests, and can fail or limit them.
type Registry struct {
	Host string
	// Login is a Docker configuration, and CA verifies the proxy.
	Login, CA []byte

	mu      sync.Mutex
	traffic Traffic
	status  int
	limit   *rate.Limiter
}

// Traffic is what reached a registry.
type Traffic struct {
	Requests int
	// Pushes are the paths of the blobs and manifests that were pushed, in order.
	Pushes []string
}

// StartRegistry starts an empty one.
func StartRegistry(t T) *Registry {
	t.Helper()
	hash, err := bcrypt.GenerateFromPassword([]byte("example"), bcrypt.MinCost)
	Must(t, err)
	address := StartDistribution(t, DistributionOptions{Htpasswd: fmt.Appendf(nil, "fleet:%s\n", hash)})
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.Transport = &http.Transport{MaxIdleConnsPerHost: 100}

	ca, certificate := LoopbackCertificate(t)
	r := &Registry{CA: ca.CertPEM}
	r.Host = ServeTLS(t, certificate, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if refusal := r.admit(request); refusal != 0 {
			w.WriteHeader(refusal)
			return
		}
		proxy.ServeHTTP(w, request)
	})).Listener.Addr().String()
	r.Login = fmt.Appendf(nil, `{"auths": {%q: {"username": "fleet", "password": "example"}}}`, r.Host)
	return r
}

// admit counts a request, or returns the status that it is refused with.
func (r *Registry) admit(request *http.Request) (refusal int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.status != 0:
		return r.status
	case r.limit != nil && !r.limit.Allow():
		return http.StatusTooManyRequests
	case request.Method == http.MethodPut:
		r.traffic.Pushes = append(r.traffic.Pushes, request.URL.Path)
	}
	r.traffic.Requests++
	return 0
}

// TakeTraffic returns what was let through since the last call.
func (r *Registry) TakeTraffic() (traffic Traffic) {
	r.mu.Lock()
	defer r.mu.Unlock()
	traffic, r.traffic = r.traffic, Traffic{}
	return traffic
}

// AnswerAll makes the registry answer every request with an HTTP status, or work again for 0.
func (r *Registry) AnswerAll(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

// Limit makes it answer 429 to requests above a rate.
func (r *Registry) Limit(perSecond, burst int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit = rate.NewLimiter(rate.Limit(perSecond), burst)
}

// PublishTo has a manager push to the registry's repository fleet.
func (m *Manager) PublishTo(t T, registry *Registry) {
	t.Helper()
	m.Hub.MustCreate(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: "registry"},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: registry.Login, "ca.crt": registry.CA},
	})
	m.Edit(t, func(c *Config) {
		c.Delivery.Registry.Repository, c.Delivery.Registry.SecretName = registry.Host+"/fleet", "registry"
	})
}
