package state_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

const token = "example-token"

var store = types.NamespacedName{Namespace: "stores", Name: "store-1"}

// hub is a Store behind its Receiver, with one cluster and a clock that the test moves.
type hub struct {
	*state.Store
	mux      *http.ServeMux
	now      time.Time
	changes  int
	settings flux.LinkSettings
	// link and entries are those of the last index.
	link    flux.Link
	entries []state.Entry
}

func newHub(t testing.TB) *hub {
	h := &hub{mux: http.NewServeMux(), now: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)}
	h.Store = &state.Store{Now: func() time.Time { return h.now }, DisconnectAfter: func(time.Duration) time.Duration { return 3 * time.Minute }}
	h.settings.PollInterval = time.Minute
	h.mux.Handle(state.EventsPattern, state.NewReceiver(h.Store, func(cluster types.NamespacedName, id tokens.ID) (string, error) {
		if cluster == store && id.Generation == 1 {
			return token, nil
		}
		return fmt.Sprint(cluster, id.Generation), nil
	}))
	h.Track(build.Cluster(store.Namespace, store.Name))
	h.Changes.Subscribe(t.Context(), func(state.Change) { h.changes++ })
	return h
}

// offer publishes releases, written name=digest.
func (h *hub) offer(index string, releases ...string) {
	var entries []state.Entry
	for _, release := range releases {
		name, digest, _ := strings.Cut(release, "=")
		entries = append(entries, state.Entry{
			Name: name, SyncedObject: name, Digest: digest, RepairInterval: flux.ReportInterval, Timeout: flux.DefaultTimeout,
		})
		if digest == "" {
			entries[len(entries)-1].Obstacle = state.Obstacle{State: fleetv1.ReleaseHeld, Reason: fleetv1.ReleasePaused, Message: "held"}
		}
	}
	h.publish(index, entries)
}

func (h *hub) publish(index string, entries []state.Entry) {
	h.link, h.entries = h.record().NextLink(h.settings, entries, h.now), entries
	h.Published(store, state.Attempt{At: h.now}, state.Index{Digest: index, Entries: entries, Link: h.link})
}

func (h *hub) post(path, signature string, body []byte) int {
	request, recorder := httptest.NewRequest(http.MethodPost, "/events/"+path, bytes.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("X-Signature", signature)
	h.mux.ServeHTTP(recorder, request)
	return recorder.Code
}

func (h *hub) send(event *state.Event, age time.Duration) {
	event.Timestamp = h.now.Add(-age)
	body, _ := json.Marshal(event)
	h.post(store.String(), simulated.Sign(token, body), body)
}

func (h *hub) expect(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, h.states()); diff != "" {
		t.Fatal(diff)
	}
}

func (h *hub) states() (states []string) {
	record, _ := h.Get(store)
	for _, release := range record.Releases {
		status := release.Status()
		states = append(states, strings.TrimSpace(fmt.Sprintf("%s %s %.19s", status.Name, status.State, status.Message)))
	}
	return states
}

func TestRealFluxEventsInOrderAndShuffled(t *testing.T) {
	type recorded struct{ Step, Signature, Body string }
	data, err := os.ReadFile(harness.SharedData(t, "flux-events.jsonl"))
	harness.Must(t, err)
	var all []recorded
	for line := range bytes.Lines(data) {
		var r recorded
		harness.Must(t, json.Unmarshal(line, &r))
		all = append(all, r)
	}
	// digest completes the start of a revision in the recording.
	digest := func(start string) string {
		_, rest, found := strings.Cut(string(data), "sha256:"+start)
		if !found {
			t.Fatalf("the recording has no revision %s", start)
		}
		return "sha256:" + (start + rest)[:64]
	}

	for _, test := range []struct {
		until, a, b string
		want        []string
	}{
		{"first apply", "158763", "c48071", []string{"a Applied", "b Applied"}},
		{"first apply", "c12be1", "c48071", []string{"a Pending", "b Applied"}},
		{"one release has an unk", "dc39fd", "2ef259", []string{"a Applied", "b Failed Nope/default/x dry-"}},
		{"the failing release is", "dc39fd", "709e59", []string{"a Applied", "b Applied"}},
		{"a health check times o", "c5a5ba", "1a09bd", []string{"a Failed health check failed", "b Pending waiting for a relea"}},
		{"an object has no names", "c5a5ba", "1a09bd", []string{"a Failed health check failed", "b Applied"}},
		{"the index is empty", "f6785a", "180cbe", []string{"a Applied", "b Applied"}},
	} {
		end := len(all)
		for !strings.HasPrefix(all[end-1].Step, test.until) {
			end--
		}
		events := slices.Clone(all[:end])
		for seed := range uint64(20) {
			h := newHub(t)
			h.offer("index", "a="+digest(test.a), "b="+digest(test.b))
			for _, event := range events {
				if code := h.post(store.String(), event.Signature, []byte(event.Body)); code != http.StatusAccepted {
					t.Fatalf("got %d for %s", code, event.Body)
				}
			}
			if diff := cmp.Diff(test.want, h.states()); diff != "" {
				t.Fatalf("until %q, in order %d:\n%s", test.until, seed, diff)
			}
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		}
	}
}

