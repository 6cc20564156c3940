package state_test

import (
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

func failedPrune(release, digest, text string) *state.Event {
	event := simulated.Failed(release, digest, text)
	event.Reason = "PruneFailed"
	return event
}

func pruned(release, digest string) *state.Event {
	event := simulated.Progressed(release, digest)
	event.Message = "ConfigMap/default/old deleted"
	return event
}

func TestAFailedPruneLastsUntilFluxListsWhatItDeleted(t *testing.T) {
	const failed, applied = "a Failed ConfigMap/old stays", "a Applied"
	for steps, want := range map[string]string{
		"fail success":                 failed,
		"success fail":                 failed,
		"noise fail success":           failed,
		"fail restart success success": failed,
		"fail pruned success":          applied,
		"fail success pruned":          applied,
		"pruned success fail":          applied,
		"fail restart pruned success":  applied,
		"fail success edit":            applied,
	} {
		t.Run(steps, func(t *testing.T) {
			h := newHub(t)
			h.offer("first", "a=1")
			for step := range strings.FieldsSeq(steps) {
				switch step {
				case "fail":
					h.send(atVersion(failedPrune("a", "1", "ConfigMap/old stays"), 1), 0)
				case "noise":
					for i := range 10 {
						h.send(atVersion(simulated.Failed("a", "1", strings.Repeat("x", i+1)), 1), 0)
					}
				case "success":
					h.send(atVersion(simulated.Succeeded("a", "1"), 2), 0)
				case "pruned":
					h.send(atVersion(pruned("a", "1"), 2), 0)
				case "restart":
					h.restart()
				case "edit":
					h.offer("second", "a=2")
					h.send(atVersion(simulated.Succeeded("a", "2"), 3), 0)
				}
			}
			h.expect(t, want)
		})
	}
}
