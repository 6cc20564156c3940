package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// explainReport is what `explain` prints.
type explainReport struct {
	freshness.Report
	Namespace string      `json:"namespace"`
	Cluster   string      `json:"cluster"`
	State     view.State  `json:"state"`
	LastSeen  metav1.Time `json:"lastSeen,omitzero"`
	// Problems are those of the cluster as a whole.
	Problems      []string           `json:"problems"`
	SyncedObjects []view.Explanation `json:"syncedObjects"`
}

func (a *app) explainCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "explain cluster/NAME",
		Short: "Say why a cluster gets each SyncedObject, waits for it or does not get it",
		Long: `For each SyncedObject of the namespace, say why a cluster gets it, waits for it or does not get it.

It leaves out the SyncedObjects that Tender generates for other clusters.`,
		Example:           "  tenderctl explain -n stores cluster/store-0042",
		ValidArgsFunction: a.completeNames(fleetv1.ClusterKind, "cluster/"),
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, found := strings.Cut(strings.Join(args, "/"), "/")
			if !found && parseKind(kind) == "" {
				kind, name = fleetv1.ClusterKind, kind
			}
			if parseKind(kind) != fleetv1.ClusterKind || name == "" || strings.Contains(name, "/") {
				return errors.New("name one Cluster: tenderctl explain cluster/NAME; for a SyncedObject, see `tenderctl status syncedobject/NAME`")
			}
			report, err := a.explain(cmd.Context(), name)
			if err != nil {
				return err
			}
			defer a.warnAll(report.Warnings())
			if output != "" {
				return writeData(a.Out, output, report)
			}
			report.write(a.Out)
			return nil
		},
	}
	addReportFormat(cmd, &output)
	return cmd
}

func (a *app) explain(ctx context.Context, name string) (*explainReport, error) {
	f, err := a.fleet()
	if err != nil {
		return nil, err
	}
	clusters := make([]fleetv1.Cluster, 1)
	cluster := &clusters[0]
	if err := f.find(ctx, name, cluster); err != nil {
		return nil, err
	}
	var own fleetv1.SyncedObjectList
	objects, err := f.listSyncedObjects(ctx)
	if err == nil {
		err = f.List(ctx, &own, client.InNamespace(f.namespace), client.MatchingLabels{fleetv1.ClusterLabel: name})
	}
	if err != nil {
		return nil, err
	}
	objects = slices.Concat(slices.DeleteFunc(objects, func(so fleetv1.SyncedObject) bool { return so.IsGenerated() }),
		slices.DeleteFunc(own.Items, func(so fleetv1.SyncedObject) bool { return !so.IsGenerated() }))
	view.AddPendingOffers(clusters, objects)

	report := &explainReport{
		Namespace: f.namespace, Cluster: name, State: view.DetailedState(cluster), LastSeen: cluster.Status.Delivery.LastSeen,
		Problems: []string{}, SyncedObjects: view.Explain(cluster, objects), Report: f.checkFreshness(ctx, clusters, nil),
	}
	for _, cause := range view.CausesOf(cluster) {
		if cause.Release == "" {
			report.Problems = append(report.Problems, printable(cause.Message))
		}
	}
	for i := range report.SyncedObjects {
		e := &report.SyncedObjects[i]
		e.Selection, e.Message = printable(e.Selection), printable(e.Message)
	}
	return report, nil
}

func (r *explainReport) write(w io.Writer) {
	fmt.Fprintf(w, "Cluster %s/%s: %s\n", r.Namespace, r.Cluster, stateInWords(r.State))
	for _, problem := range r.Problems {
		fmt.Fprintf(w, "  %s\n", oneLine(problem))
	}
	if len(r.SyncedObjects) == 0 {
		fmt.Fprintln(w, "\nThe namespace has no SyncedObject: create one with `tenderctl sync`.")
	}
	verdicts := map[view.Verdict]string{view.Gets: "gets", view.Waits: "waits for", view.DoesNotGet: "does not get"}
	for _, e := range r.SyncedObjects {
		fmt.Fprintf(w, "\nIt %s %s", verdicts[e.Verdict], e.SyncedObject)
		if e.Release != e.SyncedObject {
			fmt.Fprintf(w, " (release %s)", e.Release)
		}
		fmt.Fprintf(w, ":\n  %s\n", oneLine(e.Selection))
		if line := strings.Trim(stateInWords(e.State)+": "+e.Message, ": "); line != "" {
			fmt.Fprintf(w, "  %s\n", oneLine(line))
		}
	}
}
