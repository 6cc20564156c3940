package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestNoSequenceOfReportsKeepsChangingAStatus(t *testing.T) {
	text := func(second int) string { return strings.Repeat("x", second%400+1) }
	alternating := func(a, b func(int) *state.Event) func(int) *state.Event {
		return func(second int) *state.Event { return []func(int) *state.Event{a, b}[second%2](second) }
	}
	failure := func(second int) *state.Event { return simulated.Failed("a", "1", text(second)) }
	success := func(int) *state.Event { return simulated.Succeeded("a", "1") }
	pullFailure := func(second int) *state.Event { return simulated.FailedToPull("a", "1", text(second)) }
	indexFailure := func(second int) *state.Event { return simulated.Failed("", "index", text(second)) }
	pruneFailure := func(second int) *state.Event { return failedPrune("a", "1", text(second)) }
	for name, event := range map[string]func(second int) *state.Event{
		"another message":              failure,
		"failing and healing":          alternating(failure, success),
		"failing to pull":              alternating(pullFailure, success),
		"failing to prune":             alternating(pruneFailure, success),
		"pruning and failing to":       alternating(pruneFailure, func(int) *state.Event { return pruned("a", "1") }),
		"the index's message":          indexFailure,
		"the index failing and not":    alternating(indexFailure, func(int) *state.Event { return simulated.Succeeded("", "index") }),
		"another revision, while held": func(second int) *state.Event { return simulated.Succeeded("held", fmt.Sprint(second)) },
	} {
		h := newHub(t)
		h.offer("index", "a=1", "held=")
		for second := range 3600 {
			h.now = h.now.Add(time.Second)
			h.send(atVersion(event(second), second+1), 0)
		}
		if h.changes < 5 || h.changes > 60 {
			t.Errorf("%s: an hour of reports made %d changes", name, h.changes)
		}
	}
}

func TestANewFailureAndANewOfferNeverWait(t *testing.T) {
	h := newHub(t)
	h.offer("index", "a=1")
	for i := range 10 {
		h.send(atVersion(simulated.Succeeded("a", "1"), 2*i+1), 0)
		h.send(atVersion(simulated.Failed("a", "1", "no"), 2*i+2), 0)
		h.expect(t, "a Failed no")
	}
	h.offer("next", "a=2")
	h.send(atVersion(simulated.Succeeded("a", "2"), 100), 0)
	h.expect(t, "a Applied")
}
