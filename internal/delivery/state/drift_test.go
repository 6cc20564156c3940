package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

func (h *hub) drift() string {
	if drift := h.record().Releases[0].Status().LastDrift; drift != nil {
		return strings.Join(drift.Objects, " ")
	}
	return ""
}

func TestOnlyARepairAtAnAppliedRevisionIsDrift(t *testing.T) {
	repair := func(digest string, version int) *state.Event {
		return atVersion(simulated.Repaired("a", digest, "ConfigMap/default/a"), version)
	}
	otherMachine, healthCheck := repair("1", 30), repair("1", 30)
	otherMachine.InvolvedObject.UID, healthCheck.Message = "another", "Health check passed in 25ms"
	for name, test := range map[string]struct {
		event *state.Event
		want  string
	}{
		"a repair":                             {repair("1", 30), "ConfigMap/default/a"},
		"the first apply, after its success":   {repair("1", 19), ""},
		"the apply of another revision":        {repair("2", 30), ""},
		"a replaced machine that installs it":  {otherMachine, ""},
		"a health check that changed nothing ": {healthCheck, ""},
	} {
		h := newHub(t)
		h.offer("index", "a=1")
		h.send(repair("1", 19), 0)
		h.send(atVersion(simulated.Succeeded("a", "1"), 20), 0)
		if h.send(test.event, 0); h.drift() != test.want {
			t.Errorf("%s: the drift is %q, want %q", name, h.drift(), test.want)
		}
		if h.restart(); h.drift() != test.want {
			t.Errorf("%s: after a restart, the drift is %q", name, h.drift())
		}
	}
}

func TestObjectsThatDriftWithoutEndChangeTheStatusOnceAnHourEach(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1")
	h.send(atVersion(simulated.Succeeded("a", "1"), 1), 0)
	h.changes = 0
	const hours = 5
	for minute := range hours * 60 {
		h.now = h.now.Add(time.Minute)
		h.send(atVersion(simulated.Repaired("a", "1", fmt.Sprint("Job/default/job-", minute%2)), 2+2*minute), 0)
		h.send(atVersion(simulated.Succeeded("a", "1"), 3+2*minute), 0)
	}
	if h.changes < hours || h.changes > 2*hours || len(strings.Fields(h.drift())) != 2 {
		t.Errorf("two objects made %d changes in %d hours, and the status names %q", h.changes, hours, h.drift())
	}
}

func TestAReleaseThatAConnectedClusterStopsReportingOnIsMarked(t *testing.T) {
	h := newHub(t)
	h.Published(store, state.Attempt{At: h.now}, "index", []state.Entry{
		{Name: "suspended", Digest: "1", ReportInterval: 10 * time.Minute}, {Name: "running", Digest: "2", ReportInterval: 10 * time.Minute},
		{Name: "daily", Digest: "3", ReportInterval: 24 * time.Hour},
	}, true)
	report := func(names ...string) {
		for _, name := range names {
			h.send(simulated.Succeeded(name, h.record().Release(name).Digest), 0)
		}
	}
	pass := func(minutes int) {
		for range minutes {
			h.now = h.now.Add(time.Minute)
			h.Polled(store, 1, time.Minute)
			report("running")
		}
	}
	expect := func(when, want string) {
		t.Helper()
		var marked []string
		for _, release := range h.record().Releases {
			if release.Status().NotReportedSince != nil {
				marked = append(marked, release.Name)
			}
		}
		if got := strings.Join(marked, " "); got != want {
			t.Fatalf("%s, the marked releases are %q, want %q", when, got, want)
		}
	}
	report("suspended", "running", "daily")
	h.now = h.now.Add(5 * time.Hour)
	pass(1)
	expect("when the cluster returns from an outage", "")

	report("suspended")
	lastReport := h.now
	pass(29)
	expect("after two lost reports", "")
	pass(2)
	expect("after three", "suspended")
	if since := h.record().Release("suspended").Status().NotReportedSince; !since.Time.Equal(lastReport) {
		t.Errorf("it is marked since %s, and its last report was at %s", since, lastReport)
	}
	h.restart()
	expect("after a restart", "suspended")
	report("suspended")
	expect("after its next report", "")
}
