package state_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/simulated"
)

func (h *hub) record() *state.Record {
	record, _ := h.Get(store)
	return &record
}

// restart rebuilds the record from what a Cluster's status would hold.
func (h *hub) restart(conditions ...metav1.Condition) {
	record, cluster := h.record(), build.Cluster(store.Namespace, store.Name)
	cluster.Status.Conditions = conditions
	cluster.Status.Delivery = record.DeliveryStatus()
	h.Clear()
	h.Track(cluster)
}

func atVersion(event *state.Event, resourceVersion int) *state.Event {
	event.InvolvedObject.UID, event.InvolvedObject.ResourceVersion = "uid", fmt.Sprint(resourceVersion)
	return event
}

func TestAHoldDoesNotHideAFailure(t *testing.T) {
	for name, failure := range map[string]func() *state.Event{
		"to apply": func() *state.Event { return simulated.Failed("a", "2", "no") },
		"to pull":  func() *state.Event { return simulated.FailedToPull("a", "2", "no") },
	} {
		for _, order := range []string{
			"fail hold", "hold fail", "fail hold restart", "fail restart hold", "hold restart fail", "restart hold fail restart hold",
		} {
			t.Run(name+"/"+order, func(t *testing.T) {
				h := newHub(t)
				h.offer("first", "a=1")
				h.send(simulated.Succeeded("a", "1"), 0)
				h.offer("second", "a=2")
				h.Polled(store, 1, 0)
				for step := range strings.FieldsSeq(order) {
					switch step {
					case "fail":
						h.send(failure(), 0)
					case "hold":
						h.offer("third", "a=")
					case "restart":
						h.restart()
					}
				}
				if name == "to pull" {
					h.send(simulated.Succeeded("a", "1"), 0) // Flux goes on applying the artifact that it has.
				}
				got := h.record().Releases[0].Status()
				if got.State != fleetv1.ReleaseFailed || got.Revision != "2" || got.Held != "held" ||
					got.BlockedBy != fleetv1.ReleasePaused || got.Reason == "" || !strings.HasSuffix(got.Message, "no") {
					t.Fatalf("got %+v", got)
				}
				h.offer("second", "a=2")
				if got := h.record().Releases[0].Status(); got.State != fleetv1.ReleaseFailed || got.Held != "" || !strings.HasSuffix(got.Message, "no") {
					t.Fatalf("after the hold, got %+v", got)
				}
				h.offer("third", "a=")
				h.send(simulated.Succeeded("a", "2"), 0)
				if got := h.record().Releases[0].Status(); got.State != fleetv1.ReleaseHeld || got.Revision != "2" || got.Held != "" {
					t.Fatalf("after a success, got %+v", got)
				}
			})
		}
	}
}

func TestAHeldFailureEndsOnlyWithALaterSuccess(t *testing.T) {
	h := newHub(t)
	h.offer("first", "a=1")
	h.send(atVersion(simulated.Succeeded("a", "1"), 10), 0)
	h.offer("second", "a=")
	h.send(atVersion(simulated.Failed("a", "2", "no"), 20), 0)
	h.send(atVersion(simulated.Succeeded("a", "1"), 15), 0)
	h.send(simulated.Succeeded("a", "1"), 0)
	h.send(atVersion(simulated.Succeeded("a", strings.Repeat("3", 100)), 25), 0)
	h.expect(t, "a Failed no")
	h.send(atVersion(simulated.Succeeded("a", "1"), 30), 0) // It had fetched a revert just before the hold.
	h.expect(t, "a Held held")
}

