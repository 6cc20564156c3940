package histories

import (
	"context"
	"fmt"
	"slices"
	"strings"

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
