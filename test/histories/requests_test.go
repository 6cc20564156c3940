package histories

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// ask creates a RolloutRequest, and returns its name.
func (w *world) ask(spec fleetv1.RolloutRequestSpec) string {
	spec.User = "ann"
	name := fmt.Sprint("request-", w.next())
	w.create(&fleetv1.RolloutRequest{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec})
	return name
}

func (w *world) requests() []fleetv1.RolloutRequest {
	var list fleetv1.RolloutRequestList
	must(0, w.api.List(context.Background(), &list))
	return list.Items
}

// isPending reports whether the hub has yet to deal with a request for one of some actions on a SyncedObject's rollout.
func (w *world) isPending(so *fleetv1.SyncedObject, actions ...fleetv1.RolloutAction) bool {
	status := so.Status.Rollout
	return slices.ContainsFunc(w.requests(), func(request fleetv1.RolloutRequest) bool {
		sameRollout := request.Spec.SyncedObject == so.Name && request.Spec.Revision == status.Revision
		return sameRollout && request.Outcome() == "" && slices.Contains(actions, request.Spec.Action)
	})
}

// request does what `tenderctl rollout approve`, `promote` or `abort` does, and refuses what that refuses.
// It waits for the manager only if that is running with no lag.
func (w *world) request(name, verb string) {
	stalled := w.manager == nil || len(w.lagging) > 0
	if !stalled {
		w.settle()
		defer w.settle()
	}
	so := syncedObject(name)
	w.get(so)
	status := so.Status.Rollout
	if so.Spec.Paused || status == nil || status.Hash != revision.Hash(&so.Spec) || verb != "abort" && w.isPending(so, fleetv1.ActionAbort) {
		return
	}
	overtakes := w.isPending(so, fleetv1.ActionApprove, fleetv1.ActionPromote)
	action := fleetv1.RolloutAction(strings.ToUpper(verb[:1]) + verb[1:])
	request := w.ask(fleetv1.RolloutRequestSpec{SyncedObject: name, Action: action, Revision: status.Revision, Strategy: view.StrategyName(so)})
	w.logf("  a user asks to %s revision %d of %s", verb, status.Revision, name)

	facts := w.apps[name].revisions[status.Revision]
	facts.abort = ""
	switch verb {
	case "approve":
		facts.approved = true
	case "promote":
		for _, s := range w.shops {
			promoted := facts.content()
			promoted.value = w.now.clusters[s.name].value
			defer func() { s.promoted[name] = append(s.promoted[name], promoted) }() // It may stand in for the spec.
		}
		facts.promoted, w.apps[name].promoting = true, true
		for _, s := range w.shops {
			if !stalled {
				s.promoted[name] = nil
			}
		}
		for i := range w.moments {
			w.notePromotions(&w.moments[i])
		}
	case "abort":
		if status.Phase == fleetv1.RolloutComplete {
			break
		}
		facts.abort = request
		if overtakes {
			w.seen["an abort that overtakes a request"]++
		}
	}
}

func (w *world) outcomeOf(name string) fleetv1.RequestOutcome {
	request := &fleetv1.RolloutRequest{ObjectMeta: inFleet(name)}
	w.get(request)
	return request.Outcome()
}

