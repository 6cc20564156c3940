package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type statusOptions struct {
	output  string
	watch   bool
	timeout time.Duration
}

func (a *app) rolloutStatusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status NAME [--watch]",
		Short: "Show how far a rollout has come, what it waits for, and what you can do next",
		Long: `Show the rollout of a SyncedObject's newest revision: each stage, the clusters that fail or wait, and the next step.
In a stage's bar, # is applied and ! is failed.

It also shows the release's ramp: which input has changed, how far it has come, and why it has stopped.
NAME can be a release that Tender generates, such as fluent-bit, which has a ramp and no revisions.

With --watch, it follows the rollout and the ramp to their end. It exits with 0 when they are complete, and with 1 when the rollout is halted,
rolled back or paused, its strategy is missing or invalid, or the ramp stops. Without a strategy, it ends as sync --wait does.
If the rollout had stopped before the watch began, it still follows a ramp to its end first.`,
		Example: "  tenderctl rollout status -n stores pos --watch\n  tenderctl rollout status -n stores fluent-bit",
	}
	command.AddReportFormat(cmd, &o.output)
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "Print the status again whenever it changes, until the rollout ends")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "How long --watch waits before it gives up; 0 is for ever")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// `kubectl rollout status --timeout` waits. A pipeline that is written that way must not pass at once.
		if cmd.Flags().Changed("timeout") && !o.watch {
			return errors.New("--timeout limits how long --watch waits: add --watch")
		}
		return command.CheckOutputFormat(o.output)
	}
	onObject := func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) error {
		if obj.IsGenerated() {
			return about("release "+obj.ReleaseName(), a.showRelease(ctx, f, obj.ReleaseName(), o))
		}
		return about("syncedobject/"+obj.Name, a.showRollout(ctx, f, obj, o))
	}
	return a.onSyncedObject(cmd, 0, onObject, func(ctx context.Context, f ops.Fleet, release string) error {
		if !f.HasRelease(ctx, release) {
			return ops.ErrNoRelease
		}
		return about("release "+release, a.showRelease(ctx, f, release, o))
	})
}

func (a *app) showRollout(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, o statusOptions) error {
	if !o.watch {
		status, err := f.LoadRollout(ctx, obj)
		defer a.WarnAll(status.Freshness.Warnings())
		if err != nil {
			return err
		}
		return writeRolloutStatus(a.Out, o.output, status)
	}
	shown := command.Screen{Out: a.Out, Output: o.output, Hint: "run it without --watch"}
	return f.FollowRollout(ctx, obj, o.timeout, func(status ops.RolloutStatus) error {
		var text strings.Builder
		err := writeRolloutStatus(&text, o.output, status)
		shown.Show(text.String(), status.Freshness.Warnings())
		return err
	})
}

// rolloutStatusReport is what `rollout status` prints.
type rolloutStatusReport struct {
	freshness.Report
	Namespace        string `json:"namespace"`
	Name             string `json:"name"`
	describe.Rollout `json:",inline"`
	// NextStrategy is the one that later changes follow, if the complete rollout did not.
	NextStrategy string `json:"nextStrategy,omitempty"`
	// MaxConcurrent is how many clusters may change at once, if the strategy limits that.
	MaxConcurrent int `json:"maxConcurrent,omitempty"`
	view.Release  `json:",inline"`
	Next          []view.Step `json:"next"`
}

// writeRolloutStatus writes nothing about an edit that the hub has not acted on.
func writeRolloutStatus(w io.Writer, output string, status ops.RolloutStatus) error {
	obj, r := status.SyncedObject, status.Rollout
	if r == nil {
		return nil
	}
	report := rolloutStatusReport{
		Report: status.Freshness, Namespace: obj.Namespace, Name: obj.Name, Rollout: *describe.RolloutOf(r, status.Strategy),
		Release: describe.Release(status.Release), Next: status.StepsWith(obj, r),
	}
	follows := obj.Spec.RolloutStrategy
	if status.Strategy != nil {
		follows = status.Strategy.Name
	}
	if r.Complete() && follows != r.Strategy {
		report.NextStrategy = follows
	}
	if status.Strategy.LimitsConcurrency() {
		report.MaxConcurrent = status.Strategy.MaxConcurrent(int(status.Counts.Targeted))
	}
	if output != "" {
		return display.WriteData(w, output, report)
	}
	report.write(w)
	return nil
}

func (r rolloutStatusReport) write(w io.Writer) {
	strategy, clusters := cmp.Or(r.NextStrategy, r.Strategy, "none"), r.CountsOf(r.Counts)
	if r.MaxConcurrent > 0 {
		strategy += fmt.Sprintf(" (at most %s at a time)", display.Counted(r.MaxConcurrent, "cluster"))
	}
	if r.NextStrategy != "" {
		strategy += ", from the next change on"
	}
	if len(r.Stages) == 0 && r.Phase != fleetv1.RolloutRolledBack {
		clusters = countsWithBar(r.Counts)
	}
	heading := [][]string{
		{"SyncedObject:", r.Namespace + "/" + r.Name},
		{"Revision:", r.Standing()},
		{"Strategy:", strategy},
		{"Rollout:", r.Reason + ": " + r.Message},
	}
	if r.Ramp != nil {
		heading = append(heading, []string{"Ramp:", r.Ramp.Message})
	}
	display.WriteTable(w, append(heading, []string{"Clusters:", clusters}))
	r.WriteStages(w)
	writeHoldups(w, r.Holdups, r.Next)
	switch {
	case len(r.Next) > 0:
	case r.Phase == fleetv1.RolloutProgressing:
		fmt.Fprintln(w, "\nThe rollout goes on by itself.")
	case r.Ramp.Moving():
		fmt.Fprintln(w, "\nThe ramp goes on by itself.")
	}
}

func countsWithBar(counts fleetv1.ClusterCounts) string {
	return display.ProgressBar(int(counts.Applied), int(counts.Failed), int(counts.Targeted)) + " " + describe.Counts(counts)
}

// writeHoldups writes the clusters that fail or wait, and the next steps.
func writeHoldups(w io.Writer, r view.Holdups, steps []view.Step) {
	problems := [][]string{{"CLUSTER", "STATE", "MESSAGE"}}
	for _, problem := range r.Problems[:min(len(r.Problems), display.MaxNamesShown)] {
		problems = append(problems, []string{problem.Cluster, string(problem.State), problem.Message})
	}
	if display.WriteSection(w, problems); len(r.Problems) > display.MaxNamesShown {
		fmt.Fprintf(w, "... and %d more: add -o json to see them all\n", len(r.Problems)-display.MaxNamesShown)
	}
	waits := [][]string{{"CLUSTERS", "MESSAGE"}}
	for _, wait := range r.Waits[:min(len(r.Waits), display.MaxNamesShown)] {
		waits = append(waits, []string{fmt.Sprint(wait.Clusters), wait.Message})
	}
	if display.WriteSection(w, waits); len(r.Waits) > display.MaxNamesShown {
		fmt.Fprintf(w, "... and %d more reasons: add -o json to see them all\n", len(r.Waits)-display.MaxNamesShown)
	}
	next := [][]string{{"NEXT STEP", "EFFECT"}}
	for _, step := range steps {
		next = append(next, []string{step.Command, step.Effect})
	}
	display.WriteSection(w, next)
}
