package status

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/fleet/view"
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
		return append(cells, display.Ellipsized(display.OneLine(message), overviewMessageWidth))
	}

	if len(r.Clusters) > 0 {
		rows := [][]string{row("NAMESPACE", []string{"CLUSTER", "TYPE", "READY", "CONNECTED", "STATE", "APPLIED"}, []string{"TOKEN", "INDEX"}, "MESSAGE")}
		for _, c := range r.Clusters {
			applied := len(slices.DeleteFunc(slices.Clone(c.Releases), func(release releaseReport) bool { return release.State != view.Applied }))
			rows = append(rows, row(c.Namespace, []string{
				c.Name, c.Type, conditionCell(c.Conditions, fleetv1.ReadyCondition), conditionCell(c.Conditions, fleetv1.ConnectedCondition),
				string(c.State), fmt.Sprintf("%d/%d", applied, len(c.Releases)),
			}, []string{c.Token.String(), revisionCell(c.Digest, false)}, c.Message))
		}
		display.WriteTable(w, rows)
	}
	if len(r.Clusters) > 0 && len(r.SyncedObjects) > 0 {
		fmt.Fprintln(w)
	}
	if len(r.SyncedObjects) > 0 {
		headings := []string{"SYNCEDOBJECT", "READY", "APPLIED", "PENDING", "OFFLINE", "FAILED", "HELD"}
		staged := wide || slices.ContainsFunc(r.SyncedObjects, func(s syncedObjectReport) bool { return s.staged() || s.Counts.Waiting > 0 })
		if staged {
			headings = append(headings, "WAITING", "REVISION", "ROLLOUT")
		}
		rows := [][]string{row("NAMESPACE", headings, []string{"RELEASE", "PRIORITY", "SELECTS"}, "MESSAGE")}
		for _, s := range r.SyncedObjects {
			c := s.Counts
			cells := []string{
				s.Name, conditionCell(s.Conditions, fleetv1.ReadyCondition), fmt.Sprintf("%d/%d", c.Applied, c.Targeted),
				fmt.Sprint(c.Pending), fmt.Sprint(c.Offline), fmt.Sprint(c.Failed), fmt.Sprint(c.Held),
			}
			switch {
			case staged && s.Rollout != nil:
				cells = append(cells, fmt.Sprint(c.Waiting), fmt.Sprint(s.Rollout.Revision), s.Rollout.Reason)
			case staged:
				cells = append(cells, fmt.Sprint(c.Waiting), "-", "-")
			}
			rows = append(rows, row(s.Namespace, cells, []string{s.Release, fmt.Sprint(s.Priority), s.Selects}, s.Message))
		}
		display.WriteTable(w, rows)
	}
}

func (r clusterReport) write(w io.Writer, q statusQuery) {
	heading := [][]string{
		{"Cluster:", r.Namespace + "/" + r.Name},
		{"Type:", r.Type},
		{"State:", string(r.State)},
		{"Token:", r.Token.String()},
	}
	switch state := display.Printable(cmp.Or(string(r.LongPoll), "Off")); {
	case r.LongPoll == fleetv1.LongPollWorking:
		heading = append(heading, []string{"Long poll:", state})
	case r.PollInterval.Duration > 0:
		wait := config.FormatDuration(r.PollInterval.Duration)
		heading = append(heading, []string{"Long poll:", state + ", so a change may take " + wait + " to arrive"})
	}
	if !r.LastSeen.IsZero() {
		heading = append(heading, []string{"Last seen:", display.FormatTime(r.LastSeen.Time)})
	}
	display.WriteTable(w, heading)
	writeConditions(w, r.Conditions)
	writeReleases(w, q, r.Releases, []string{"RELEASE", "SYNCEDOBJECT"}, func(r releaseReport) []string { return []string{r.Release, r.SyncedObject} })
	rows := [][]string{{"TIME", "RELEASE", "OFFERED", "STATE", "CHANGED INPUT"}}
	for _, change := range r.History {
		rows = append(rows, []string{
			display.FormatTime(change.Time.Time), change.Release, revisionNumber(change.Number), change.Outcome(), cmp.Or(string(change.Input), "-"),
		})
	}
	display.WriteSection(w, display.WithoutEmpty(rows, "CHANGED INPUT"))
}

func (r syncedObjectReport) write(w io.Writer, q statusQuery) {
	heading := [][]string{
		{"SyncedObject:", r.Namespace + "/" + r.Name},
		{"Release:", fmt.Sprintf("%s, at priority %d", r.Release, r.Priority)},
		{"Selects:", r.Selects},
		{"Clusters:", r.Rollout.CountsOf(r.Counts)},
	}
	if r.Rollout != nil {
		heading = append(heading, []string{"Rollout:", r.Rollout.Summary()})
	}
	if display.WriteTable(w, heading); r.Rollout != nil {
		r.Rollout.WriteStages(w)
	}
	writeConditions(w, r.Conditions)
	writeReleases(w, q, r.Clusters, []string{"CLUSTER"}, func(r releaseReport) []string { return []string{r.Cluster} })
}

// writeReleases writes a table of releases, whose first columns have the given headings and names.
func writeReleases(w io.Writer, q statusQuery, releases []releaseReport, headings []string, names func(releaseReport) []string) {
	rows := [][]string{append(headings, "STATE", "REVISION", "RUNNING", "OFFERED", "MESSAGE")}
	for _, r := range releases {
		if r.Offered == r.Running && r.RunningFrom == "" {
			r.OfferedAt = metav1.Time{}
		}
		if r.ChangedInput != "" {
			r.Message = strings.TrimSuffix("a change of "+view.InputsInWords(r.ChangedInput)+": "+r.Message, ": ")
		}
		rows = append(rows, append(names(r), string(r.State), revisionCell(r.Revision, q.output == "wide"),
			numberCell(r.Running, r.RunningFrom, r.AppliedAt), numberCell(r.Offered, "", r.OfferedAt), r.Message))
	}
	display.WriteSection(w, display.WithoutEmpty(rows, "RUNNING", "OFFERED"))

	drift := [][]string{{headings[0], "LAST DRIFT", "REPAIRED"}}
	for _, r := range releases {
		if r.LastDrift != nil {
			drift = append(drift, []string{names(r)[0], display.FormatTime(r.LastDrift.Time.Time), strings.Join(r.LastDrift.Objects, ", ")})
		}
	}
	display.WriteSection(w, drift)
}

// numberCell is a text such as "3 of pos-canary since 2026-11-25T01:00:00Z". It leaves out an empty name and a zero time.
func numberCell(number int32, syncedObject string, since metav1.Time) string {
	if number == 0 {
		return "-"
	}
	text := fmt.Sprint(number)
	if syncedObject != "" {
		text += " of " + syncedObject
	}
	if !since.IsZero() {
		text += " since " + display.FormatTime(since.Time)
	}
	return text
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
	display.WriteSection(w, rows)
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
