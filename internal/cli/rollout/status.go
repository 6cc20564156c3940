package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

func (a *app) rolloutStatusCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "status NAME [--watch]",
		Short: "Show how far a rollout has come, what it waits for, and what you can do next",
		Long: `Show the rollout of a SyncedObject's newest revision: each stage, the clusters that fail or wait, and the next step.
In a stage's bar, # is applied and ! is failed.

With --watch, it follows the rollout to its end. It exits with 0 when that is complete, and with 1 when it is halted, rolled
back or paused, or its strategy is missing or invalid. Without a strategy, it ends as sync --wait does.`,
		Example: "  tenderctl rollout status -n stores pos --watch",
	}
	command.AddReportFormat(cmd, &output)
	watch := cmd.Flags().BoolP("watch", "w", false, "Print the status again whenever it changes, until the rollout ends")
	timeout := cmd.Flags().Duration("timeout", 0, "How long --watch waits before it gives up; 0 is for ever")
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) (err error) {
		// `kubectl rollout status --timeout` waits. A pipeline that is written that way must not pass at once.
		if cmd.Flags().Changed("timeout") && !*watch {
			return errors.New("--timeout limits how long --watch waits: add --watch")
		}
		if *watch {
			shown := command.Screen{Out: a.Out, Output: output, Hint: "run it without --watch"}
			err = f.FollowRollout(ctx, obj, *timeout, func(status ops.RolloutStatus) error {
				var text strings.Builder
				err := writeRolloutStatus(&text, output, status)
				shown.Show(text.String(), status.Freshness.Warnings())
				return err
			})
		} else {
			var status ops.RolloutStatus
			if status, err = f.LoadRollout(ctx, obj); err == nil {
				err = writeRolloutStatus(a.Out, output, status)
			}
			a.WarnAll(status.Freshness.Warnings())
		}
		if err != nil {
			return fmt.Errorf("syncedobject/%s: %w", obj.Name, err)
		}
		return nil
	})
}

// rolloutStatusReport is what `rollout status` prints.
type rolloutStatusReport struct {
	freshness.Report
	Namespace        string `json:"namespace"`
	Name             string `json:"name"`
	describe.Rollout `json:",inline"`
	Counts           fleetv1.ClusterCounts `json:"counts"`
	view.Holdups     `json:",inline"`
	Next             []view.Step `json:"next"`
}

// writeRolloutStatus writes nothing about an edit that the hub has not acted on.
func writeRolloutStatus(w io.Writer, output string, status ops.RolloutStatus) error {
	obj, r := status.SyncedObject, status.Rollout
	if r == nil {
		return nil
	}
	for i := range status.Problems {
		status.Problems[i].Message = display.Printable(status.Problems[i].Message)
	}
	report := rolloutStatusReport{
		Report: status.Freshness, Namespace: obj.Namespace, Name: obj.Name, Rollout: *describe.RolloutOf(r, status.Strategy),
		Counts: obj.Status.Clusters, Holdups: status.Holdups, Next: view.NextSteps(obj, r),
	}
	if output != "" {
		return display.WriteData(w, output, report)
	}
	report.write(w)
	return nil
}

func (r rolloutStatusReport) write(w io.Writer) {
	revision, clusters := fmt.Sprint(r.Revision), describe.Counts(r.Counts)
	if r.Stable > 0 && r.Stable != r.Revision {
		revision += fmt.Sprintf(" (the stable one is %d)", r.Stable)
	}
	if len(r.Stages) == 0 {
		clusters = display.ProgressBar(int(r.Counts.Applied), int(r.Counts.Failed), int(r.Counts.Targeted)) + " " + clusters
	}
	display.WriteTable(w, [][]string{
		{"SyncedObject:", r.Namespace + "/" + r.Name},
		{"Revision:", revision},
		{"Strategy:", cmp.Or(r.Strategy, "none")},
		{"Rollout:", r.Reason + ": " + r.Message},
		{"Clusters:", clusters},
	})
	r.WriteStages(w)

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
	for _, step := range r.Next {
		next = append(next, []string{step.Command, step.Effect})
	}
	if display.WriteSection(w, next); len(r.Next) == 0 && r.Phase == fleetv1.RolloutProgressing {
		fmt.Fprintln(w, "\nThe rollout goes on by itself.")
	}
}
