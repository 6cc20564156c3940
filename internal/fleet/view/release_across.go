package view

import (
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Release is the state of a release on its clusters, as their statuses show it.
type Release struct {
	Counts fleetv1.ClusterCounts `json:"counts"`
	// Ramp is nil unless a change with no revision is under way, or has stopped.
	Ramp    *Ramp `json:"ramp,omitempty"`
	Holdups `json:",inline"`
}

// ReleaseAcross returns a release on the Clusters of a namespace, whichever SyncedObjects supply it.
func ReleaseAcross(name string, clusters []fleetv1.Cluster) Release {
	var tally Tally
	for i := range clusters {
		if release := ReleaseOf(&clusters[i], name); release.Name != "" {
			tally.Add(clusters[i].Name, DeliveryOf(&clusters[i]), release)
		}
	}
	isOfRelease := func(release fleetv1.ReleaseStatus) bool { return release.Name == name }
	return Release{Counts: tally.Counts, Ramp: RampOf(name, clusters), Holdups: holdupsOf(isOfRelease, 0, clusters)}
}

// Steps returns the commands for a ramp that has stopped, and for clusters that a restored hub holds. name is what they call the release.
func (r Release) Steps(namespace, name string) []Step {
	steps := []Step{}
	add := func(command, subject, effect string) {
		steps = append(steps, Step{fmt.Sprintf("tenderctl %s -n %s %s", command, namespace, subject), effect})
	}
	if r.Ramp != nil && r.Ramp.Stopped {
		if len(r.Ramp.Failures) > 0 {
			add("cluster render", r.Ramp.Failures[0].Cluster, "it shows the objects that fail; the ramp goes on by itself once you correct the input")
		}
		add("rollout approve", name, "the failures so far are accepted, and the ramp goes on with one cluster")
	}
	if r.Unexplained > 0 {
		add("rollout promote", name, fmt.Sprintf("it replaces what the hub has no record of on %s, which may take them back to an older version",
			clusters(r.Unexplained)))
	}
	return steps
}

// StepsWith returns the Steps of a SyncedObject's release, and then those of its rollout.
func (r Release) StepsWith(so *fleetv1.SyncedObject, rollout *Rollout) []Step {
	steps, ofRollout := r.Steps(so.Namespace, so.Name), NextSteps(so, rollout)
	// The clusters that wait then wait for the ramp, which a promotion would skip.
	if r.Ramp != nil && (r.Ramp.Stopped || r.Ramp.Moving()) && rollout.Complete() && !rollout.Stopped() && !so.Spec.Paused {
		ofRollout = nil
	}
	if rollout.Failed() && rollout.Stable > 0 {
		ofRollout = append(ofRollout, rollout.SecretChanges.stepsBack(so, rollout.Stable)...)
	}
	for _, step := range ofRollout {
		switch at := slices.IndexFunc(steps, func(other Step) bool { return other.Command == step.Command }); {
		case at < 0:
			steps = append(steps, step)
		case strings.HasPrefix(step.Command, "tenderctl rollout approve "): // If both wait, the first approval goes to the rollout.
			steps[at].Effect = step.Effect + rampWaitsToo
		}
	}
	return steps
}
