package flux_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/harness"
)

func TestARegistryCarriesTheFleet(t *testing.T) {
	registry := harness.StartRegistry(t, harness.Tokens)
	f := ownFleet(t, world.hub)
	f.south = f.register(t, "south", world.south())
	f.PublishTo(t, registry)
	for s, scope := range map[*site]string{f.north: registry.Host, f.south: "https://" + registry.Host + "/fleet/"} {
		s.waitCredentials(t, func(c join.Credentials) bool { return c.Registry != "" })
		login := strings.Replace(string(registry.PullLogin), registry.Host, scope, 1)
		s.join(t, "--pull-secret", harness.WriteFile(t, t.TempDir(), "config.json", []byte(login)))
		s.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied)
	}
	indexOf := func(s *site) string { return "/v2/fleet/" + f.Fleet + "/" + s.name + "/manifests/latest" }

	// Each change takes a second index, which settles it. pushed waits for that, and returns all pushes, and those of manifests.
	pushed := func(release string, sites ...*site) (pushes, manifests []string) {
		for _, s := range sites {
			s.waitSettled(t, release)
			s.waitState(t, release, fleetv1.ReleaseApplied)
		}
		pushes = registry.TakeTraffic().Pushes
		return pushes, slices.DeleteFunc(slices.Clone(pushes), func(path string) bool { return !strings.Contains(path, "/manifests/") })
	}
	pushed(fleetv1.FluentBitRelease, f.north, f.south)

	t.Log("A shared release is pushed once, before the indexes that name it.")
	f.sync(t, "registry", note("registry", "one"), "--all", "--deletion-policy", "Delete", "--wait")
	uid := f.north.waitNote(t, "registry", "one")
	f.south.waitNote(t, "registry", "one")
	pushes, manifests := pushed("registry", f.north, f.south)
	layers := slices.DeleteFunc(slices.Clone(pushes), func(path string) bool { return !strings.HasPrefix(path, "/v2/fleet/releases/blobs/") })
	indexes := sets.New(manifests[1:]...)
	if len(layers) != 1 || !strings.HasPrefix(manifests[0], "/v2/fleet/releases/") || !indexes.Equal(sets.New(indexOf(f.north), indexOf(f.south))) {
		t.Errorf("pushed:\n%s", strings.Join(pushes, "\n"))
	}

	t.Log("A restart pushes nothing but the edit that follows it.")
	f.Stop()
	f.Start(t)
	f.sync(t, "registry-south", note("registry-south", "one"), "--cluster", "south", "--wait")
	if pushes, manifests := pushed("registry-south", f.south); !sets.New(manifests[1:]...).Equal(sets.New(indexOf(f.south))) {
		t.Errorf("pushed:\n%s", strings.Join(pushes, "\n"))
	}

	t.Log("An outage and a rate limit show in Published, and are outlasted.")
	text := "one"
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests} {
		registry.AnswerAll(status)
		f.sync(t, "registry", note("registry", fmt.Sprint(status)))
		for _, s := range []*site{f.north, f.south} {
			f.Hub.WaitCondition(t, s.cluster(), fleetv1.PublishedCondition, metav1.ConditionFalse, fleetv1.PublishFailedReason, fmt.Sprint(status))
		}
		f.north.mustKeep(t, "registry", text, uid)
		f.waitFailures(t, 6)
		if logged := strings.Count(f.Log(), fmt.Sprint("it answered ", status)); logged != 2 {
			t.Errorf("the failure of two clusters was logged %d times", logged)
		}
		registry.AnswerAll(0)
		f.tenderctl(t, "", "sync", "registry", "--wait", "--timeout", harness.Patience.String()).OK(t)
		text = fmt.Sprint(status)
		f.north.mustKeep(t, "registry", text, uid)
	}

	t.Log("A chart comes through the registry too.")
	chart := f.north.shop(t, "pushed")
	if chart.sync("--chart " + shopChart).OK(t); chart.uids() == "" {
		t.Error("the chart is not installed")
	}
	f.unsync(t, "pushed")

	t.Log("A Secret stays out of the registry until allowSecrets, and so does a new token.")
	f.sync(t, "registry-secret", "{apiVersion: v1, kind: Secret, metadata: {name: registry-secret}, stringData: {key: value}}", "--cluster", "north")
	f.north.waitState(t, "registry-secret", fleetv1.ReleaseHeld, "allowSecrets")
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	issued := f.north.waitCredentials(t, func(c join.Credentials) bool { return c.Generation == 2 })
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

	f.unsync(t, "registry-secret")
	f.north.waitGone(t, object("v1", "Secret", "default", "registry-secret"))
	f.unsync(t, "registry")
	f.north.waitGone(t, noteObject("registry"))
	f.south.waitGone(t, noteObject("registry"))
}

// waitFailures waits until that many more attempts to publish have failed.
func (f *fleet) waitFailures(t *testing.T, more float64) {
	t.Helper()
	const metric = "tender_delivery_publish_failures_total"
	before, err := f.Metric(metric)
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		failures, err := f.Metric(metric)
		if err == nil && failures < before+more {
			err = fmt.Errorf("%v more attempts have failed", failures-before)
		}
		return err
	})
}

// joinThroughRegistry has the hub push to a registry, and joins the north edge so that it pulls from there.
func (f *fleet) joinThroughRegistry(t *testing.T, registry *harness.Registry) {
	t.Helper()
	f.PublishTo(t, registry)
	f.north.waitCredentials(t, func(c join.Credentials) bool { return c.Registry != "" })
	f.north.join(t, "--pull-secret", harness.WriteFile(t, t.TempDir(), "config.json", registry.PullLogin))
}
