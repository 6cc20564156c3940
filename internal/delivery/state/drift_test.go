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