func TestARefusalGivesNoHintOfWhatExists(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1")
	h.Polled(store, 1, 0)
	body, _ := json.Marshal(simulated.Succeeded("a", "1"))
	for name, code := range map[string]int{
		"no signature":       h.post(store.String(), "", body),
		"a wrong one":        h.post(store.String(), simulated.Sign("other", body), body),
		"another's token":    h.post(store.String(), simulated.Sign("stores/store-2 1", body), body),
		"a future token":     h.post(store.String(), simulated.Sign("stores/store-1 2", body), body),
		"an unknown cluster": h.post("stores/nobody", simulated.Sign(token, body), body),
	} {
		if code != http.StatusUnauthorized {
			t.Errorf("%s: got %d", name, code)
		}
	}
	huge := bytes.Repeat([]byte(" "), 5<<20)
	if code := h.post(store.String(), simulated.Sign(token, huge), huge); code != http.StatusRequestEntityTooLarge {
		t.Errorf("a huge body got %d", code)
	}
	if h.expect(t, "a Pending"); h.changes != 2 {
		t.Errorf("the record changed %d times", h.changes)
	}
}

func TestOnlyACurrentEventCounts(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=2")
	h.send(simulated.Succeeded("a", "1"), 0)
	h.send(simulated.Progressed("a", "2"), 0)
	h.expect(t, "a Pending")
	h.send(simulated.Failed("a", "2", "no"), time.Minute)
	h.expect(t, "a Failed no")
	h.send(simulated.Succeeded("a", "2"), -24*time.Hour) // The cluster's clock is a day ahead.
	h.send(simulated.Failed("a", "2", "no"), time.Minute)
	h.expect(t, "a Applied")
	h.send(simulated.Failed("a", "2", "drift"), 0) // It was set right.
	h.expect(t, "a Failed drift")
}

func TestARepeatedReportChangesNothing(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1", "b=1", "c=1")
	report := func(took string) {
		h.send(simulated.Succeeded("", "index"), 0)
		h.send(simulated.Succeeded("a", "1"), 0)
		h.send(simulated.Failed("b", "1", "health check failed after "+took), 0)
		h.send(simulated.Failed("c", "1", "failed after "+took+strings.Repeat(" and so on", 1000)), 0)
		h.Polled(store, 1, 0)
	}
	report("30.01s")
	before := h.changes
	if report("30.0175s"); h.changes != before {
		t.Errorf("%d more changes", h.changes-before)
	}
}

func FuzzReceiver(f *testing.F) {
	for _, event := range []*state.Event{
		simulated.Succeeded("a", "1"), simulated.FailedToPull("a", "1", "\a"),
		simulated.Failed("a", "1", "\x1b[2J\u009b\u202e"+strings.Repeat("é", 900)), simulated.Failed("", "index", "\a"),
	} {
		body, _ := json.Marshal(event)
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		h := newHub(t)
		h.offer("index", "a=1", "held=")
		if code := h.post(store.String(), simulated.Sign(token, body), body); code >= http.StatusInternalServerError {
			t.Fatalf("got %d", code)
		}
		record, _ := h.Get(store)
		_, indexMessage, _ := strings.Cut(record.IndexFailure.Message, " its index: ")
		for _, text := range []string{record.Releases[0].Status().Message, indexMessage} {
			if len(text) > message.MaxLength || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("the message is %q", text)
			}
		}
		if state := record.Releases[1].Status().State; state != fleetv1.ReleaseHeld && state != fleetv1.ReleaseFailed {
			t.Fatalf("a held release is %s", state)
		}
	})
}
