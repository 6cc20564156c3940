package flux_test

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/test/harness"
)

func TestARegistryCarriesTheFleet(t *testing.T) {
	registry := startRegistry(t)
	f := ownFleet(t, world.hub)
	f.south = f.register(t, "south", world.south())
	f.Hub.MustCreate(t, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.Namespace, Name: "registry"},
		Data:       map[string][]byte{corev1.DockerConfigJsonKey: registry.login, "ca.crt": registry.ca},
	})
	f.Edit(t, func(c *harness.Config) {
		c.Delivery.Registry.Repository, c.Delivery.Registry.SecretName = registry.host+"/fleet", "registry"
	})
	for _, s := range []*site{f.north, f.south} {
		s.waitCredentials(t, func(c bundle.Credentials) bool { return c.Registry != "" })
		s.join(t, "--pull-secret", harness.WriteFile(t, t.TempDir(), "config.json", registry.login))
		s.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied)
	}
	indexOf := func(s *site) string { return "/v2/fleet/" + f.Fleet + "/" + s.name + "/manifests/latest" }

	t.Log("A shared release is pushed once, before the indexes that name it.")
	registry.takePushes()
	f.sync(t, "registry", note("registry", "one"), "--all", "--deletion-policy", "Delete", "--wait")
	uid := f.north.waitNote(t, "registry", "one")
	f.south.waitNote(t, "registry", "one")
	pushes := registry.takePushes()
	manifests := slices.DeleteFunc(slices.Clone(pushes), func(path string) bool { return !strings.Contains(path, "/manifests/") })
	layers := slices.DeleteFunc(slices.Clone(pushes), func(path string) bool { return !strings.HasPrefix(path, "/v2/fleet/releases/blobs/") })
	if len(manifests) != 3 || len(layers) != 1 || !strings.HasPrefix(manifests[0], "/v2/fleet/releases/") ||
		!slices.Contains(manifests, indexOf(f.north)) || !slices.Contains(manifests, indexOf(f.south)) {
		t.Errorf("pushed:\n%s", strings.Join(pushes, "\n"))
	}

	t.Log("A restart pushes nothing but the edit that follows it.")
	f.Stop()
	f.Start(t)
	f.sync(t, "registry-south", note("registry-south", "one"), "--cluster", "south", "--wait")
	pushes = registry.takePushes()
	if manifests := slices.DeleteFunc(slices.Clone(pushes), func(path string) bool { return !strings.Contains(path, "/manifests/") }); len(manifests) != 2 || manifests[1] != indexOf(f.south) {
		t.Errorf("pushed:\n%s", strings.Join(pushes, "\n"))
	}

	t.Log("An outage and a rate limit show in Published, and are outlasted.")
	text := "one"
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		registry.answerAll(status)
		f.sync(t, "registry", note("registry", fmt.Sprint(status)))
		f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.PublishedCondition, metav1.ConditionFalse, fleetv1.PublishFailedReason, fmt.Sprint(status))
		f.north.mustKeep(t, "registry", text, uid)
		registry.answerAll(0)
		f.tenderctl(t, "", "sync", "registry", "--wait", "--timeout", harness.Patience.String()).OK(t)
		text = fmt.Sprint(status)
		f.north.mustKeep(t, "registry", text, uid)
	}

	t.Log("A Secret stays out of the registry until allowSecrets, and so does a new token.")
	f.sync(t, "registry-secret", "{apiVersion: v1, kind: Secret, metadata: {name: registry-secret}, stringData: {key: value}}", "--cluster", "north")
	f.north.waitState(t, "registry-secret", fleetv1.ReleaseHeld, "allowSecrets")
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	issued := f.north.waitCredentials(t, func(c bundle.Credentials) bool { return c.Generation == 2 })
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.PublishedCondition, metav1.ConditionTrue, "")
	f.north.catchUp(t, "registry-secret")
	var held corev1.Secret
	harness.Must(t, f.north.Get(t.Context(), client.ObjectKey{Namespace: harness.FluxNamespace, Name: "tender-events"}, &held))
	if f.north.has(t, object("v1", "Secret", "default", "registry-secret")) || string(held.Data["token"]) == issued.Password {
		t.Error("a secret went through the registry")
	}
	f.Edit(t, func(c *harness.Config) { c.Delivery.Registry.AllowSecrets = true })
	f.north.waitState(t, "registry-secret", fleetv1.ReleaseApplied)
	f.north.waitToken(t, 2)

	f.unsync(t, "registry")
	f.north.waitGone(t, noteObject("registry"))
	f.south.waitGone(t, noteObject("registry"))
}

// registry is the real Distribution registry with a login, behind a proxy that ends TLS, counts pushes and can fail.
type registry struct {
	host      string
	login, ca []byte

	mu     sync.Mutex
	pushes []string
	status int
}

func startRegistry(t *testing.T) *registry {
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		harness.Unavailable(t, "docker-registry is not on PATH: install Debian's package of that name")
	}
	hash, err := bcrypt.GenerateFromPassword([]byte("example"), bcrypt.MinCost)
	harness.Must(t, err)
	dir, address := t.TempDir(), harness.Address(t)
	harness.Start(t, nil, program, "serve", harness.WriteFile(t, dir, "config.yaml", fmt.Appendf(nil, `
version: 0.1
storage: {filesystem: {rootdirectory: %q}}
http: {addr: %q, relativeurls: true}
auth: {htpasswd: {realm: test, path: %q}}
`, t.TempDir(), address, harness.WriteFile(t, dir, "htpasswd", fmt.Appendf(nil, "fleet:%s\n", hash)))))
	harness.Eventually(t, func() error {
		_, err := harness.Fetch("http://fleet:example@" + address + "/v2/")
		return err
	})

	ca, certificate := companyCertificate(t)
	r := &registry{ca: ca.CertPEM}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	r.host = serveTLS(t, certificate, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		status := r.status
		if status == 0 && request.Method == http.MethodPut {
			r.pushes = append(r.pushes, request.URL.Path)
		}
		r.mu.Unlock()
		if status != 0 {
			w.WriteHeader(status)
			return
		}
		proxy.ServeHTTP(w, request)
	})).Listener.Addr().String()
	r.login = fmt.Appendf(nil, `{"auths": {%q: {"username": "fleet", "password": "example"}}}`, r.host)
	return r
}

// takePushes returns the paths of the blobs and manifests that were pushed since the last call, in order.
func (r *registry) takePushes() (paths []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	paths, r.pushes = r.pushes, nil
	return paths
}

// answerAll makes the registry answer every request with an HTTP status, or work again for 0.
func (r *registry) answerAll(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}
