// Package registry_test has the registry publisher push to the real Distribution.
package registry_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/registry"
	"github.com/tenderfleet/tender/test/fixture"
	"github.com/tenderfleet/tender/test/harness"
)

// hub is a publisher whose clock stands still, and its registry.
type hub struct {
	*testing.T
	registry  *harness.Registry
	publisher *registry.Publisher
	identity  *identity.Hub
	now       time.Time
	// unpullable, if set, picks the artifacts that the cluster reports it cannot pull.
	unpullable func(artifact.Publication) []*artifact.Artifact
}

func newHub(t *testing.T, auth harness.RegistryAuth) *hub {
	t.Helper()
	h := &hub{T: t, registry: harness.StartRegistry(t, auth), now: time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)}
	h.logIn(h.registry.Login)
	h.restart()
	return h
}

func (h *hub) logIn(login []byte) {
	h.identity = &identity.Hub{RegistryLogin: login, RegistryCA: h.registry.CA}
}

func (h *hub) restart() {
	h.publisher = registry.NewPublisher(h.registry.Host+"/fleet", func() (*identity.Hub, error) { return h.identity, nil }, func() time.Time { return h.now })
}

// publish gives a cluster one release, with a text in it.
func (h *hub) publish(cluster, text string) error {
	note := fmt.Appendf(nil, `{"apiVersion":"v1","data":{"text":%q},"kind":"ConfigMap","metadata":{"name":"note"}}`, text)
	decision := plan.Decision{Release: "note", Action: plan.Pin, Content: plan.Content{Objects: []manifest.Object{{JSON: note}}}}
	index := fixture.Index([]plan.Decision{decision}, join.Credentials{}, false)
	publication := artifact.Publication{Index: artifact.NewBuilder().Index(index), Releases: index.Releases}
	if h.unpullable != nil {
		publication.Unpullable = h.unpullable(publication)
	}
	return h.publisher.Publish(h.Context(), types.NamespacedName{Namespace: "stores", Name: cluster}, publication)
}

// mustPush publishes, and checks how many manifests that took.
func (h *hub) mustPush(cluster, text string, manifests int) harness.Traffic {
	h.Helper()
	h.registry.TakeTraffic()
	harness.Must(h, h.publish(cluster, text))
	traffic := h.registry.TakeTraffic()
	if pushes := strings.Join(traffic.Pushes, "\n"); strings.Count(pushes, "/manifests/") != manifests {
		h.Errorf("for %d manifests, it pushed:\n%s", manifests, pushes)
	}
	return traffic
}

func (h *hub) mustFail(cluster, text string, parts ...string) {
	h.Helper()
	err := h.publish(cluster, text)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			h.Fatalf("the error lacks %q: %v", part, err)
		}
	}
}

func TestAPushLogsInOnceForEachRepository(t *testing.T) {
	// A login is a ping, and perhaps a token. Then come the tag, the configuration, four requests for the layer, and the manifest.
	for auth, login := range map[harness.RegistryAuth]int{harness.Passwords: 1, harness.Tokens: 2} {
		t.Run(string(auth), func(t *testing.T) {
			h := newHub(t, auth)
			h.mustPush("north", "one", 2)
			h.mustPush("south", "one", 1)
			if requests := h.mustPush("north", "two", 2).Requests; requests != 2*(login+7) {
				t.Errorf("a release and an index took %d requests", requests)
			}
			h.restart()
			if requests := h.mustPush("north", "two", 0).Requests; requests != login+1 {
				t.Errorf("a restart took %d requests", requests)
			}
		})
	}
}

func TestARegistryNeedNotAdmitWhatItLacks(t *testing.T) {
	for _, status := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		t.Run(fmt.Sprint(status), func(t *testing.T) {
			h := newHub(t, harness.Tokens)
			h.registry.AnswerAbsent(status)
			h.mustPush("north", "one", 2)
			h.restart()
			h.mustPush("north", "one", 0)
		})
	}
}

func TestARefusedLoginNamesItsSetting(t *testing.T) {
	for _, auth := range []harness.RegistryAuth{harness.Passwords, harness.Tokens} {
		t.Run(string(auth), func(t *testing.T) {
			h := newHub(t, auth)
			h.logIn(bytes.Replace(h.registry.Login, []byte("example"), []byte("mistyped"), 1))
			h.mustFail("north", "one", "401", "delivery.registry.secretName")
			if auth == harness.Tokens {
				h.logIn(h.registry.PullLogin)
				h.mustFail("north", "one", "401", "may create and push")
			}
			h.logIn(h.registry.Login)
			h.mustPush("north", "one", 2)
		})
	}
}

func TestAPushUsesTheLoginOfItsOwnPath(t *testing.T) {
	h := newHub(t, harness.Passwords)
	logins := func(path string) []byte {
		const wrong = `{"username": "payroll", "password": "theirs"}`
		return bytes.Replace(h.registry.Login, fmt.Appendf(nil, "%q", h.registry.Host),
			fmt.Appendf(nil, `"%[1]s": {}, "%[1]s/payroll": %[2]s, "%[1]s/%[3]s"`, h.registry.Host, wrong, path), 1)
	}
	h.logIn(logins("shop"))
	h.mustFail("north", "one", "has no login for "+h.registry.Host+"/fleet")
	h.logIn(logins("fleet"))
	h.mustPush("north", "one", 2)
}

func TestEveryClusterWaitsAsLongAsTheRegistryAsks(t *testing.T) {
	h := newHub(t, harness.Tokens)
	for i, c := range []struct {
		status     int
		retryAfter string
		pause      time.Duration
	}{
		{http.StatusTooManyRequests, h.now.Add(90 * time.Second).Format(http.TimeFormat), 90 * time.Second},
		{http.StatusTooManyRequests, "60", time.Minute},
		{http.StatusServiceUnavailable, "30", 30 * time.Second},
		{http.StatusTooManyRequests, "86400", 5 * time.Minute},
		{http.StatusTooManyRequests, h.now.Format(http.TimeFormat), 2 * time.Second},
		{http.StatusTooManyRequests, "soon", 2 * time.Second},
		{http.StatusTooManyRequests, "", 2 * time.Second},
	} {
		text := fmt.Sprint(i)
		h.registry.AnswerAll(c.status)
		h.registry.RetryAfter(c.retryAfter)
		h.mustFail("north", text, fmt.Sprint(c.status))
		h.registry.AnswerAll(0)

		h.now = h.now.Add(c.pause - time.Millisecond)
		h.mustFail("south", text, fmt.Sprint(c.status))
		if requests := h.registry.TakeTraffic().Requests; requests > 0 {
			t.Errorf("Retry-After %q: %d requests within %s", c.retryAfter, requests, c.pause)
		}
		h.now = h.now.Add(time.Millisecond)
		h.mustPush("south", text, 2)
	}
}

func TestWhatAClusterCannotPullIsPushedAgainOnce(t *testing.T) {
	h := newHub(t, harness.Passwords)
	h.mustPush("north", "one", 2)
	h.mustPush("south", "one", 1)
	h.mustPush("north", "one", 0)
	h.unpullable = func(packed artifact.Publication) []*artifact.Artifact { return packed.Releases }
	h.mustPush("north", "one", 1)
	h.mustPush("south", "one", 0)
	h.unpullable = func(packed artifact.Publication) []*artifact.Artifact { return []*artifact.Artifact{packed.Index} }
	h.mustPush("south", "one", 1)
}
