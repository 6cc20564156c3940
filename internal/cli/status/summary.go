package status

import (
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/describe"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// summaryReport is what `status --summary` prints.
type summaryReport struct {
	freshness.Report
	*view.Summary
	SyncedObjects []view.Attention `json:"syncedObjects"`
	Ramps         []view.Ramp      `json:"ramps"`
	NeedsAPerson  bool             `json:"needsAPerson"`
}

func reportSummary(clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject, fresh freshness.Report, q statusQuery) summaryReport {
	report, now := summaryReport{Report: fresh, Summary: view.NewSummary(), SyncedObjects: []view.Attention{}}, time.Now()
	supplying := map[string]bool{}
	for i := range clusters {
		name := clusters[i].Name
		if q.allNamespaces {
			name = path.Join(clusters[i].Namespace, name)
		}
		report.Add(name, &clusters[i], now)
		for _, release := range clusters[i].Status.Delivery.Releases {
			supplying[clusters[i].Namespace+"/"+release.SyncedObject] = true
		}
	}
	report.Sort()
	report.Causes = slices.DeleteFunc(report.Causes, func(cause view.Cause) bool {
		return !q.states.allows(cause.State) && (cause.State != view.NotReady || !q.states.allows(view.Failed))
	})
	report.NeedsAPerson = len(report.Causes) > 0 || len(fresh.Stale) > 0
	for i := range report.Causes {
		report.Causes[i].Message = display.Printable(report.Causes[i].Message)
	}
	report.Ramps = view.RampsOf(clusters)
	for i, ramp := range report.Ramps {
		report.Ramps[i] = describe.Ramp(ramp)
		report.NeedsAPerson = report.NeedsAPerson || ramp.Stopped && q.states.allows(view.Failed)
	}
	for i := range objects {
		if attention, shown := view.AttentionOf(&objects[i]); shown && (q.selector.Empty() || supplying[attention.Namespace+"/"+attention.SyncedObject]) {
			attention.Message = display.Printable(attention.Message)
			report.SyncedObjects = append(report.SyncedObjects, attention)
			report.NeedsAPerson = report.NeedsAPerson || attention.Stopped && q.states.allows(view.Failed)
		}
	}
	return report
}

// stateInWords is how a sentence names a state.
func stateInWords(state view.State) string {
	switch state {
	case view.NeverJoined:
		return "never joined"
	case view.NotReporting:
		return "not reporting"
	case view.NotReady:
		return "not ready"
	}
	return strings.ToLower(string(state))
}

func (r summaryReport) write(w io.Writer, q statusQuery) {
	maxRows, maxNames := 10, 5
	if q.output == "wide" {
		maxRows, maxNames = max(len(r.Causes), len(r.Drift)), r.Clusters
	}
	var counts []string
	for _, state := range slices.Backward(r.States) {
		if state.Count > 0 {
			counts = append(counts, fmt.Sprint(state.Count, " ", stateInWords(state.State)))
		}
	}
	heading := strings.TrimSuffix(display.Counted(r.Clusters, "cluster")+": "+strings.Join(counts, ", "), ": ")
	if len(r.Stale) > 0 {
		heading += " (stale)"
	}
	fmt.Fprintln(w, heading)

	for _, cause := range r.Causes[:min(len(r.Causes), maxRows)] {
		heading := display.Counted(len(cause.Clusters), "cluster") + " " + stateInWords(cause.State)
		if cause.Release != "" {
			heading += ", release " + cause.Release
		}
		fmt.Fprintf(w, "\n%s: %s\n  %s: %s\n",
			display.OneLine(heading), display.SomeNames(cause.Clusters, maxNames), cause.Clusters[0], display.OneLine(cause.Message))
	}
	if len(r.Causes) > maxRows {
		fmt.Fprintf(w, "\n... and %s more: add -o wide to see them all\n", display.Counted(len(r.Causes)-maxRows, "cause"))
	}

	rows := [][]string{{"SYNCEDOBJECT", "REVISION", "ROLLOUT", "MESSAGE"}}
	for _, so := range r.SyncedObjects {
		if q.allNamespaces {
			so.SyncedObject = path.Join(so.Namespace, so.SyncedObject)
		}
		rows = append(rows, []string{so.SyncedObject, revisionNumber(so.Revision), so.Reason, so.Message})
	}
	display.WriteSection(w, rows)

	rows = [][]string{{"RELEASE", "RAMP"}}
	for _, ramp := range r.Ramps {
		if q.allNamespaces {
			ramp.Release = path.Join(ramp.Namespace, ramp.Release)
		}
		rows = append(rows, []string{ramp.Release, ramp.Message})
	}
	display.WriteSection(w, rows)

	rows = [][]string{{"DRIFT IN THE LAST DAY", "REPAIRED", "CLUSTERS"}}
	for _, drift := range r.Drift[:min(len(r.Drift), maxRows)] {
		rows = append(rows, []string{drift.Release, display.SomeNames(drift.Objects, maxNames), display.SomeNames(drift.Clusters, maxNames)})
	}
	if display.WriteSection(w, rows); len(r.Drift) > maxRows {
		fmt.Fprintf(w, "... and %d more: add -o wide to see them all\n", len(r.Drift)-maxRows)
	}
}

func revisionNumber(number int32) string { return numberCell(number, "", metav1.Time{}) }
