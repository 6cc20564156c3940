package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// historyReport is what `rollout history` prints. Its revisions are oldest first.
type historyReport struct {
	Namespace string                 `json:"namespace"`
	Name      string                 `json:"name"`
	Revisions []view.RevisionSummary `json:"revisions"`
}

func (a *app) rolloutHistoryCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "List a SyncedObject's revisions: who made each, why, how it ended and how many clusters run it",
		Long: `List the revisions of a SyncedObject, oldest first. The hub keeps spec.revisionHistoryLimit of them, and any that is in use.

The outcome is the phase of the revision's rollout, or Superseded if a later edit came before it ended.`,
		Example: "  tenderctl rollout history -n stores pos",
	}
	command.AddReportFormat(cmd, &output)
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) error {
		revisions, err := f.RevisionsOf(ctx, obj)
		if err != nil {
			return err
		}
		clusters, err := f.ListClusters(ctx, labels.Everything())
		if err != nil {
			return err
		}
		report := historyReport{Namespace: obj.Namespace, Name: obj.Name, Revisions: revisions.Summaries(clusters)}
		for i := range report.Revisions {
			r := &report.Revisions[i]
			r.Author, r.Cause, r.Chart = display.Printable(r.Author), display.Printable(r.Cause), display.Printable(r.Chart)
		}
		if output != "" {
			return display.WriteData(a.Out, output, report)
		}
		rows := [][]string{{"REVISION", "TIME", "AUTHOR", "OUTCOME", "CLUSTERS", "CAUSE"}}
		for _, r := range report.Revisions {
			rows = append(rows, []string{
				fmt.Sprint(r.Number), display.FormatTime(r.Time.Time), cmp.Or(r.Author, "unknown"), r.Outcome, fmt.Sprint(r.Running), r.Cause,
			})
		}
		if slices.ContainsFunc(report.Revisions, func(r view.RevisionSummary) bool { return r.Chart != "" }) {
			const beforeCause = 5
			rows[0] = slices.Insert(rows[0], beforeCause, "CHART")
			for i, r := range report.Revisions {
				rows[i+1] = slices.Insert(rows[i+1], beforeCause, cmp.Or(r.Chart, "-"))
			}
		}
		display.WriteTable(a.Out, rows)
		return nil
	})
}
