package delivery_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// sendEvent posts an event with the cluster's token, which the hub must accept.
func (m *member) sendEvent(event *state.Event) {
	m.t.Helper()
	if response, err := m.Post(m.EventsURL(), event); response.Status != http.StatusAccepted {
		m.t.Fatalf("the event got %d, %v", response.Status, err)
	}
}

// clusterStatusWrites counts the manager's writes to the status of a Cluster.
func (m *member) clusterStatusWrites() (count int) {
	for _, write := range m.Hub.Writes(m.t, m.Namespace) {
		if write.ObjectRef.Resource == "clusters" && write.ObjectRef.Name == m.object.Name {
			count++
		}
	}
	return count
}

// expectNoStatusWrite runs poke for longer than the hub waits before it writes a status.
func (m *member) expectNoStatusWrite(since int, poke func() error) {
	m.t.Helper()
	harness.Consistently(m.t, 3*time.Second, func() error {
		if writes := m.clusterStatusWrites(); writes != since {
			return fmt.Errorf("the status was written %d more times", writes-since)
		}
		return poke()
	})
}

func TestAFailureStaysVisibleWhileTheReleaseIsHeld(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m, so := f.join("store"), f.sync("pos", build.ConfigMaps("1", "a"))
	m.converge("a=1")
	m.waitReleases("pos:Applied")
	m.Failure = "the webhook denied it"
	f.edit(so, build.ConfigMaps("2", "a"))
	f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyPendingReason)
	harness.Must(t, m.Poll())
	m.waitReleases("pos:Failed")
	failing := m.Releases["pos"].Digest

	expectHeld := func(cause string) {
		t.Helper()
		f.wait(m.object, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, "the webhook denied it", "also held", cause)
		if got := m.object.Status.Delivery.Releases[0]; got.State != fleetv1.ReleaseFailed || got.Revision != failing || !strings.Contains(got.Held, cause) {
			t.Fatalf("got %+v", got)
		}
	}
	f.Hub.MergePatch(t, m.object, `{"spec":{"paused":true}}`)
	expectHeld("the Cluster is paused")
	f.edit(so, "{")
	expectHeld("the SyncedObject is invalid")
	f.Hub.MergePatch(t, so, fmt.Sprintf(`{"spec":{"paused":true,"manifests":%q}}`, build.ConfigMaps("3", "a")))
	expectHeld("the SyncedObject is paused")

	f.Stop()
	writes := m.clusterStatusWrites()
	f.Start(t)
	m.waitStatus(http.StatusOK, "")
	m.expectNoStatusWrite(writes, func() error { _, err := m.Head(); return err })
	expectHeld("the SyncedObject is paused")

	m.sendEvent(simulated.Succeeded("pos", failing))
	m.waitReleases("pos:Held")
	if got := m.object.Status.Delivery.Releases[0]; got.Revision != failing || got.Held != "" {
		t.Errorf("after a success, got %+v", got)
	}
}

func TestAFailureIsReportedHoweverItArrives(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		event func(digest string) *state.Event
		want  []string
	}{
		"a failed pull": {
			func(digest string) *state.Event { return simulated.FailedToPull("pos", digest, "MANIFEST_UNKNOWN") },
			[]string{"cannot pull the release: MANIFEST_UNKNOWN"},
		},
		"an event of 3 MiB": {
			func(digest string) *state.Event {
				return simulated.Failed("pos", digest, "the start"+strings.Repeat("x", 3<<20)+"the end")
			},
			[]string{"pos: the start", "the end"},
		},
		"a clock that is set back an hour": {
			func(digest string) *state.Event {
				event := simulated.Failed("pos", digest, "drift")
				event.Timestamp = event.Timestamp.Add(-time.Hour)
				return event
			},
			[]string{"pos: drift"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := start(t, suite.Hub())
			m, so := f.join("store"), f.sync("pos", build.ConfigMaps("1", "a"))
			m.converge("a=1")
			m.waitReleases("pos:Applied")
			m.sendEvent(test.event(m.Releases["pos"].Digest))
			f.wait(m.object, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason, test.want...)
			f.wait(so, fleetv1.AppliedCondition, no, fleetv1.ApplyFailedReason)
			harness.Must(t, m.Repeat())
			m.waitReleases("pos:Applied")
		})
	}
}
