package flux_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

func TestASimulatedClusterSendsWhatRealFluxSends(t *testing.T) {
	f, front := fleetBehindFront(t, withoutFluentBit, func(c *harness.Config) { c.Delivery.LongPoll.Enabled = false })
	f.north.join(t)
	twin := f.register(t, "twin", f.north.Edge)
	simulated := f.Hub.JoinSimulated(t, f.Fleet, twin.name)
	harness.Must(t, simulated.Poll())
	// The edge has to shed what earlier tests left on it.
	f.sync(t, "before", note("before-twin", "1"), "--cluster", "north", "--wait")
	f.north.catchUp(t)

	step := func(name string, state fleetv1.ReleaseState, do func()) {
		t.Log(name)
		since := len(front.recorded())
		do()
		f.north.waitState(t, "twins", state)
		harness.Eventually(t, func() error {
			harness.Must(t, simulated.Poll())
			// The heartbeat comes by the clock, so the last step compares it.
			connections := slices.DeleteFunc(front.recorded()[since:], func(c connection) bool { return eventsAbout(flux.HeartbeatName, []connection{c}) > 0 })
			return compareTraffic(t, connections)
		})
		twin.waitState(t, "twins", state)
	}
	sync := func(manifests string) {
		f.sync(t, "twins", manifests, "--all", "--deletion-policy", "Delete")
	}
	step("A release is new.", fleetv1.ReleaseApplied, func() {
		sync(note("twin-a", "1") + note("twin-b", "1") + note("twin-c", "1"))
	})
	f.north.label(t, "twins=canary")
	twin.label(t, "twins=canary")
	f.setSoak(t, "twins", "1h")
	f.Hub.MergePatch(t, f.syncedObject("twins"), `{"spec": {"rolloutStrategy": "twins"}}`)
	step("An edit changes one object, adds one and drops one.", fleetv1.ReleaseApplied, func() {
		sync(note("twin-a", "2") + note("twin-b", "1") + note("twin-d", "1"))
		f.north.waitNote(t, "twin-a", "2")
	})
	step("The soak ends, and the hub asks a question.", fleetv1.ReleaseApplied, func() {
		f.setSoak(t, "twins", "1s")
		harness.Eventually(t, func() error {
			harness.Must(t, simulated.Poll())
			synced := f.syncedObject("twins")
			harness.Must(t, f.Hub.Get(t.Context(), client.ObjectKeyFromObject(synced), synced))
			if got := synced.Status.Rollout; got.Revision != 2 || got.Phase != fleetv1.RolloutComplete {
				return fmt.Errorf("the rollout is %+v", got)
			}
			return nil
		})
		if traffic := strings.Join(trafficOf(t, "north", front.recorded()), "\n"); !strings.Contains(traffic, "tender-question") {
			t.Fatalf("no event of Flux repeats the question:\n%s", traffic)
		}
	})
	f.Hub.MergePatch(t, f.syncedObject("twins"), `{"spec": {"rolloutStrategy": null}}`)
	step("An edit cannot be applied.", fleetv1.ReleaseFailed, func() {
		simulated.Failure = "no matches for kind"
		sync("{apiVersion: absent.example.com/v1, kind: Gizmo, metadata: {name: twin, namespace: default}}")
	})
	step("The release is removed.", "", func() {
		simulated.Failure = ""
		f.tenderctl(t, "", "unsync", "twins").OK(t)
	})

	t.Log("Both idle, with a long poll.")
	since := len(front.recorded())
	f.EditAccepted(t, func(c *harness.Config) { c.Delivery.LongPoll.Enabled = true })
	harness.Eventually(t, func() error {
		harness.Must(t, errors.Join(simulated.Poll(), simulated.Beat()))
		_, err := simulated.LongPoll(t.Context())
		harness.Must(t, err)
		connections := slices.DeleteFunc(front.recorded()[since:], func(c connection) bool {
			return c.longPolls == 0 && eventsAbout(flux.HeartbeatName, []connection{c}) == 0
		})
		if eventsAbout(flux.HeartbeatName, connections) == 0 {
			return errors.New("no heartbeat has come")
		}
		return compareTraffic(t, connections)
	})
}

func compareTraffic(t *testing.T, connections []connection) error {
	if diff := cmp.Diff(trafficOf(t, "north", connections), trafficOf(t, "twin", connections)); diff != "" {
		return fmt.Errorf("(-real +simulated):\n%s", diff)
	}
	return nil
}

var (
	digests   = regexp.MustCompile(`sha256:[0-9a-f]{64}`)
	durations = regexp.MustCompile(` in [\d.]+[µm]?s\b`)
	uids      = regexp.MustCompile(`^[0-9a-f-]{36}$`)
	numbers   = regexp.MustCompile(`^\d+$`)
	times     = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`)
)

// trafficOf describes each kind of connection that a cluster has made. How often it made one depends on timing.
func trafficOf(t *testing.T, cluster string, connections []connection) []string {
	kinds := sets.New[string]()
	for _, c := range connections {
		var text strings.Builder
		for _, e := range c.exchanges {
			fmt.Fprintf(&text, "%s %s: %d\n", e.method, e.path, e.status)
			for _, name := range []string{"Authorization", "X-Signature"} {
				if e.header.Get(name) != "" {
					fmt.Fprintf(&text, "  with %s\n", name)
				}
			}
			if e.method == http.MethodPost {
				fmt.Fprintf(&text, "  %s from %s\n%s", e.header.Get("Content-Type"), e.header.Get("Gotk-Component"), describeEvent(t, e.body))
			}
		}
		fmt.Fprintf(&text, "closed by the cluster: %t", c.closed)
		if path := regexp.MustCompile(`/` + cluster + `[/:]`); path.MatchString(text.String()) {
			kinds.Insert(digests.ReplaceAllString(path.ReplaceAllString(text.String(), "/CLUSTER/"), "DIGEST"))
		}
	}
	return sets.List(kinds)
}

// describeEvent has a line for each field of an event, without what differs from one run to the next.
func describeEvent(t *testing.T, body []byte) string {
	var fields map[string]json.RawMessage
	harness.Must(t, json.Unmarshal(body, &fields))
	var lines []string
	for name, raw := range fields {
		var value string
		if json.Unmarshal(raw, &value) != nil {
			lines = append(lines, fmt.Sprintf("  %s:\n%s", name, describeEvent(t, raw)))
			continue
		}
		switch {
		case name == "reportingInstance", name == "message" && string(fields["severity"]) == `"error"`,
			strings.HasPrefix(value, "pins-"), uids.MatchString(value), numbers.MatchString(value), times.MatchString(value):
			value = "..."
		case name == "message":
			value = strings.Join(slices.Sorted(strings.SplitSeq(durations.ReplaceAllString(value, ""), "\n")), ", ")
		}
		lines = append(lines, fmt.Sprintf("  %s: %s\n", name, value))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