func TestARequestIsCarriedOutOnceWhereverTheManagerDies(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		unanswered := 0
		for lifetime := time.Duration(0); lifetime < 5*time.Millisecond; lifetime += 250 * time.Microsecond {
			w.edit("pos")
			w.settle()
			so := syncedObject("pos")
			w.get(so)
			facts := w.apps["pos"].revisions[so.Status.Rollout.Revision]
			facts.promoted, w.apps["pos"].promoting = true, true
			w.note(time.Now())
			start := len(w.api.changesAfter(0))
			name := w.ask(fleetv1.RolloutRequestSpec{
				SyncedObject: "pos", Action: fleetv1.ActionPromote, Revision: so.Status.Rollout.Revision, Strategy: view.StrategyName(so),
			})
			w.wait(lifetime)
			if w.stop(); w.get(so) && so.Status.Rollout.PromotedAt != nil && w.outcomeOf(name) == "" {
				unanswered++
			}
			w.restart()
			w.pass(3)

			promotions := 0
			for _, c := range w.api.changesAfter(start) {
				if after, ok := c.after.(*fleetv1.SyncedObject); ok && c.Name == "pos" &&
					!after.Status.Rollout.PromotedAt.Equal(c.before.(*fleetv1.SyncedObject).Status.Rollout.PromotedAt) {
					promotions++
				}
			}
			if w.get(so); promotions != 1 || w.outcomeOf(name) != fleetv1.RequestDone {
				t.Errorf("after %s: %d promotions, and the outcome %q", lifetime, promotions, w.outcomeOf(name))
			}
		}
		if unanswered == 0 {
			t.Error("the manager never died between a request's effect and its answer")
		}
	})
}

func TestOnlySomeRequestsAreKept(t *testing.T) {
	inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
		first := w.requests()[0].Name
		for range 40 {
			w.ask(fleetv1.RolloutRequestSpec{SyncedObject: "pos", Action: fleetv1.ActionAbort, Revision: 9})
		}
		typo := w.ask(fleetv1.RolloutRequestSpec{SyncedObject: "pso", Action: fleetv1.ActionAbort, Revision: 1})
		if w.settle(); len(w.requests()) != 31 || w.outcomeOf(first) != fleetv1.RequestDone || w.outcomeOf(typo) != fleetv1.RequestRefused {
			t.Errorf("%d are kept; the promotion is %q, and the typo %q", len(w.requests()), w.outcomeOf(first), w.outcomeOf(typo))
		}
		w.stop()
		w.wait(25 * time.Hour)
		w.restart()
		if w.settle(); len(w.requests()) != 30 {
			t.Errorf("%d are kept a day later", len(w.requests()))
		}
	})
}

func TestARequestThatIsPendingInABackupNeverRuns(t *testing.T) {
	inCalmWorld(t, settings{embedded: true, approval: true}, func(t *testing.T, w *world) {
		w.edit("pos")
		w.settle()
		w.stop()
		so := syncedObject("pos")
		w.get(so)
		name := w.ask(fleetv1.RolloutRequestSpec{SyncedObject: "pos", Action: fleetv1.ActionPromote, Revision: 2, Strategy: view.StrategyName(so)})
		w.restores++
		apply(w, so, func(so *fleetv1.SyncedObject) { so.Status = fleetv1.SyncedObjectStatus{} })
		w.restart()
		if w.pass(2); w.outcomeOf(name) != fleetv1.RequestRefused || w.now.apps["pos"].status.PromotedAt != nil {
			t.Errorf("the request is %q, and the rollout %+v", w.outcomeOf(name), w.now.apps["pos"].status)
		}
	})
}

func TestARampIsApprovedOnceWhereverTheManagerDies(t *testing.T) {
	for _, lifetime := range []time.Duration{0, 2 * time.Millisecond, 5 * time.Millisecond, 50 * time.Millisecond, 400 * time.Millisecond, 2 * time.Second} {
		t.Run(lifetime.String(), func(t *testing.T) {
			inCalmWorld(t, settings{embedded: true}, func(t *testing.T, w *world) {
				w.importValue(true)
				w.wantRounds(t, 1, 1)
				w.wrong = nil
				so := syncedObject("pos")
				w.get(so)
				name := w.ask(fleetv1.RolloutRequestSpec{Release: "pos", Action: fleetv1.ActionApprove, Strategy: view.StrategyName(so)})
				w.wait(lifetime)
				w.restart()
				// The value fails on the next cluster too, so each approval lets exactly one more in.
				if w.pass(8); w.running() != 2 || w.outcomeOf(name) != fleetv1.RequestDone {
					t.Errorf("%d clusters have the value, and the request is %q", w.running(), w.outcomeOf(name))
				}
			})
		})
	}
}
