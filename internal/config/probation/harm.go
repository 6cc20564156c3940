package probation

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/display"
	"github.com/tenderfleet/tender/internal/kube/message"
)

type configuration = configv1.ControllerManagerConfiguration

// maxExamples is how many harmed Clusters a verdict names.
const maxExamples = 10

// Harm counts the Clusters that are worse off than before an edit.
type Harm struct {
	Harmed int `json:"harmed"`
	// Healthy is how many Clusters had some health to lose before the edit. One that has never joined can still stop being Ready.
	Healthy int `json:"healthy"`
	// Among follows the word "Clusters" if only some of them are counted.
	Among string `json:"among,omitempty"`
	// Ramp names the release whose ramp has stopped, if that is the harm. It needs no share of the Clusters.
	Ramp string `json:"ramp,omitempty"`
	// Examples name the first few harmed Clusters, each with the cause.
	Examples []string `json:"examples"`
}

// comparison compares the fleet with its state before an edit.
type comparison struct {
	baseline      baseline
	before, after *configuration
	// final is true for the comparison that ends the probation. What is still on its way to health then counts as harmed.
	final bool
}

// harms returns the harm to the whole fleet, to the Clusters that were connected, and to those that get each generated release.
// The smaller groups keep Clusters that an edit cannot reach from hiding its harm. A Cluster that has been deleted is not harmed.
func (c comparison) harms(clusters iter.Seq[*fleetv1.Cluster]) []Harm {
	fleet, connected := Harm{Healthy: len(c.baseline)}, Harm{Among: " that were connected"}
	releases := map[string]*Harm{}
	for cluster := range clusters {
		was, known := c.baseline[nameOf(cluster)]
		if !known || cluster.DeletionTimestamp != nil {
			continue
		}
		cause := c.loss(cluster, was)
		for _, release := range cluster.Status.Delivery.Releases {
			failure, judged := c.failure(cluster, was, release)
			if !judged {
				continue
			}
			if releases[release.Name] == nil {
				releases[release.Name] = &Harm{Among: " that get the release " + release.Name}
			}
			releases[release.Name].Healthy++
			releases[release.Name].add(cluster, failure)
			cause = cmp.Or(cause, failure)
		}
		fleet.add(cluster, cause)
		if was.wasConnected() {
			connected.Healthy++
			connected.add(cluster, cause)
		}
	}
	harms := []Harm{fleet, connected}
	for _, name := range slices.Sorted(maps.Keys(releases)) {
		harms = append(harms, *releases[name])
	}
	return harms
}

// loss says that a Cluster is no longer served, or which condition it has lost. It is empty if neither is so.
func (c comparison) loss(cluster *fleetv1.Cluster, was health) string {
	if why := impact.NoLongerServed(c.before, c.after, cluster); why != "" {
		return "it is no longer served, because " + why
	}
	required := was.True
	if c.final {
		required |= was.Recovering
	}
	for bit, conditionType := range HealthConditions {
		condition := meta.FindStatusCondition(cluster.Status.Conditions, conditionType)
		if required&(1<<bit) != 0 && c.isLost(condition) {
			return fmt.Sprintf("it is no longer %s (%s): %s", condition.Type, condition.Reason, condition.Message)
		}
	}
	return ""
}

func (c comparison) isLost(condition *metav1.Condition) bool {
	// Only a Cluster that was deleted and created again can lack the condition, or go back to never having connected.
	if condition == nil || condition.Status == metav1.ConditionTrue || condition.Reason == fleetv1.NeverConnectedReason {
		return false
	}
	switch condition.Reason {
	case fleetv1.TokenRefusedReason: // No setting revokes a token.
		return false
	case fleetv1.PluginWaitingReason, fleetv1.ProvisioningReason, fleetv1.KubeconfigPendingReason: // The edit is being carried out.
		return c.final
	}
	return true
}

// failure says why the first delivery of a generated release has failed, if it has. That goes to every cluster at once, so no ramp
// judges it. judged is false if the release can tell nothing about the edit.
func (c comparison) failure(cluster *fleetv1.Cluster, was health, release fleetv1.ReleaseStatus) (cause string, judged bool) {
	switch {
	case c.failedBefore(was, release.Name), release.BlockedBy.IsWait():
		return "", false
	case release.State == fleetv1.ReleaseFailed && release.AppliedAt.IsZero():
		return failureOf(release), true
	}
	return "", isConnected(cluster)
}

// failedBefore reports whether a generated release failed before the edit, in a way that excuses a failure now.
func (c comparison) failedBefore(was health, release string) bool {
	// An undone edit that enabled a plugin leaves its failed release behind, which must not excuse the next attempt.
	triedAgain := c.after.Plugins[release].Enabled && !c.before.Plugins[release].Enabled || slices.Contains(was.Healing, release)
	return slices.Contains(was.Failing, release) && (!triedAgain || !c.final)
}

func failureOf(release fleetv1.ReleaseStatus) string {
	if release.State != fleetv1.ReleaseFailed {
		return fmt.Sprintf("it fetched its release %s and then went silent", release.Name)
	}
	return fmt.Sprintf("its release %s has failed: %s", release.Name, release.Message)
}

// awaitsAReport reports whether a connected Cluster has yet to say how a generated release went.
func awaitsAReport(clusters iter.Seq[*fleetv1.Cluster]) bool {
	pending := func(release fleetv1.ReleaseStatus) bool { return release.State == fleetv1.ReleasePending }
	for cluster := range clusters {
		if isConnected(cluster) && slices.ContainsFunc(cluster.Status.Delivery.Releases, pending) {
			return true
		}
	}
	return false
}

func isConnected(cluster *fleetv1.Cluster) bool {
	return meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ConnectedCondition)
}

// add counts a Cluster as harmed, unless the cause is empty.
func (h *Harm) add(cluster *fleetv1.Cluster, cause string) {
	if cause == "" {
		return
	}
	h.Harmed++
	h.Examples = append(h.Examples, message.Printable(nameOf(cluster)+": "+cause))
	slices.Sort(h.Examples)
	h.Examples = h.Examples[:min(len(h.Examples), maxExamples)]
}

// exceeds reports whether the harm is more than the settings allow.
func (h Harm) exceeds(settings configv1.Reload) bool {
	limit, _ := settings.HarmLimit(h.Healthy) // The settings were validated.
	return h.Harmed > limit
}

// Reason says in one line why the edit was undone.
func (r Record) Reason() string {
	if r.Harm.Ramp != "" {
		return fmt.Sprintf("it failed on %s, which stopped the ramp of the release %s", display.Counted(r.Harm.Harmed, "Cluster"), r.Harm.Ramp)
	}
	return fmt.Sprintf("it harmed %d of %s%s, and reload.maxHarmed is %s",
		r.Harm.Harmed, display.Counted(r.Harm.Healthy, "Cluster"), r.Harm.Among, r.Settings.MaxHarmed.String())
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
