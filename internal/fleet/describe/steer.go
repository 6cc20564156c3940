package describe

import (
	"cmp"
	"fmt"
	"io"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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

// Request says who steered a rollout or a ramp. Revision is absent for a ramp.
type Request struct {
	Name     string                `json:"name"`
	Time     metav1.Time           `json:"time"`
	User     string                `json:"user"`
	Action   fleetv1.RolloutAction `json:"action"`
	Revision int32                 `json:"revision,omitempty"`
	// Outcome is Done, Refused or Pending, and Message says why the request was refused.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Requests describes some RolloutRequests, in their order.
func Requests(requests []fleetv1.RolloutRequest) []Request {
	described := []Request{}
	for _, r := range requests {
		described = append(described, Request{
			Name: r.Name, Time: metav1.NewTime(r.RequestedAt()), User: display.Printable(r.Spec.User),
			Action: r.Spec.Action, Revision: r.Spec.Revision, Outcome: cmp.Or(string(r.Outcome()), "Pending"),
			Message: display.Printable(r.Status.Message), Reason: display.Printable(r.Spec.Reason),
		})
	}
	return described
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
