package probation

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/kube/message"
)

type configuration = configv1.ControllerManagerConfiguration

// maxExamples is how many harmed Clusters a verdict names.
const maxExamples = 10

// HealthConditions are the conditions whose loss harms a Cluster. Their order is part of the stored baseline.
var HealthConditions = [...]string{fleetv1.ReadyCondition, fleetv1.PublishedCondition, fleetv1.ConnectedCondition}

// conditionSet has one bit for each of HealthConditions.
type conditionSet uint8

// health is the state of one Cluster before an edit.
type health struct {
	// True are the conditions that were true.
	True conditionSet `json:"true,omitempty"`
	// Recovering are those that an undone edit had broken, and that were not true again yet. They have until the deadline to become so.
	Recovering conditionSet `json:"recovering,omitempty"`
}

// baseline holds the Clusters that were healthy before an edit, by namespace/name.
type baseline map[string]health

func nameOf(cluster *fleetv1.Cluster) string { return cluster.Namespace + "/" + cluster.Name }

// newBaseline records the health of the Clusters that a configuration watches.
//
// undone is the baseline of an edit that was undone a moment ago, or nil. Without it, a second harmful edit would pass just because the
// fleet had not yet recovered from the first.
func newBaseline(cfg *configuration, clusters iter.Seq[*fleetv1.Cluster], undone baseline) baseline {
	b := baseline{}
	for cluster := range clusters {
		if !impact.Watched(cfg, cluster) || cluster.DeletionTimestamp != nil {
			continue
		}
		var now health
		for bit, conditionType := range HealthConditions {
			if meta.IsStatusConditionTrue(cluster.Status.Conditions, conditionType) {
				now.True |= 1 << bit
			}
		}
		earlier := undone[nameOf(cluster)]
		now.Recovering = (earlier.True | earlier.Recovering) &^ now.True
		if now != (health{}) {
			b[nameOf(cluster)] = now
		}
	}
	return b
}

// Harm counts the Clusters that are worse off than before an edit.
type Harm struct {
	Harmed int `json:"harmed"`
	// Healthy is how many Clusters were healthy before the edit.
	Healthy int `json:"healthy"`
	// Examples name the first few harmed Clusters, each with the cause.
	Examples []string `json:"examples"`
}

// harm compares the fleet with the baseline. A Cluster that has been deleted is not harmed.
func (b baseline) harm(before, after *configuration, clusters iter.Seq[*fleetv1.Cluster], atDeadline bool) Harm {
	var harmed []string
	for cluster := range clusters {
		was, known := b[nameOf(cluster)]
		if !known || cluster.DeletionTimestamp != nil {
			continue
		}
		required := was.True
		if atDeadline {
			required |= was.Recovering
		}
		if why := impact.NoLongerServed(before, after, cluster); why != "" {
			harmed = append(harmed, nameOf(cluster)+": it is no longer served, because "+why)
		} else if lost := firstLost(cluster, required); lost != nil {
			harmed = append(harmed, fmt.Sprintf("%s: it is no longer %s (%s): %s", nameOf(cluster), lost.Type, lost.Reason, lost.Message))
		}
	}
	slices.Sort(harmed)
	harm := Harm{Harmed: len(harmed), Healthy: len(b)}
	for _, example := range harmed[:min(len(harmed), maxExamples)] {
		harm.Examples = append(harm.Examples, message.Printable(example))
	}
	return harm
}

// firstLost returns the first of the required conditions that is no longer true, or nil.
func firstLost(cluster *fleetv1.Cluster, required conditionSet) *metav1.Condition {
	for bit, conditionType := range HealthConditions {
		condition := meta.FindStatusCondition(cluster.Status.Conditions, conditionType)
		// Only a Cluster that was deleted and created again can lack the condition, or go back to never having connected.
		recreated := condition == nil || condition.Reason == fleetv1.NeverConnectedReason
		if required&(1<<bit) != 0 && !recreated && condition.Status != metav1.ConditionTrue {
			return condition
		}
	}
	return nil
}

// exceeds reports whether the harm is more than the settings allow.
func (h Harm) exceeds(settings configv1.Reload) bool {
	limit, _ := settings.HarmLimit(h.Healthy) // The settings were validated.
	return h.Harmed > limit
}

// Reason says in one line why the edit was undone.
func (r Record) Reason() string {
	return fmt.Sprintf("it harmed %d of %d healthy Clusters, and reload.maxHarmed is %s", r.Harm.Harmed, r.Harm.Healthy, r.Settings.MaxHarmed.String())
}

// Explain says which edit was undone, what to do now, and which Clusters it harmed.
func (r Record) Explain() string {
	lines := []string{
		fmt.Sprintf("the edit of %s was undone, because %s", strings.Join(r.Changed, ", "), r.Reason()),
		"the ConfigMap still has the edit: take it back with `tenderctl config rollback`, or put it in force with `tenderctl config accept`",
	}
	lines = append(lines, r.Harm.Examples...)
	if more := r.Harm.Harmed - len(r.Harm.Examples); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}
