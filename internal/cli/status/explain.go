package status

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cli/command"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/ops"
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
		ValidArgsFunction: a.CompleteNames(fleetv1.ClusterKind, "cluster/"),
		RunE: func(cmd *cobra.Command, args []string) error {
			kind, name, found := strings.Cut(strings.Join(args, "/"), "/")
			if !found && command.ParseKind(kind) == "" {
				kind, name = fleetv1.ClusterKind, kind
			}
			if command.ParseKind(kind) != fleetv1.ClusterKind || name == "" || strings.Contains(name, "/") {
				return errors.New("name one Cluster: tenderctl explain cluster/NAME; for a SyncedObject, see `tenderctl status syncedobject/NAME`")
			}
			report, err := a.explain(cmd.Context(), name)
			if err != nil {
				return err
			}
			defer a.WarnAll(report.Warnings())
			if output != "" {
				return display.WriteData(a.Out, output, report)
			}
			report.write(a.Out)
			return nil
		},
	}
	command.AddReportFormat(cmd, &output)
	return cmd
}

func (a *app) explain(ctx context.Context, name string) (*explainReport, error) {
	f, err := a.Fleet()
	if err != nil {
		return nil, err
	}
	status, err := f.LoadCluster(ctx, name)
	if err != nil {
		return nil, err
	}
	cluster := &status.Clusters[0]
	report := &explainReport{
		Namespace: f.Namespace, Cluster: name, State: view.DetailedState(cluster), LastSeen: cluster.Status.Delivery.LastSeen,
		Problems: []string{}, SyncedObjects: view.Explain(cluster, status.SyncedObjects), Report: status.Freshness,
	}
	for _, cause := range view.CausesOf(cluster) {
		if cause.Release == "" {
			report.Problems = append(report.Problems, display.Printable(cause.Message))
		}
	}
	var fleet ops.State
	if slices.ContainsFunc(cluster.Status.Delivery.Releases, view.InRamp) {
		if fleet, err = f.Load(ctx, ops.Query{Clusters: &ops.Filter{Optional: true}}); err != nil {
			return nil, err
		}
	}
	for i := range report.SyncedObjects {
		e := &report.SyncedObjects[i]
		if ramp := view.RampOf(e.Release, fleet.Clusters); ramp != nil && e.State != "" && view.InRamp(view.ReleaseOf(cluster, e.Release)) {
			e.Ramp = new(describe.Ramp(*ramp))
		}
		e.Selection, e.Message = display.Printable(e.Selection), display.Printable(e.Message)
	}
	return report, nil
}

func (r *explainReport) write(w io.Writer) {
	fmt.Fprintf(w, "Cluster %s/%s: %s\n", r.Namespace, r.Cluster, stateInWords(r.State))
	for _, problem := range r.Problems {
		fmt.Fprintf(w, "  %s\n", display.OneLine(problem))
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
		fmt.Fprintf(w, ":\n  %s\n", display.OneLine(e.Selection))
		line := strings.Trim(stateInWords(e.State)+": "+e.Message, ": ")
		if e.State == view.Waiting {
			line = e.Message // It says what the cluster is waiting for.
		}
		if line != "" {
			fmt.Fprintf(w, "  %s\n", display.OneLine(line))
		}
		if e.Ramp != nil {
			fmt.Fprintf(w, "  %s\n", display.OneLine(e.Ramp.Message))
		} else if e.ChangedInput != "" {
			fmt.Fprintf(w, "  this is a change of %s, which has no revision\n", display.OneLine(view.InputsInWords(e.ChangedInput)))
		}
	}
}
