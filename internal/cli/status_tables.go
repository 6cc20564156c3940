package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleetview"
)

// overviewMessageWidth shortens messages to keep the fleet's table readable. The status of a single object shows them in full.
const overviewMessageWidth = 72

func (r fleetReport) write(w io.Writer, q statusQuery) {
	wide := q.output == "wide"
	row := func(namespace string, cells, wideCells []string, message string) []string {
		if q.allNamespaces {
			cells = slices.Insert(cells, 0, namespace)
		}
		if wide {
			return append(append(cells, wideCells...), message)
		}
		return append(cells, ellipsized(oneLine(message), overviewMessageWidth))
	}

	if len(r.Clusters) > 0 {
		rows := [][]string{row("NAMESPACE", []string{"CLUSTER", "TYPE", "READY", "CONNECTED", "STATE", "APPLIED"}, []string{"TOKEN", "INDEX"}, "MESSAGE")}
		for _, c := range r.Clusters {
			applied := len(slices.DeleteFunc(slices.Clone(c.Releases), func(release releaseReport) bool { return release.State != fleetview.Applied }))
			rows = append(rows, row(c.Namespace, []string{
				c.Name, c.Type, conditionCell(c.Conditions, fleetv1.ReadyCondition), conditionCell(c.Conditions, fleetv1.ConnectedCondition),
				string(c.State), fmt.Sprintf("%d/%d", applied, len(c.Releases)),
			}, []string{c.Token.String(), revisionCell(c.Digest, false)}, c.Message))
		}
		writeTable(w, rows)
	}
	if len(r.Clusters) > 0 && len(r.SyncedObjects) > 0 {
		fmt.Fprintln(w)
	}
	if len(r.SyncedObjects) > 0 {
		headings := []string{"SYNCEDOBJECT", "READY", "APPLIED", "PENDING", "OFFLINE", "FAILED", "HELD"}
		rows := [][]string{row("NAMESPACE", headings, []string{"RELEASE", "PRIORITY", "SELECTS"}, "MESSAGE")}
		for _, s := range r.SyncedObjects {
			c := s.Counts
			rows = append(rows, row(s.Namespace, []string{
				s.Name, conditionCell(s.Conditions, fleetv1.ReadyCondition), fmt.Sprintf("%d/%d", c.Applied, c.Targeted),
				fmt.Sprint(c.Pending), fmt.Sprint(c.Offline), fmt.Sprint(c.Failed), fmt.Sprint(c.Held),
			}, []string{s.Release, fmt.Sprint(s.Priority), s.Selects}, s.Message))
		}
		writeTable(w, rows)
	}
}

func (r clusterReport) write(w io.Writer, q statusQuery) {
	writeTable(w, [][]string{
		{"Cluster:", r.Namespace + "/" + r.Name},
		{"Type:", r.Type},
		{"State:", string(r.State)},
		{"Token:", r.Token.String()},
	})
	writeConditions(w, r.Conditions)
	rows := [][]string{{"RELEASE", "SYNCEDOBJECT", "STATE", "REVISION", "MESSAGE"}}
	for _, release := range r.Releases {
		revision := revisionCell(release.Revision, q.output == "wide")
		rows = append(rows, []string{release.Release, release.SyncedObject, string(release.State), revision, release.Message})
	}
	writeSection(w, rows)
}

func (r syncedObjectReport) write(w io.Writer, q statusQuery) {
	writeTable(w, [][]string{
		{"SyncedObject:", r.Namespace + "/" + r.Name},
		{"Release:", fmt.Sprintf("%s, at priority %d", r.Release, r.Priority)},
		{"Selects:", r.Selects},
		{"Clusters:", describeCounts(r.Counts)},
	})
	writeConditions(w, r.Conditions)
	rows := [][]string{{"CLUSTER", "STATE", "REVISION", "MESSAGE"}}
	for _, release := range r.Clusters {
		rows = append(rows, []string{release.Cluster, string(release.State), revisionCell(release.Revision, q.output == "wide"), release.Message})
	}
	writeSection(w, rows)
}

func (t tokenReport) String() string {
	if t.InUse == 0 || t.InUse == t.Generation {
		return fmt.Sprint(t.Generation)
	}
	return fmt.Sprintf("%d (still using %d)", t.Generation, t.InUse)
}

func writeConditions(w io.Writer, conditions []metav1.Condition) {
	rows := [][]string{{"CONDITION", "STATUS", "REASON", "MESSAGE"}}
	for _, c := range conditions {
		rows = append(rows, []string{c.Type, string(c.Status), c.Reason, c.Message})
	}
	writeSection(w, rows)
}

// writeSection writes a table below another, unless it has only its heading.
func writeSection(w io.Writer, rows [][]string) {
	if len(rows) > 1 {
		fmt.Fprintln(w)
		writeTable(w, rows)
	}
}

func conditionCell(conditions []metav1.Condition, conditionType string) string {
	if c := meta.FindStatusCondition(conditions, conditionType); c != nil {
		return string(c.Status)
	}
	return string(metav1.ConditionUnknown)
}

func revisionCell(digest string, whole bool) string {
	if hex, ok := strings.CutPrefix(digest, "sha256:"); ok && !whole {
		return fmt.Sprintf("%.12s", hex)
	}
	return cmp.Or(digest, "-")
}

// describeCounts returns a text such as "2 of 5 applied, 1 pending, 2 offline".
func describeCounts(c fleetv1.ClusterCounts) string {
	text := fmt.Sprintf("%d of %d applied", c.Applied, c.Targeted)
	for _, part := range []struct {
		n     int32
		state string
	}{{c.Pending, "pending"}, {c.Offline, "offline"}, {c.Failed, "failed"}, {c.Held, "held"}} {
		if part.n > 0 {
			text += fmt.Sprintf(", %d %s", part.n, part.state)
		}
	}
	return text
}
