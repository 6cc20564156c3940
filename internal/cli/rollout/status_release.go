package rollout

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// releaseReport is what `rollout status` prints about a release that has no revisions.
type releaseReport struct {
	freshness.Report
	Namespace    string `json:"namespace"`
	Name         string `json:"name"`
	view.Release `json:",inline"`
	Next         []view.Step `json:"next"`
	// RampMayStart says that an edit of the configuration is on probation, and that no ramp shows.
	RampMayStart bool `json:"rampMayStart,omitempty"`
}

func (a *app) showRelease(ctx context.Context, f ops.Fleet, release string, o statusOptions) error {
	write := func(w io.Writer, status ops.ReleaseStatus) error {
		report := releaseReport{
			status.Freshness, f.Namespace, release, describe.Release(status.Release), status.Steps(f.Namespace, release), status.MayStart,
		}
		if o.output != "" {
			return display.WriteData(w, o.output, report)
		}
		report.write(w)
		return nil
	}
	if !o.watch {
		status, err := f.LoadRelease(ctx, release)
		if err != nil {
			return err
		}
		defer a.WarnAll(status.Freshness.Warnings())
		return write(a.Out, status)
	}
	shown := command.Screen{Out: a.Out, Output: o.output, Hint: "run it without --watch"}
	return f.FollowRelease(ctx, release, o.timeout, func(status ops.ReleaseStatus) error {
		var text strings.Builder
		err := write(&text, status)
		shown.Show(text.String(), status.Freshness.Warnings())
		return err
	})
}

func (r releaseReport) write(w io.Writer) {
	ramp := "none is under way"
	if r.Ramp != nil {
		ramp = r.Ramp.Message
	} else if r.RampMayStart {
		ramp = "none shows now, but a recent edit of the configuration may yet start one: add --watch to follow it"
	}
	display.WriteTable(w, [][]string{{"Release:", r.Namespace + "/" + r.Name}, {"Ramp:", ramp}, {"Clusters:", countsWithBar(r.Counts)}})
	writeHoldups(w, r.Holdups, r.Next)
	if len(r.Next) == 0 && r.Ramp.Moving() {
		fmt.Fprintln(w, "\nThe ramp goes on by itself.")
	}
}
