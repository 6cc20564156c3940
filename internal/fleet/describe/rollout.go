package describe

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type (
	// Rollout is a rollout, as `status` and `rollout status` print it.
	Rollout struct {
		Revision int32                `json:"revision"`
		Stable   int32                `json:"stable,omitempty"`
		Fallback int32                `json:"fallback,omitempty"`
		Strategy string               `json:"strategy,omitempty"`
		Phase    fleetv1.RolloutPhase `json:"phase"`
		Stage    string               `json:"stage,omitempty"`
		Reason   string               `json:"reason"`
		Message  string               `json:"message"`
		Stages   []Stage              `json:"stages,omitempty"`
	}

	// Stage describes one stage of a rollout.
	Stage struct {
		fleetv1.StageStatus `json:",inline"`
		State               string `json:"state"`
	}
)

// RolloutOf describes a rollout. strategy may be nil.
func RolloutOf(r *view.Rollout, strategy *rollout.Strategy) *Rollout {
	report := &Rollout{
		Revision: r.Revision, Stable: r.Stable, Fallback: r.Fallback, Strategy: r.Strategy,
		Phase: r.Phase, Stage: r.Stage, Reason: r.Reason, Message: display.Printable(r.Message),
	}
	for _, stage := range r.Stages {
		report.Stages = append(report.Stages, Stage{stage, r.StageState(stage, strategy)})
	}
	return report
}

// Summary is a text such as "revision 7, Progressing at the stage first".
func (r *Rollout) Summary() string {
	text := fmt.Sprintf("revision %d, %s", r.Revision, r.Reason)
	if r.Stage != "" {
		text += " at the stage " + r.Stage
	}
	return text
}

// Standing is the revision's number, with what a rollback would return to, and whether it has yet to become the stable one.
func (r *Rollout) Standing() string {
	var notes []string
	if r.Phase == fleetv1.RolloutComplete && r.Stable != r.Revision {
		notes = append(notes, "not stable until a cluster has applied it")
	}
	if r.Stable > 0 && r.Stable != r.Revision {
		notes = append(notes, fmt.Sprint("the stable one is ", r.Stable))
	} else if r.Fallback > 0 && r.Phase != fleetv1.RolloutComplete {
		notes = append(notes, fmt.Sprint("none is stable yet, so a rollback returns to ", r.Fallback))
	}
	if len(notes) == 0 {
		return fmt.Sprint(r.Revision)
	}
	return fmt.Sprintf("%d (%s)", r.Revision, strings.Join(notes, "; "))
}

// Release makes the messages of a release printable, in place.
func Release(r view.Release) view.Release {
	makePrintable(r.Problems)
	if r.Ramp != nil {
		*r.Ramp = Ramp(*r.Ramp)
	}
	return r
}

// Ramp makes the messages of a ramp printable. Its failures are changed in place.
func Ramp(r view.Ramp) view.Ramp {
	makePrintable(r.Failures)
	r.Message = display.Printable(r.Message)
	return r
}

func makePrintable(problems []fleetv1.Problem) {
	for i := range problems {
		problems[i].Message = display.Printable(problems[i].Message)
	}
}

// WriteStages writes the table of stages, if there are any.
func (r *Rollout) WriteStages(w io.Writer) {
	rows := [][]string{{"STAGE", "PROGRESS", "APPLIED", "FAILED", "OFFLINE", "STATE"}}
	for _, s := range r.Stages {
		rows = append(rows, []string{
			s.Name, display.ProgressBar(int(s.Applied), int(s.Failed), int(s.Clusters)),
			fmt.Sprintf("%d/%d", s.Applied, s.Clusters), fmt.Sprint(s.Failed), fmt.Sprint(s.Offline), s.State,
		})
	}
	display.WriteSection(w, rows)
}

// CountsOf is Counts for the clusters of a rollout, which may be nil. After a rollback, those that count as waiting are where they should be.
func (r *Rollout) CountsOf(c fleetv1.ClusterCounts) string {
	if r == nil || r.Phase != fleetv1.RolloutRolledBack {
		return Counts(c)
	}
	text := fmt.Sprintf("%d of %d left by the rollback", c.Waiting, c.Targeted)
	if target := cmp.Or(r.Stable, r.Fallback); target > 0 {
		text = fmt.Sprintf("%d of %d on revision %d", c.Waiting, c.Targeted, target)
	}
	c.Waiting = 0
	return text + otherCounts(c)
}

// Counts returns a text such as "2 of 5 applied, 1 pending, 2 offline".
func Counts(c fleetv1.ClusterCounts) string {
	return fmt.Sprintf("%d of %d applied", c.Applied, c.Targeted) + otherCounts(c)
}

func otherCounts(c fleetv1.ClusterCounts) (text string) {
	for _, part := range []struct {
		n     int32
		state string
	}{{c.Pending, "pending"}, {c.Waiting, "waiting"}, {c.Offline, "offline"}, {c.Failed, "failed"}, {c.Held, "held"}} {
		if part.n > 0 {
			text += fmt.Sprintf(", %d %s", part.n, part.state)
		}
	}
	return text
}