func TestAFailedPullFailsTheReleaseUntilItHeals(t *testing.T) {
	const failed = "a Failed the cluster cannot"
	h, reindexes := newHub(t), 0
	h.offer("index", "a=2")
	h.Polled(store, 1, 0)
	h.Changes.Subscribe(t.Context(), func(change state.Change) {
		if change.Reindex && change.After.Releases[0].PullFailed() {
			reindexes++
		}
	})
	h.send(simulated.FailedToPull("a", "1", "MANIFEST_UNKNOWN"), 0)
	h.send(simulated.FailedToPull("a", "", "MANIFEST_UNKNOWN"), 0)
	h.expect(t, "a Pending")

	for range 2 {
		h.send(simulated.FailedToPull("a", "2", "MANIFEST_UNKNOWN"), 0)
	}
	h.send(simulated.Succeeded("a", "1"), 0)
	h.send(simulated.Succeeded("a", "2"), time.Minute)
	h.restart()
	if h.expect(t, failed); reindexes != 2 || !h.record().Releases[0].PullFailed() {
		t.Errorf("two failures asked for %d pushes, and left %+v", reindexes, h.record().Releases[0])
	}
	h.send(simulated.Succeeded("a", "2"), 0)
	h.send(simulated.FailedToPull("a", "2", "late"), time.Minute)
	h.expect(t, "a Applied")

	// Flux's pod is replaced, and must pull what it has applied again.
	h.send(simulated.FailedToPull("a", "2", "MANIFEST_UNKNOWN"), 0)
	h.expect(t, failed)
	pulled := simulated.Progressed("a", "2")
	pulled.InvolvedObject.Kind, pulled.Reason = "OCIRepository", "NewArtifact"
	h.send(pulled, 0)
	h.expect(t, "a Applied")

	h.send(simulated.FailedToPull("a", "2", "MANIFEST_UNKNOWN"), 0)
	h.offer("next", "a=3")
	if h.expect(t, "a Pending"); h.record().Releases[0].PullFailed() {
		t.Error("the failure carried over to another digest")
	}
}

func TestAFailedPollIsAFailureOnlyWhileTheClusterLacksTheIndex(t *testing.T) {
	h := newHub(t)
	expect := func(pullFailed bool, failure string) {
		t.Helper()
		if got := h.record(); got.IndexPullFailed != pullFailed || got.IndexFailure.Message != failure {
			t.Fatalf("got %t, %q", got.IndexPullFailed, got.IndexFailure.Message)
		}
	}
	h.offer("first", "a=1")
	h.send(simulated.FailedToPull("", "", "NAME_UNKNOWN"), 0)
	expect(true, "the cluster cannot pull its index: NAME_UNKNOWN")
	h.send(simulated.Succeeded("", "older"), 0)
	h.restart(metav1.Condition{Type: fleetv1.AppliedCondition, Reason: fleetv1.IndexFailedReason, Message: h.record().IndexFailure.Message})
	expect(true, "the cluster cannot pull its index: NAME_UNKNOWN")
	h.send(simulated.Succeeded("", "first"), 0)
	expect(false, "")
	h.send(simulated.Succeeded("a", "1"), 0)
	for range 2 {
		h.send(simulated.FailedToPull("", "", "UNAVAILABLE"), 0)
		expect(true, "")
		h.restart()
	}
}

func TestReportsCountAfterTheClockIsSetBackAndLateOnesDoNot(t *testing.T) {
	type step struct {
		// wait passes on the hub before the event, whose timestamp is age behind the hub's clock.
		wait, age time.Duration
		version   int
		counts    bool
	}
	const second, minute, hour = time.Second, time.Minute, time.Hour
	for name, steps := range map[string][]step{
		"set back an hour":                     {{0, 0, 10, true}, {second, hour, 20, true}, {second, hour + 2*second, 15, false}, {0, 3 * second, 12, false}},
		"set back an hour, with no versions":   {{0, 0, 0, true}, {second, hour, 0, true}, {second, hour + 9*second, 0, false}, {0, 3 * second, 0, false}},
		"set back and right, with no versions": {{0, 0, 0, true}, {second, hour, 0, true}, {second, 0, 0, true}},
		"set back a little":                    {{0, 0, 10, true}, {second, minute, 20, true}},
		"set back a little, with no versions":  {{0, 0, 0, true}, {second, 4 * minute, 0, false}, {4 * minute, 4 * minute, 0, true}},
		"overtaken within a second":            {{0, 0, 20, true}, {0, 0, 10, false}},
		"overtaken, with the clock far ahead":  {{0, -hour, 20, true}, {second, -hour, 10, false}},
		"replayed an hour later":               {{0, 0, 20, true}, {hour, 2 * hour, 10, false}},
		"etcd is restored":                     {{0, 0, 20, true}, {10 * minute, 0, 10, true}},
	} {
		h := newHub(t)
		h.offer("index", "a=1")
		for i, step := range steps {
			h.now = h.now.Add(step.wait)
			for _, event := range []*state.Event{simulated.Failed("a", "1", "no"), simulated.Failed("", "index", "no")} {
				event.Timestamp = h.now.Add(-step.age)
				if got, _ := h.Report(store, 1, atVersion(event, step.version)); got != step.counts {
					t.Errorf("%s: event %d of %s counted: %t", name, i, event.InvolvedObject.Name, got)
				}
			}
		}
	}
}

