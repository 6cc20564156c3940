package rollout

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// historyReport is what `rollout history` prints. Its revisions are oldest first.
type historyReport struct {
	Namespace string                 `json:"namespace"`
	Name      string                 `json:"name"`
	Revisions []view.RevisionSummary `json:"revisions"`
	Requests  []describe.Request     `json:"requests,omitempty"`
}

func writeRequests(w io.Writer, requests []describe.Request) {
	rows := [][]string{{"TIME", "USER", "REQUEST", "ABOUT", "OUTCOME", "REASON", "ANSWER"}}
	for _, r := range requests {
		subject := "the ramp"
		if r.Revision > 0 {
			subject = fmt.Sprint("revision ", r.Revision)
		}
		rows = append(rows, []string{
			display.FormatTime(r.Time.Time), r.User, string(r.Action), subject, r.Outcome, cmp.Or(display.OneLine(r.Reason), "-"), r.Message,
		})
	}
	display.WriteTable(w, display.WithoutEmpty(rows, "ANSWER"))
}

func (a *app) rolloutHistoryCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "List a SyncedObject's revisions: who made each, why, how it ended and how many clusters run it",
		Long: `List the revisions of a SyncedObject, oldest first. The hub keeps spec.revisionHistoryLimit of them, and any that is in use.

The outcome is the phase of the revision's rollout, or Superseded if a later edit came before it ended.
A second table shows who approved, promoted or aborted it, as far as the hub still has those requests.
For a release that Tender generates, such as fluent-bit, it shows who steered the ramp.`,
		Example: "  tenderctl rollout history -n stores pos",
	}
	command.AddReportFormat(cmd, &output)
	onRelease := func(ctx context.Context, f ops.Fleet, release string) error {
		return a.showRampHistory(ctx, f, release, output)
	}
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) error {
		if obj.IsGenerated() {
			return onRelease(ctx, f, obj.ReleaseName())
		}
		return a.showHistory(ctx, f, obj, output)
	}, onRelease)
}

func (a *app) showHistory(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, output string) error {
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
		r.Source = display.Printable(r.Source)
	}
	requests, err := f.ListRequests(ctx)
	if apierrors.IsForbidden(err) {
		a.Warnf("you may not list RolloutRequests, so this does not show who steered")
	} else if err != nil {
		return err
	}
	report.Requests = describe.Requests(view.RequestsOf(obj, requests))
	if output != "" {
		return display.WriteData(a.Out, output, report)
	}
	rows := [][]string{{"REVISION", "TIME", "AUTHOR", "OUTCOME", "CLUSTERS", "CHART", "SOURCE", "CAUSE"}}
	for _, r := range report.Revisions {
		rows = append(rows, []string{
			fmt.Sprint(r.Number), display.FormatTime(r.Time.Time), cmp.Or(r.Author, "unknown"), r.Outcome,
			fmt.Sprint(r.Running), cmp.Or(r.Chart, "-"), cmp.Or(r.Source, "-"), r.Cause,
		})
	}
	display.WriteTable(a.Out, display.WithoutEmpty(display.WithoutEmpty(rows, "CHART"), "SOURCE"))
	if len(report.Requests) > 0 {
		fmt.Fprintln(a.Out)
		writeRequests(a.Out, report.Requests)
	}
	return nil
}

// showRampHistory fails with ops.ErrNoRelease if neither a request nor a Cluster knows the release.
func (a *app) showRampHistory(ctx context.Context, f ops.Fleet, release, output string) error {
	requests, err := f.ListRequests(ctx)
	report := historyReport{Namespace: f.Namespace, Name: release, Requests: describe.Requests(view.RampRequestsOf(release, requests))}
	switch {
	case len(report.Requests) == 0 && !f.HasRelease(ctx, release):
		return ops.ErrNoRelease
	case err != nil:
		return err
	case output != "":
		return display.WriteData(a.Out, output, report)
	case len(report.Requests) == 0:
		fmt.Fprintf(a.Out, "The hub has no record that anyone has steered the ramp of the release %s.\n", display.OneLine(release))
	default:
		writeRequests(a.Out, report.Requests)
	}
	return nil
}
