package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

// follow publishes the same offers again if the record wants another link, as the controller does.
func (h *hub) follow() {
	if record := h.record(); record.FromStatus() || record.LinkOutdated() {
		h.publish(record.Index+"+", slices.Clone(h.entries))
	}
}

// expectReporting compares what the index asks for, and what the status says, with lines such as "a pending asked".
func (h *hub) expectReporting(t *testing.T, want ...string) {
	t.Helper()
	h.follow()
	var got []string
	for _, release := range h.record().Releases {
		line := fmt.Sprint(release.Name, " ", release.Reporting.Role)
		if release.Reporting.AskedAt != 0 {
			line += " asked"
		}
		if release.Status().NotReportedSince != nil {
			line += " unreported"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) || h.record().LinkOutdated() {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func (h *hub) heartbeat(pins string) {
	event := simulated.Succeeded("heartbeat", "empty")
	event.InvolvedObject.Name, event.Metadata.Question = flux.HeartbeatName, pins
	h.send(event, 0)
}

// pass has the cluster poll each minute, and calls each after every poll.
func (h *hub) pass(minutes int, each ...func()) {
	for range minutes {
		h.now = h.now.Add(time.Minute)
		h.Polled(store, 1, time.Minute)
		for _, do := range each {
			do()
		}
		h.follow()
	}
}

func settledHub(t *testing.T) *hub {
	h := newHub(t)
	h.offer("index", "a=1", "b=2")
	h.expectReporting(t, "a pending", "b pending")
	h.send(atVersion(simulated.Succeeded("a", "1"), 1), 0)
	h.send(atVersion(simulated.Succeeded("b", "2"), 1), 0)
	h.expectReporting(t, "a settled", "b settled")
	return h
}

var connected = metav1.Condition{Type: fleetv1.ConnectedCondition, Status: metav1.ConditionTrue, Reason: fleetv1.ConnectedReason}

func TestAReleaseReportsUntilItsSuccessIsHeard(t *testing.T) {
	h := settledHub(t)
	h.send(atVersion(simulated.Failed("a", "1", "no"), 2), 0)
	h.expectReporting(t, "a pending", "b settled")
	h.send(atVersion(simulated.Succeeded("a", "1"), 3), 0)
	h.expectReporting(t, "a settled", "b settled")

	h.offer("edit", "a=3", "b=2")
	h.expectReporting(t, "a pending", "b settled")
	h.offer("reverted before any poll", "a=1", "b=2")
	h.expectReporting(t, "a settled", "b settled")
	h.offer("edit", "a=3", "b=2")
	h.Polled(store, 1, time.Minute)
	h.offer("reverted after a poll", "a=1", "b=2")
	h.expectReporting(t, "a pending", "b settled")
}

func TestARepairThatMayComeBeforeTheReleaseIsSettledIsReported(t *testing.T) {
	h := newHub(t)
	h.settings.PollInterval = 15 * time.Minute
	h.offer("index", "a=1")
	h.expectReporting(t, "a release")
}

func TestARestartChangesNothingThatTheIndexAsksFor(t *testing.T) {
	h := settledHub(t)
	h.send(atVersion(simulated.Failed("b", "2", "no"), 2), 0)
	h.follow()
	link, entries := h.link, h.entries
	h.restart(connected)
	if h.follow(); h.link != link || !slices.Equal(h.entries, entries) {
		t.Errorf("%+v and %+v became %+v and %+v", link, entries, h.link, h.entries)
	}
}

func TestOnlyAnIndexThatAsksForLessNeedsNoWakeUp(t *testing.T) {
	h := settledHub(t)
	onlySettles := func(edit func([]state.Entry)) bool {
		entries := slices.Clone(h.entries)
		edit(entries)
		return h.record().OnlySettles(h.record().NextLink(h.settings, entries, h.now), entries)
	}
	unedited := func([]state.Entry) {}
	if h.send(atVersion(simulated.Failed("a", "1", "no"), 2), 0); onlySettles(unedited) {
		t.Error("the cluster is not woken for a failure, whose healing the hub would miss")
	}
	h.follow()
	if h.send(atVersion(simulated.Succeeded("a", "1"), 3), 0); !onlySettles(unedited) {
		t.Error("the cluster is woken for a success")
	}
	for name, edit := range map[string]func([]state.Entry){
		"an edit":    func(entries []state.Entry) { entries[1].Digest = "3" },
		"a question": func(entries []state.Entry) { entries[1].Question = "now" },
		"a hold":     func(entries []state.Entry) { entries[1].Digest = "" },
	} {
		if onlySettles(edit) {
			t.Errorf("the cluster is not woken for %s beside a success", name)
		}
	}
}

func TestAHeartbeatSpeaksOnlyForTheDigestsThatTheClusterHas(t *testing.T) {
	h := settledHub(t)
	h.restart(connected)
	h.follow()
	if h.heartbeat("pins-of-another-index"); !h.record().Known("a", h.now).InDoubt {
		t.Error("a heartbeat for other digests ends the doubt of a restart")
	}
	if h.heartbeat(h.link.Pins); h.record().Known("a", h.now).InDoubt {
		t.Error("the doubt outlasts a heartbeat")
	}
	h.pass(1)
	h.changes = 0
	if h.pass(600, func() { h.heartbeat(h.link.Pins) }); h.changes != 0 {
		t.Errorf("ten hours at rest made %d changes", h.changes)
	}
}

func TestWithoutAHeartbeatTheHubAsksAndThenMarksWhatDoesNotAnswer(t *testing.T) {
	h := settledHub(t)
	h.now = h.now.Add(5 * time.Hour)
	h.pass(1)
	h.expectReporting(t, "a settled", "b settled") // It was offline, so its silence says nothing.

	h.heartbeat(h.link.Pins)
	lastHeard := h.now
	h.pass(25)
	h.expectReporting(t, "a settled", "b settled")
	h.pass(1)
	h.expectReporting(t, "a pending asked", "b pending asked")
	h.send(atVersion(simulated.Succeeded("b", "2"), 2), 0)
	h.pass(11)
	h.expectReporting(t, "a pending asked", "b settled")
	h.pass(1)
	h.expectReporting(t, "a pending unreported", "b settled")
	if a := h.record().Release("a"); !a.Status().NotReportedSince.Time.Equal(lastHeard) || a.Reporting.Watched {
		t.Errorf("it was last heard of at %s, and has %+v and %+v", lastHeard, a.Status(), a.Reporting)
	}
	h.restart(connected)
	h.expectReporting(t, "a pending unreported", "b settled")
	h.send(atVersion(simulated.Succeeded("a", "1"), 2), 0)
	h.expectReporting(t, "a settled", "b settled")
}

// If asking changed the pins, releases that are asked in turn could void every heartbeat, and so keep each other being asked.
func TestAskingAboutOneReleaseVoidsNoHeartbeatForTheOthers(t *testing.T) {
	h := settledHub(t)
	pins := h.link.Pins
	h.pass(10)
	h.send(atVersion(simulated.Succeeded("b", "2"), 2), 0)
	h.pass(17)
	h.expectReporting(t, "a pending asked", "b settled")
	h.heartbeat(pins)
	h.send(atVersion(simulated.Succeeded("a", "1"), 2), 0)
	h.pass(20)
	h.expectReporting(t, "a settled", "b settled")
}

func TestALostSuccessIsAskedForButAFailureThatRepeatsIsNot(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1", "b=2")
	h.Polled(store, 1, time.Minute)
	h.send(simulated.Failed("b", "2", "no"), 0)
	h.pass(6)
	h.expectReporting(t, "a pending asked", "b pending")
}

func TestAKeptReleaseThatStopsReportingIsMarked(t *testing.T) {
	h := settledHub(t)
	h.offer("held", "a=", "b=")
	report := func() { h.send(atVersion(simulated.Succeeded("b", "2"), 1), 0) }
	h.pass(31, report)
	h.expectReporting(t, "a settled", "b settled")
	h.pass(1, report)
	h.expectReporting(t, "a settled unreported", "b settled")
}

func TestAReplacementMachineIsAskedSoThatItsDriftCounts(t *testing.T) {
	h := settledHub(t)
	onReplacement := func(event *state.Event, version int) {
		atVersion(event, version).InvolvedObject.UID = "another"
		h.send(event, 0)
	}
	onReplacement(simulated.Repaired("a", "1", "ConfigMap/default/installed"), 1)
	h.expectReporting(t, "a pending asked", "b settled")
	onReplacement(simulated.Succeeded("a", "1"), 2)
	if onReplacement(simulated.Repaired("a", "1", "ConfigMap/default/drifted"), 3); h.drift() != "ConfigMap/default/drifted" {
		t.Errorf("the drift is %q", h.drift())
	}
}

func TestAnIndexThatFailsReportsUntilOneSucceeds(t *testing.T) {
	h := settledHub(t)
	expect := func(role flux.Role, failure string) {
		t.Helper()
		if h.follow(); h.link.IndexRole != role || !strings.HasSuffix(h.record().IndexFailure.Message, failure) {
			t.Fatalf("got %s and %+v", h.link.IndexRole, h.record().IndexFailure)
		}
	}
	h.send(simulated.Failed("", h.record().Index, "forbidden"), 0)
	expect(flux.RoleIndex, "forbidden")
	h.send(simulated.Succeeded("", h.record().Index), 0)
	expect(flux.RoleQuietIndex, "")
}

func TestAReleaseThatSucceedsAndCannotBeSettledIsNotAskedAtRest(t *testing.T) {
	for name, unsettle := range map[string]func(*hub){
		"a prune has failed": func(h *hub) {
			event := simulated.Failed("a", "1", "forbidden")
			event.Reason = "PruneFailed"
			h.send(atVersion(event, 2), 0)
		},
		"its stage still has a question": func(h *hub) {
			h.entries[0].Question = "now"
			h.publish("asking", h.entries)
		},
	} {
		h := settledHub(t)
		unsettle(h)
		h.follow()
		index := h.record().Index
		for repair := range 100 {
			event := atVersion(simulated.Succeeded("a", "1"), 3+repair)
			event.Metadata.Question = "now"
			h.send(event, 0)
			h.heartbeat(h.link.Pins)
			h.pass(10)
		}
		if h.record().Index != index {
			t.Errorf("%s: the index went from %s to %s", name, index, h.record().Index)
		}
	}
}

func TestAReleaseThatIsHeldLongAfterAHeartbeatGetsItsTimeToReport(t *testing.T) {
	h := settledHub(t)
	h.settings.PollInterval = 15 * time.Minute
	h.offer("metered", "a=1", "b=2")
	h.pass(55)
	h.offer("held", "a=", "b=2")
	h.pass(15)
	h.expectReporting(t, "a settled", "b settled")
}

func TestNoReleaseIsMarkedWhileTheHubCannotAsk(t *testing.T) {
	h := settledHub(t)
	h.NotPublished(store, state.Attempt{At: h.now}, state.Fault{Reason: fleetv1.FrozenReason})
	h.pass(120)
	h.expectReporting(t, "a settled", "b settled")
}
