package describe

import (
	"fmt"
	"io"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Steered reports a request that the hub has carried out. done is a word such as "promoted".
func Steered(w io.Writer, obj *fleetv1.SyncedObject, done, effect string) {
	fmt.Fprintf(w, "syncedobject/%s revision %d %s: %s\n", obj.Name, obj.Status.Rollout.Revision, done, display.OneLine(effect))
}

// Requested is Steered for a request that may be about a ramp.
func Requested(w io.Writer, plan view.RequestPlan, done string) {
	target := fmt.Sprintf("syncedobject/%s revision %d", plan.Spec.SyncedObject, plan.Spec.Revision)
	if plan.Spec.Release != "" {
		target = "release/" + plan.Spec.Release
	}
	fmt.Fprintf(w, "%s %s: %s\n", target, done, display.OneLine(plan.Effect))
}

// UndoPlan writes the heading of an undo's preview.
func UndoPlan(w io.Writer, undo ops.Undo) {
	fmt.Fprintf(w, "This would restore revision %d.\n\n", undo.Number)
}

// Undone reports an undo, without its warnings.
func Undone(w io.Writer, undone *ops.Undone) {
	fmt.Fprintf(w, "syncedobject/%s has the content of revision %d again", undone.New.Name, undone.Number)
	if undone.Selected != nil {
		fmt.Fprint(w, ", for ", display.Counted(*undone.Selected, "cluster"))
	}
	fmt.Fprintln(w)
	if undone.Promotion != "" {
		Steered(w, undone.New, "promoted", undone.Promotion)
	} else if !undone.Promote && !undone.New.Spec.Paused {
		fmt.Fprintf(w, "Revision %d never completed a rollout, so its content is rolled out like any other edit.\n", undone.Number)
	}
}
