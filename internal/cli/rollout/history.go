package rollout

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	Requests  []requestSummary       `json:"requests,omitempty"`
}

// requestSummary says who steered a rollout or a ramp. Revision is absent for a ramp.
type requestSummary struct {
	Time     metav1.Time           `json:"time"`
	User     string                `json:"user"`
	Action   fleetv1.RolloutAction `json:"action"`
	Revision int32                 `json:"revision,omitempty"`
	// Outcome is Done, Refused or Pending, and Message says why the request was refused.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

func summariesOf(requests []fleetv1.RolloutRequest) (summaries []requestSummary) {
	for i := range requests {
		request, spec := &requests[i], &requests[i].Spec
		summaries = append(summaries, requestSummary{
			Time: metav1.NewTime(request.RequestedAt()), User: display.Printable(spec.User), Action: spec.Action, Revision: spec.Revision,
			Outcome: cmp.Or(string(request.Outcome()), "Pending"), Message: display.Printable(request.Status.Message),
			Reason: display.Printable(spec.Reason),
		})
	}
	return summaries
}

func writeRequests(w io.Writer, requests []requestSummary) {
	rows := [][]string{{"TIME", "USER", "REQUEST", "ABOUT", "OUTCOME", "REASON"}}
	anyRefused := slices.ContainsFunc(requests, func(r requestSummary) bool { return r.Message != "" })
	if anyRefused {
		rows[0] = append(rows[0], "ANSWER")
	}
	for _, r := range requests {
		about := "the ramp"
		if r.Revision > 0 {
			about = fmt.Sprint("revision ", r.Revision)
		}
		row := []string{display.FormatTime(r.Time.Time), r.User, string(r.Action), about, r.Outcome, cmp.Or(display.OneLine(r.Reason), "-")}
		if anyRefused {
			row = append(row, display.OneLine(r.Message))
		}
		rows = append(rows, row)
	}
	display.WriteTable(w, rows)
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
	a.onSyncedObject(cmd, 0, func(ctx context.Context, f ops.Fleet, obj *fleetv1.SyncedObject, _ []string) error {
		if obj.IsGenerated() {
			return a.showRampHistory(ctx, f, obj.ReleaseName(), output)
		}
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
		requests, err := f.ListRequests(ctx)
		if apierrors.IsForbidden(err) {
			a.WarnAll([]string{"you may not list RolloutRequests, so this does not show who steered"})
		} else if err != nil {
			return err
		}
		report.Requests = summariesOf(view.RequestsOf(obj, requests))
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
		if len(report.Requests) > 0 {
			fmt.Fprintln(a.Out)
			writeRequests(a.Out, report.Requests)
		}
		return nil
	})
	return a.orOnRelease(cmd, func(ctx context.Context, f ops.Fleet, release string) error {
		return a.showRampHistory(ctx, f, release, output)
	})
}

// showRampHistory fails with ops.ErrNoRelease if neither a request nor a Cluster knows the release.
func (a *app) showRampHistory(ctx context.Context, f ops.Fleet, release, output string) error {
	requests, err := f.ListRequests(ctx)
	report := historyReport{Namespace: f.Namespace, Name: release, Requests: summariesOf(view.RampRequestsOf(release, requests))}
	if len(report.Requests) == 0 {
		if known, _ := f.ReleaseWithoutRollout(ctx, release); known == "" {
			return ops.ErrNoRelease
		}
	}
	switch {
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
