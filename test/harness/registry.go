package harness

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Registry is Distribution with a login, behind a proxy that terminates TLS, counts requests, and can fail or limit them.
type Registry struct {
	Host string
	// Login and PullLogin are Docker configurations. With Tokens, the second cannot push.
	Login, PullLogin []byte
	// CA verifies the proxy.
	CA []byte

	mu         sync.Mutex
	traffic    Traffic
	status     int
	retryAfter string
	absent     int
	limit      *rate.Limiter
	readOnly   bool
}

// Traffic is what reached a registry.
type Traffic struct {
	Requests int
	// Pushes are the paths of the blobs and manifests that were pushed, in order.
	Pushes []string
}

// StartRegistry starts an empty registry.
func StartRegistry(t T, auth RegistryAuth) *Registry {
	t.Helper()
	ca, certificate := LoopbackCertificate(t)
	r, routes := &Registry{CA: ca.CertPEM, absent: http.StatusNotFound}, http.NewServeMux()
	r.Host = ServeTLS(t, certificate, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.admit(w, request) {
			routes.ServeHTTP(w, request)
		}
	})).Listener.Addr().String()
	r.Login, r.PullLogin = dockerConfig(r.Host, pusher), dockerConfig(r.Host, puller)

	options := DistributionOptions{Htpasswd: htpasswd(t)}
	if auth == Tokens {
		options = DistributionOptions{Realm: "https://" + r.Host + "/token", TokenCA: ca.CertPEM}
		routes.Handle("GET /token", tokenServer{certificate})
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: StartDistribution(t, options)})
	// source-controller would wait for ever for an answer that does not come.
	proxy.Transport, proxy.ModifyResponse = &http.Transport{MaxIdleConnsPerHost: 100, ResponseHeaderTimeout: Patience / 4}, r.disguise
	routes.Handle("/v2/", proxy)
	return r
}

// admit counts a request, or refuses it.
func (r *Registry) admit(w http.ResponseWriter, request *http.Request) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	refusal := r.status
	if refusal == 0 && r.limit != nil && !r.limit.Allow() {
		refusal = http.StatusTooManyRequests
	}
	if refusal == 0 && r.readOnly && request.Method != http.MethodGet && request.Method != http.MethodHead {
		refusal = http.StatusMethodNotAllowed
	}
	if refusal != 0 {
		if r.retryAfter != "" {
			w.Header().Set("Retry-After", r.retryAfter)
		}
		w.WriteHeader(refusal)
		return false
	}
	if r.traffic.Requests++; request.Method == http.MethodPut {
		r.traffic.Pushes = append(r.traffic.Pushes, request.URL.Path)
	}
	return true
}

func (r *Registry) disguise(response *http.Response) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if response.StatusCode == http.StatusNotFound && strings.Contains(response.Request.URL.Path, "/manifests/") {
		response.StatusCode = r.absent
	}
	return nil
}

// TakeTraffic returns the requests that were forwarded since the last call.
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

// AnswerAbsent makes it answer with another status than 404 for a manifest that it does not have.
func (r *Registry) AnswerAbsent(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.absent = status
}

// SetReadOnly makes it refuse every push while it still serves pulls, or accept pushes again.
func (r *Registry) SetReadOnly(readOnly bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.readOnly = readOnly
}

// DeleteManifest deletes a manifest and its tags from a repository, as a retention rule would.
func (r *Registry) DeleteManifest(t T, repository, digest string) {
	t.Helper()
	reference, err := name.NewDigest(r.Host + "/" + repository + "@" + digest)
	Must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.CA)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, DisableKeepAlives: true}
	Must(t, remote.Delete(reference, remote.WithTransport(transport), remote.WithAuth(&authn.Basic{Username: pusher, Password: password})))
}

// RetryAfter makes it add a Retry-After header when it refuses a request.
func (r *Registry) RetryAfter(value string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.retryAfter = value
}

// Limit makes it answer 429 to requests above a rate.
func (r *Registry) Limit(perSecond, burst int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit = rate.NewLimiter(rate.Limit(perSecond), burst)
}

// PublishTo configures a manager to push to the repository named fleet in this registry.
func (m *Manager) PublishTo(t T, registry *Registry) {
	t.Helper()
	m.Hub.MustCreate(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: "registry"},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: registry.Login, "ca.crt": registry.CA},
	})
	m.EditAccepted(t, func(c *Config) {
		c.Delivery.Registry.Repository, c.Delivery.Registry.SecretName = registry.Host+"/fleet", "registry"
	})
}