// The cuts must fall at every offset of JSON's escapes, so the messages are random mixes of them.
func TestALongMessageKeepsItsStartAndItsEnd(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	pieces := []string{`"`, `\`, `\\\`, "\n", "<", "é", "😀", "x"}
	for i := range 100 {
		size := 20<<10 + random.IntN(60<<10)
		if i == 0 {
			size = 1200 << 10 // Escaped, that is just under Flux's limit of 3 MiB.
		}
		var middle strings.Builder
		for middle.Len() < size {
			middle.WriteString(pieces[random.IntN(len(pieces))])
		}
		h, text := newHub(t), "the start "+middle.String()+" the end"
		h.offer("index", "a=1")
		h.send(simulated.Failed("a", "1", text), 0)
		got := h.record().Releases[0].Status().Message
		if got != message.Printable(text) || !strings.HasPrefix(got, "the start") || !strings.HasSuffix(got, "the end") || len(got) > message.MaxLength {
			t.Fatalf("message %d became %q", i, got)
		}
	}
}

func TestAnotherCauseAtTheEndOfALongMessageIsShown(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1")
	for _, cause := range []string{"is forbidden", "is not found"} {
		h.send(simulated.Failed("a", "1", strings.Repeat("the same ", 200)+cause), 0)
		if got := h.record().Releases[0].Status().Message; !strings.HasSuffix(got, cause) {
			t.Errorf("got %q", got)
		}
	}
}

func TestAFieldThatCannotChangeNamesTheWayOut(t *testing.T) {
	for cause, advised := range map[string]bool{
		"field is immutable": true,
		"spec: Forbidden: updates to statefulset spec for fields other than 'replicas' are forbidden": true,
		"cannot change roleRef":   true,
		"may not change once set": true,
		"no matches for kind":     false,
	} {
		h := newHub(t)
		h.offer("index", "a=1")
		h.send(simulated.Failed("a", "1", "dry-run failed: "+strings.Repeat("{}", 500)+cause+"\n"), 0)
		got := h.record().Releases[0].Status().Message
		if !strings.Contains(got, cause) || strings.Contains(got, "kustomize.toolkit.fluxcd.io/force: enabled") != advised {
			t.Errorf("got %q", got)
		}
	}
}

func TestAPermissionThatFluxLacksNamesTheJoinFlag(t *testing.T) {
	for cause, advised := range map[string]bool{
		`is forbidden: User "system:serviceaccount:flux-system:default" cannot patch resource "ocirepositories"`: true,
		`is forbidden: user "system:serviceaccount:flux-system:tender" is attempting to grant RBAC permissions`:  true,
		"is forbidden: exceeded quota": false,
	} {
		h := newHub(t)
		h.offer("index", "a=1")
		h.send(simulated.Failed("a", "1", cause), 0)
		ofIndex := simulated.Failed("a", "index", cause)
		ofIndex.InvolvedObject.Name = "tender"
		h.send(ofIndex, 0)
		for _, got := range []string{h.record().IndexFailure.Message, h.record().Releases[0].Status().Message} {
			if !strings.Contains(got, cause) || strings.Contains(got, "--service-account") != advised {
				t.Errorf("got %q", got)
			}
		}
	}
}

func TestALargeUnsignedEventIsNotHeldInMemory(t *testing.T) {
	h := newHub(t)
	body, _ := json.Marshal(simulated.Failed("a", "1", strings.Repeat("x", 3<<20)))
	request, recorder := httptest.NewRequest(http.MethodPost, "/events/"+store.String(), bytes.NewReader(body)), httptest.NewRecorder()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	h.mux.ServeHTTP(recorder, request)
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; recorder.Code != http.StatusUnauthorized || allocated > 1<<20 {
		t.Errorf("got %d, after allocating %d bytes", recorder.Code, allocated)
	}
}

func TestAPollThatFailedBeforeTheHubStartedIsNoFailure(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1")
	h.send(simulated.FailedToPull("", "", "connection refused"), 20*time.Second)
	if failure := h.record().IndexFailure.Message; failure != "" {
		t.Errorf("the index has failed with %q", failure)
	}
	h.send(simulated.FailedToPull("", "", "the layer is cut off"), 0)
	if h.record().IndexFailure.Message == "" {
		t.Error("a later failure is ignored")
	}
}
