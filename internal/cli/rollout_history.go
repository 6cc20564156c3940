package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

type (
	// historyReport is what `rollout history` prints. Its revisions are oldest first.
	historyReport struct {
		Namespace string           `json:"namespace"`
		Name      string           `json:"name"`
		Revisions []revisionReport `json:"revisions"`
	}

	revisionReport struct {
		Number int32       `json:"number"`
		Hash   string      `json:"hash"`
		Time   metav1.Time `json:"time"`
		Author string      `json:"author,omitempty"`
		Cause  string      `json:"cause,omitempty"`
		// Chart is the name and the version of the Helm chart that it was rendered from.
		Chart   string `json:"chart,omitempty"`
		Outcome string `json:"outcome"`
		// Running counts the clusters that last applied this revision.
		Running int `json:"running"`
	}
)

func (a *app) rolloutHistoryCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "List a SyncedObject's revisions: who made each, why, how it ended and how many clusters run it",
		Long: `List the revisions of a SyncedObject, oldest first. The hub keeps spec.revisionHistoryLimit of them, and any that is in use.

The outcome is the phase of the revision's rollout, or Superseded if a later edit came before it ended.`,
		Example: "  tenderctl rollout history -n stores pos",
	}
	addReportFormat(cmd, &output)
	return a.onSyncedObject(cmd, 0, func(ctx context.Context, f fleet, obj *fleetv1.SyncedObject, _ []string) error {
		revisions, err := f.revisionsOf(ctx, obj)
		if err != nil {
			return err
		}
		var clusters fleetv1.ClusterList
		if err := f.List(ctx, &clusters, client.InNamespace(f.namespace)); err != nil {
			return err
		}
		report := reportHistory(revisions, clusters.Items)
		if output != "" {
			return writeData(a.Out, output, report)
		}
		rows := [][]string{{"REVISION", "TIME", "AUTHOR", "OUTCOME", "CLUSTERS", "CAUSE"}}
		for _, r := range report.Revisions {
			rows = append(rows, []string{fmt.Sprint(r.Number), formatTime(r.Time.Time), cmp.Or(r.Author, "unknown"), r.Outcome, fmt.Sprint(r.Running), r.Cause})
		}
		if slices.ContainsFunc(report.Revisions, func(r revisionReport) bool { return r.Chart != "" }) {
			const beforeCause = 5
			rows[0] = slices.Insert(rows[0], beforeCause, "CHART")
			for i, r := range report.Revisions {
				rows[i+1] = slices.Insert(rows[i+1], beforeCause, cmp.Or(r.Chart, "-"))
			}
		}
		writeTable(a.Out, rows)
		return nil
	})
}

func reportHistory(revisions view.Revisions, clusters []fleetv1.Cluster) historyReport {
	report := historyReport{Namespace: revisions.SyncedObject.Namespace, Name: revisions.SyncedObject.Name}
	running := view.CountRunning(report.Name, clusters)
	for _, r := range revisions.History {
		report.Revisions = append(report.Revisions, revisionReport{
			Number: r.Spec.Number, Hash: r.Spec.Hash, Time: r.Spec.CreatedAt, Author: printable(r.Spec.Author),
			Cause: printable(r.Annotations[fleetv1.ChangeCauseAnnotation]), Chart: printable(r.Annotations[fleetv1.ChartAnnotation]),
			Outcome: revisions.Outcome(r), Running: running[r.Spec.Number],
		})
	}
	return report
}
