package flux_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

// waitSettled waits until the edge's Flux knows that the hub has heard of a release's success.
func (s *site) waitSettled(t *testing.T, release string) {
	t.Helper()
	harness.Eventually(t, func() error {
		applier := kustomization(flux.ReleasePrefix + release)
		_, err := s.flux(t.Context(), applier)
		if role := flux.Role(applier.GetLabels()[flux.RoleLabel]); err == nil && role != flux.RoleSettled {
			err = fmt.Errorf("the release %s has the role %s", release, role)
		}
		return err
	})
}

// checkUnreported fails unless the status says of just these releases that the cluster has stopped reporting on them.
func (s *site) checkUnreported(t *testing.T, want ...string) error {
	var got []string
	for _, release := range s.delivery(t).Releases {
		if release.NotReportedSince != nil {
			got = append(got, release.Name)
		}
	}
	if !slices.Equal(got, want) {
		return fmt.Errorf("the unreported releases are %q, want %q", got, want)
	}
	return nil
}

// eventsAbout counts the events about one of Flux's objects.
func eventsAbout(name string, connections []connection) (count int) {
	for _, c := range connections {
		for _, e := range c.exchanges {
			if bytes.Contains(e.body, fmt.Appendf(nil, `"name":%q`, name)) {
				count++
			}
		}
	}
	return count
}

func TestASettledReleaseIsSilentUntilSomethingIsWrong(t *testing.T) {
	f, front := fleetBehindFront(t, withoutFluentBit)
	f.north.join(t)
	// The hub asks again when the timeout and three poll intervals have passed.
	deliver := func(name, text string) {
		f.sync(t, name, note(name, text), "--all", "--health-timeout", "1s", "--wait")
		f.north.waitSettled(t, name)
	}
	deliver("quiet", "as written")
	deliver("beside", "as written")
	applier := kustomization(flux.ReleasePrefix + "quiet")

	t.Log("A repair that changes nothing sends no event, and the heartbeat goes on.")
	harness.Eventually(t, func() error {
		// A stall of this machine makes the hub ask, so one quiet heartbeat is enough.
		f.north.waitSettled(t, "quiet")
		since := len(front.recorded())
		request := f.north.requestReconcile(t, applier)
		harness.Eventually(t, func() error {
			if got, err := f.north.flux(t.Context(), applier); err != nil || got.Status.LastHandledReconcileAt != request {
				return fmt.Errorf("the release has %+v: %w", got.Status, err)
			}
			return nil
		})
		handled := len(front.recorded())
		harness.Eventually(t, func() error {
			if eventsAbout(flux.HeartbeatName, front.recorded()[handled:]) == 0 {
				return errors.New("no heartbeat has come")
			}
			return nil
		})
		if count := eventsAbout(applier.GetName(), front.recorded()[since:]) + eventsAbout(flux.RootName, front.recorded()[since:]); count > 0 {
			return fmt.Errorf("the edge has sent %d events", count)
		}
		return nil
	})

	t.Log("A failure and its healing are noticed.")
	f.north.MergePatch(t, noteObject("quiet"), `{"data": {"text": "by hand"}, "immutable": true}`)
	f.north.requestReconcile(t, applier)
	f.north.waitState(t, "quiet", fleetv1.ReleaseFailed, "immutable")
	f.north.Kubectl(t, "", "wait", "kustomization/"+applier.GetName(), "-n", flux.Namespace, "--timeout", harness.Patience.String(),
		`--for=jsonpath={.metadata.labels.tenderfleet\.io/role}=`+string(flux.RolePending)).OK(t)
	f.north.mustRepair(t, "quiet", "quiet", "as written")
	f.north.waitState(t, "quiet", fleetv1.ReleaseApplied)

	t.Log("A success that is lost is asked for again.")
	front.meddleWith("/events/", func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		asked := kustomization(applier.GetName())
		_, _ = f.north.flux(request.Context(), asked)
		if strings.Contains(string(body), applier.GetName()) && asked.GetAnnotations()[flux.RequestedAtAnnotation] == "" {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		forward.ServeHTTP(w, request)
	})
	f.north.MergePatch(t, applier, `{"metadata": {"annotations": {"`+flux.RequestedAtAnnotation+`": null}}}`)
	deliver("quiet", "edited")
	front.meddleWith("/events/", func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		forward.ServeHTTP(w, request)
	})

	t.Log("A release that is suspended is noticed, and no other.")
	f.north.Kubectl(t, "", "patch", "kustomization", applier.GetName(), "-n", flux.Namespace, "--field-manager=flux", "--type=merge",
		"-p", `{"spec": {"suspend": true}}`).OK(t)
	harness.Eventually(t, func() error { return f.north.checkUnreported(t, "quiet") })
	f.north.MergePatch(t, applier, `{"spec": {"suspend": null}}`)
	harness.Eventually(t, func() error { return f.north.checkUnreported(t) })
}

// With a dead notification-controller, each event stalls Flux for 15 seconds. So this test has an edge of its own, and waits beside the others.
func TestADeadNotificationControllerIsNoticed(t *testing.T) {
	harness.Tool(t, "kubernetes", "kube-controller-manager")
	t.Parallel()
	// A long poll at this test's intervals would take those stalls for outages.
	withoutLongPoll := func(c *harness.Config) { c.Delivery.LongPoll.Enabled = false }
	f := &fleet{Manager: world.hub().StartManager(t, quickPolls, withoutFluentBit, withoutLongPoll)}
	edge := f.register(t, "mute", harness.StartEdge(t))
	edge.join(t)
	f.sync(t, "mute", note("mute", "as written"), "--all", "--health-timeout", "1s", "--wait")
	edge.waitSettled(t, "mute")
	edge.Notification.Kill()
	harness.EventuallyWithin(t, 3*harness.Patience, func() error { return edge.checkUnreported(t, "mute") })
}
