package dashboard

import (
	"fmt"
	"net/http"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

const undo = "undo"

type steerView struct {
	// Effect says what the request does, and to how many clusters.
	Effect string `json:"effect"`
	// Confirm is what the page sends to have it carried out.
	Confirm string `json:"confirm"`
}

// steer previews a request or, given the preview's Confirm, carries it out. A confirmation holds only for the state that was previewed.
func (s *server) steer(r request) (*steerView, error) {
	verb, confirm := r.PathValue("verb"), r.query.Get("confirm")
	if !slices.Contains([]string{view.Approve.Verb, view.Promote.Verb, view.Abort.Verb, undo}, verb) {
		return nil, userError{http.StatusNotFound, "A rollout can be approved, promoted, aborted or undone."}
	}
	so := &fleetv1.SyncedObject{}
	if err := s.Hub.Get(r.Context(), client.ObjectKey{Namespace: r.fleet.namespace, Name: r.PathValue("name")}, so); err != nil {
		return nil, err
	}
	state := fmt.Sprint(so.UID, "/", so.Generation)
	// Aborting or undoing must not fail because the rollout has moved on to its next stage.
	if status := so.Status.Rollout; status != nil && verb != view.Abort.Verb && verb != undo {
		state += fmt.Sprint("/", status.Phase, "/", status.Stage)
	}
	if confirm != "" && confirm != state {
		return nil, userError{http.StatusConflict, "The release has changed since you were asked, so nothing was done. Look at it again."}
	}
	effect, err := s.Commands.Steer(r.Context(), so, verb, r.query.Get("to"), confirm == "")
	if err != nil {
		return nil, err
	}
	return &steerView{Effect: effect, Confirm: state}, nil
}

type diffView struct {
	Diff string `json:"diff"`
	// Cut says that the diff is too long for a page, and ends early.
	Cut bool `json:"cut,omitempty"`
}

func (s *server) revisionDiff(r request) (*diffView, error) {
	so, err := r.syncedObject()
	if err != nil {
		return nil, err
	}
	const maxDiff = 200_000
	diff, err := s.Commands.RevisionDiff(r.Context(), so, r.PathValue("number"))
	if err != nil {
		return nil, err
	}
	return &diffView{Diff: diff[:min(len(diff), maxDiff)], Cut: len(diff) > maxDiff}, nil
}
