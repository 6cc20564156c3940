package dashboard

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type steerView struct {
	// Effect says what the request does, and to how many clusters.
	Effect string `json:"effect"`
	// Revision is the one that the request is about. It is 0 for a ramp.
	Revision int32 `json:"revision,omitempty"`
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
	if err := s.Fleet.Get(r.Context(), client.ObjectKey{Namespace: r.fleet.namespace, Name: r.PathValue("name")}, so); err != nil {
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
	effect, err := carryOut(r.Context(), s.Fleet.In(so.Namespace), so, verb, r.query.Get("to"), confirm == "")
	if err != nil {
		return nil, err
	}
	v := &steerView{Effect: effect, Confirm: state}
	if current, err := view.RolloutOf(so); err == nil {
		v.Revision = current.Revision
	}
	return v, nil
}

// carryOut makes a request, or only tries it, and says what that does to how many clusters. toRevision is for undo, and may be empty.
func carryOut(ctx context.Context, f ops.Fleet, so *fleetv1.SyncedObject, verb, toRevision string, dryRun bool) (string, error) {
	if dryRun { // A missing right is better known before the confirmation.
		if err := f.Patch(ctx, so.DeepCopy(), client.MergeFrom(so), client.DryRunAll); err != nil {
			return "", err
		}
	}
	for _, request := range []view.Request{view.Approve, view.Promote, view.Abort} {
		if request.Verb == verb {
			return f.Steer(ctx, so, request, ops.DefaultRequestTimeout, dryRun)
		}
	}
	if err := ops.CheckEditable(so); err != nil {
		return "", err
	}
	planned, err := f.PlanUndo(ctx, so, toRevision, "")
	if err != nil {
		return "", err
	}
	if dryRun {
		return previewUndo(ctx, f, planned)
	}
	undone, err := f.Undo(ctx, planned)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	describe.Undone(&text, undone)
	writeWarnings(&text, undone.Warnings)
	return strings.TrimSpace(text.String()), nil
}

// previewUndo starts with the number of clusters, as each confirmation does.
func previewUndo(ctx context.Context, f ops.Fleet, planned ops.Undo) (string, error) {
	preview, err := f.Preview(ctx, planned.Edit, ops.ByObject)
	if err != nil {
		return "", err
	}
	affected := describe.Affected(preview)
	if status := planned.Old.Status.Rollout; status != nil && status.Phase != fleetv1.RolloutComplete {
		affected = "up to " + affected // Some never got what is undone.
	}
	var text strings.Builder
	fmt.Fprintf(&text, "this would affect %s.\n\n", affected)
	describe.UndoPlan(&text, planned)
	writeWarnings(&text, preview.Warnings)
	describe.Preview(&text, preview)
	return strings.TrimSpace(text.String()), nil
}

func writeWarnings(w io.Writer, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(w, "warning:", warning)
	}
}
