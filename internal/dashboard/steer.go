package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type steerView struct {
	// Effect says what the request does, and to how many clusters. After a confirmation it is empty, unless there is more to say.
	Effect string `json:"effect"`
	// Revision is the one that the request is about. It is 0 for a ramp.
	Revision int32 `json:"revision,omitempty"`
	// Confirm is what the page sends to have it carried out.
	Confirm string `json:"confirm"`
}

// confirmation is what a preview was about. The browser hands it back, so that no more is done than the user has seen.
type confirmation struct {
	UID types.UID `json:"uid,omitempty"`
	// Generation is for an undo, and Request for the others. The hub checks the revision and the counts in that.
	Generation int64                      `json:"generation,omitempty"`
	Request    fleetv1.RolloutRequestSpec `json:"request,omitzero"`
}

func (c confirmation) String() string {
	text, _ := json.Marshal(c) // Strings and numbers always encode.
	return string(text)
}

// confirmed returns nil if the request asks for a preview.
func (r request) confirmed() (confirmed *confirmation, err error) {
	if text := r.query.Get("confirm"); text != "" && json.Unmarshal([]byte(text), &confirmed) != nil {
		return nil, userError{http.StatusBadRequest, "The confirmation cannot be read. Load the page again."}
	}
	return confirmed, nil
}

var errChanged = userError{http.StatusConflict, "The release has changed since you were asked, so nothing was done. Look at it again."}

// steer previews a request about a SyncedObject or, given the preview's Confirm, carries it out.
func (s *server) steer(r request) (*steerView, error) {
	at := slices.IndexFunc(requests, func(request view.Request) bool { return request.Verb == r.PathValue("verb") })
	if at < 0 && r.PathValue("verb") != undo {
		return nil, userError{http.StatusNotFound, "A rollout can be approved, promoted, aborted or undone."}
	}
	confirmed, err := r.confirmed()
	if err != nil {
		return nil, err
	}
	f, so := s.Fleet.In(r.fleet.namespace), &fleetv1.SyncedObject{}
	if err := f.Get(r.Context(), f.Key(r.PathValue("name")), so); err != nil {
		return nil, err
	}
	switch {
	case confirmed != nil && (confirmed.UID != so.UID || at < 0 && confirmed.Generation != so.Generation):
		return nil, errChanged
	case at < 0:
		v := &steerView{Revision: rowOf(so, nil).Revision, Confirm: confirmation{UID: so.UID, Generation: so.Generation}.String()}
		v.Effect, err = s.undoEdit(r, f, so, r.query.Get("to"), confirmed == nil)
		return v, err
	case confirmed != nil:
		return &steerView{}, f.Request(r.Context(), confirmed.Request, ops.DefaultRequestTimeout)
	}
	plan, err := f.PlanRequest(r.Context(), so, requests[at], ops.DefaultRequestTimeout)
	if err != nil {
		return nil, err
	}
	return previewRequest(r.Context(), f, plan, so.UID)
}

// approveRamp is steer for the ramp of a release, which may be a generated one.
func (s *server) approveRamp(r request) (*steerView, error) {
	f := s.Fleet.In(r.fleet.namespace)
	confirmed, err := r.confirmed()
	if err != nil {
		return nil, err
	}
	if confirmed != nil {
		return &steerView{}, f.Request(r.Context(), confirmed.Request, ops.DefaultRequestTimeout)
	}
	plan, err := f.PlanRampRequest(r.Context(), r.PathValue("name"), view.Approve)
	if err != nil {
		return nil, err
	}
	return previewRequest(r.Context(), f, plan, "")
}

func previewRequest(ctx context.Context, f ops.Fleet, plan view.RequestPlan, uid types.UID) (*steerView, error) {
	v := &steerView{Effect: plan.Effect, Revision: plan.Spec.Revision, Confirm: confirmation{UID: uid, Request: plan.Spec}.String()}
	return v, f.CheckRequest(ctx, plan.Spec)
}

// undoEdit restores a revision, or only tries to, and says what that does to how many clusters. toRevision may be empty.
func (s *server) undoEdit(r request, f ops.Fleet, so *fleetv1.SyncedObject, toRevision string, dryRun bool) (string, error) {
	ctx := r.Context()
	if dryRun { // A missing right is better known before the confirmation.
		if err := f.Patch(ctx, so.DeepCopy(), client.MergeFrom(so), client.DryRunAll); err != nil {
			return "", err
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
		return s.previewUndo(r, f, planned)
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
func (s *server) previewUndo(r request, f ops.Fleet, planned ops.Undo) (string, error) {
	preview, err := f.PreviewUndo(r.Context(), planned)
	if err != nil {
		return "", err
	}
	if preview.Skips != "" {
		if why := s.mayPromoteUndo(r, preview.Skips).Why; why != "" {
			return "", userError{http.StatusForbidden, why}
		}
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
