package probation

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
)

type configuration = configv1.ControllerManagerConfiguration

// maxExamples is how many harmed Clusters a verdict names.
const maxExamples = 10

// healthConditions are those whose loss harms a Cluster. The order is part of the stored baseline.
func healthConditions() [3]string {
	return [...]string{fleetv1.ReadyCondition, fleetv1.PublishedCondition, fleetv1.ConnectedCondition}
}

// baseline has, for each healthy Cluster by namespace/name, a bit for each of healthConditions that was true.
type baseline map[string]uint8

func nameOf(cluster *fleetv1.Cluster) string { return cluster.Namespace + "/" + cluster.Name }

// baselineOf notes the healthy Clusters among those that a configuration looks after.
func baselineOf(cfg *configuration, clusters []fleetv1.Cluster) baseline {
	healthy := baseline{}
	for i := range clusters {
		cluster := &clusters[i]
		for bit, condition := range healthConditions() {
			if meta.IsStatusConditionTrue(cluster.Status.Conditions, condition) && impact.Watched(cfg, cluster) && cluster.DeletionTimestamp == nil {
				healthy[nameOf(cluster)] |= 1 << bit
			}
		}
	}
	return healthy
}

// Harm counts the Clusters that are worse off than before an edit.
type Harm struct {
	Harmed  int `json:"harmed"`
	Healthy int `json:"healthy"`
	// Examples name the first few, each with what it has lost.
	Examples []string `json:"examples"`
}

// harm compares the fleet with the baseline. A Cluster that has been deleted is not harmed.
func (b baseline) harm(before, after *configuration, clusters []fleetv1.Cluster) Harm {
	harm := Harm{Healthy: len(b)}
	for i := range clusters {
		cluster := &clusters[i]
		if why := b.whyHarmed(before, after, cluster); why != "" {
			harm.Harmed++
			harm.Examples = append(harm.Examples, nameOf(cluster)+": "+why)
		}
	}
	slices.Sort(harm.Examples)
	harm.Examples = slices.Clone(harm.Examples[:min(harm.Harmed, maxExamples)])
	return harm
}

func (b baseline) whyHarmed(before, after *configuration, cluster *fleetv1.Cluster) string {
	held := b[nameOf(cluster)]
	if held == 0 || cluster.DeletionTimestamp != nil {
		return ""
	}
	if why := impact.NoLongerServed(before, after, cluster); why != "" {
		return "it is no longer served, because " + why
	}
	for bit, conditionType := range healthConditions() {
		// A Cluster without the condition was deleted and created again, and has no status yet.
		condition := meta.FindStatusCondition(cluster.Status.Conditions, conditionType)
		if held&(1<<bit) != 0 && condition != nil && condition.Status != metav1.ConditionTrue && condition.Reason != fleetv1.NeverConnectedReason {
			return fmt.Sprintf("it is no longer %s (%s): %s", conditionType, condition.Reason, condition.Message)
		}
	}
	return ""
}

// exceeds reports whether the harm is more than the settings allow.
func (h Harm) exceeds(settings configv1.Reload) bool {
	limit, _ := settings.HarmLimit(h.Healthy) // The settings were validated.
	return h.Harmed > limit
}

// Explain says which edit was undone, which Clusters it harmed, and what to do now.
func (r Record) Explain() string {
	lines := []string{fmt.Sprintf("the edit of %s was undone, because it harmed %d of %d healthy Clusters and reload.maxHarmed is %s",
		strings.Join(r.Changed, ", "), r.Harm.Harmed, r.Harm.Healthy, r.Settings.MaxHarmed.String()),
		"the ConfigMap still has the edit: take it back with `tenderctl config rollback`, or put it in force with `tenderctl config accept`"}
	lines = append(lines, r.Harm.Examples...)
	if more := r.Harm.Harmed - len(r.Harm.Examples); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, "\n")
}

// settingsFor returns the settings that judge an edit: those before it, so that an edit cannot
// exempt itself, or its own if probation was off.
func settingsFor(before, after *configuration) configv1.Reload {
	if before.Reload.Probation.Duration > 0 {
		return before.Reload
	}
	return after.Reload
}
