package flux_test

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

const longPollPath = "/manifests/" + flux.LongPollTag

func longHolds(c *harness.Config) { c.Delivery.LongPoll.Duration.Duration = 5 * time.Minute }

func withoutFluentBit(c *harness.Config) { c.Controllers.Cluster.FluentBit.Enabled = false }

func (s *site) waitLongPoll(t *testing.T, want fleetv1.LongPollState) {
	t.Helper()
	harness.Eventually(t, func() error {
		if got := s.delivery(t).LongPoll; got != want {
			return fmt.Errorf("the long poll is %q, want %q", got, want)
		}
		return nil
	})
}

func (s *site) waitInterval(t *testing.T, want string) {
	t.Helper()
	harness.Eventually(t, func() error {
		root, err := s.flux(t.Context(), ociRepository(flux.RootName))
		if err == nil && root.Spec.Interval != want {
			err = fmt.Errorf("the edge polls every %s, want %s", root.Spec.Interval, want)
		}
		return err
	})
}

func (f *fleet) waitHeld(t *testing.T, want float64) {
	t.Helper()
	harness.Eventually(t, func() error {
		held, err := f.Metric("tender_delivery_held_long_polls")
		if err == nil && held != want {
			err = fmt.Errorf("the hub holds %v long polls, want %v", held, want)
		}
		return err
	})
}

// The edge polls once an hour, so only its long poll can bring an edit in time.
func TestTheLongPollBringsEachEditAcrossRestartsAndEndsWithItsToken(t *testing.T) {
	f, front := fleetBehindFront(t, withoutFluentBit, longHolds)
	f.Hub.MergePatch(t, f.north.cluster(), `{"spec": {"pollInterval": "1h"}}`)
	f.north.join(t)
	deliver := func(text string) {
		t.Helper()
		f.sync(t, "woken", note("woken", text), "--all", "--wait")
		f.north.waitNote(t, "woken", text)
	}
	f.waitHeld(t, 1)
	deliver("at once")
	f.north.waitInterval(t, "10h0m0s")

	// Left alone, the edge would fetch the index that settles a release at the end of its hold.
	settle := func() {
		f.north.requestReconcile(t, ociRepository(flux.RootName))
		f.north.waitSettled(t, "woken")
		f.waitHeld(t, 1)
		harness.AwaitRest(t, time.Second, func() int { return len(front.recorded()) })
	}
	settle()
	before := len(front.recorded())
	deliver("counted")
	settle()
	if made := slices.DeleteFunc(front.recorded()[before:], func(c connection) bool { return c.longPolls > 0 }); len(made) > 5 {
		t.Errorf("one edit took %d connections beside the long poll's:\n%s", len(made), trafficOf(t, "north", made))
	}

	f.north.RestartFlux(t)
	deliver("after a restart of Flux")

	f.waitHeld(t, 1)
	since := len(front.recorded())
	f.Stop()
	harness.Eventually(t, func() error {
		answered := func(c connection) bool {
			return slices.ContainsFunc(c.exchanges, func(e exchange) bool { return strings.HasSuffix(e.path, longPollPath) && e.status == http.StatusOK })
		}
		if last := lastLongPoll(front.recorded()[:since]); !answered(last) {
			return fmt.Errorf("the hub has not answered its hold before it stopped: %+v", last)
		}
		return nil
	})
	f.Start(t)
	deliver("after a restart of the hub")

	f.waitHeld(t, 1)
	f.Hub.MergePatch(t, f.north.cluster(), `{"spec": {"token": {"generation": 2, "revokeOlder": true}}}`)
	f.waitHeld(t, 0)
	f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionFalse, fleetv1.TokenRefusedReason)
}

// lastLongPoll returns the last connection on which a long poll was made, whether or not it has been answered.
func lastLongPoll(connections []connection) (last connection) {
	for _, c := range connections {
		if c.longPolls > 0 {
			last = c
		}
	}
	return last
}

func TestBehindAProxyThatBreaksTheLongPollEditsComeByOrdinaryPolls(t *testing.T) {
	f, front := fleetBehindFront(t, withoutFluentBit)
	t.Log("The proxy buffers each answer.")
	front.meddleWith(longPollPath, func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		buffer := httptest.NewRecorder()
		forward.ServeHTTP(buffer, request)
		maps.Copy(w.Header(), buffer.Header())
		w.WriteHeader(buffer.Code)
	})
	f.north.join(t)
	f.north.waitInterval(t, "10s")
	f.sync(t, "proxied", note("proxied", "buffered"), "--all", "--wait")

	t.Log("The proxy goes silent.")
	speaks, speak := context.WithCancel(t.Context())
	defer speak()
	front.meddleWith(longPollPath, func(_ http.ResponseWriter, request *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), request)
		<-speaks.Done()
		panic(http.ErrAbortHandler)
	})
	f.north.waitInterval(t, "1s")
	f.sync(t, "proxied", note("proxied", "silent"), "--all", "--wait")

	t.Log("The proxy cuts each request that the hub holds.")
	f.EditAccepted(t, longHolds)
	front.meddleWith(longPollPath, func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		ctx, cancel := context.WithTimeout(request.Context(), time.Second)
		defer cancel()
		forward.ServeHTTP(w, request.WithContext(ctx))
	})
	speak()
	f.north.waitLongPoll(t, fleetv1.LongPollInterrupted)
	f.north.waitGone(t, ociRepository(flux.LongPollName))
	f.north.waitInterval(t, "1s")
	f.sync(t, "proxied", note("proxied", "cut"), "--all", "--wait")
}

func TestAHubWithoutTheMemoryToHoldServesOrdinaryPolls(t *testing.T) {
	f := ownFleet(t, world.hub, withoutFluentBit)
	f.Stop()
	f.Env = append(f.Env, "GOMEMLIMIT=4MiB")
	f.Start(t)
	f.north.join(t)
	f.north.waitLongPoll(t, fleetv1.LongPollNoCapacity)
	f.north.waitGone(t, ociRepository(flux.LongPollName))
	f.north.waitInterval(t, "1s")
	f.sync(t, "unheld", note("unheld", "polled"), "--all", "--wait")
}
