package view

import (
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// The verdicts that HeadlineOf gives, beside the reasons of the RolledOut condition and the states.
const (
	// Deleting is a SyncedObject that is being deleted.
	Deleting = "Deleting"
	// PartlyFailed is a revision that every cluster is offered, and that fails on some.
	PartlyFailed = "PartlyFailed"
	// NotAppliedYet is a revision that every cluster is offered, and that none has run.
	NotAppliedYet = "NotAppliedYet"
	// RampingUp and RampStopped are a complete rollout of a release that has a Ramp.
	RampingUp   = "RampingUp"
	RampStopped = string(fleetv1.ReleaseRampStopped)
)

// HeadlineOf sums a SyncedObject up in a word, and explains that. The word is Complete only if its clusters bear that out:
// a complete rollout alone says no more than that they are offered the revision. ramp is that of its release, or nil.
func HeadlineOf(so *fleetv1.SyncedObject, ramp *Ramp) (word, message string) {
	counts, message := so.Status.Clusters, SyncedObjectMessage(so)
	rollout, err := RolloutOf(so)
	attention, needed := AttentionOf(so)
	switch {
	case so.DeletionTimestamp != nil:
		return Deleting, message
	case needed:
		return attention.Reason, attention.Message
	case err != nil:
		return string(Pending), message
	case so.Spec.Paused:
		return fleetv1.SyncPausedReason, message
	case rollout.Reason == string(fleetv1.RolloutFailed):
		return rollout.Reason, rollout.Message
	case ramp != nil && ramp.Stopped:
		return RampStopped, message
	case counts.Failed > 0 && counts.Applied == 0:
		return string(Failed), message
	case counts.Failed > 0:
		return PartlyFailed, message
	case counts.Held > 0:
		return string(Held), message
	case ramp.Moving():
		return RampingUp, message
	case rollout.Stable != rollout.Revision:
		return NotAppliedYet, message
	}
	return rollout.Reason, message
}

// ReleaseCausesOf returns what HoldupsOf lists of one cluster for a SyncedObject, or else that the cluster does not report on it.
// Unlike CausesOf, it keeps a failure in sight after the cluster has gone offline.
func ReleaseCausesOf(so *fleetv1.SyncedObject, cluster *fleetv1.Cluster) (causes []Cause) {
	if !slices.ContainsFunc(cluster.Status.Delivery.Releases, func(r fleetv1.ReleaseStatus) bool { return r.SyncedObject == so.Name }) {
		return nil
	}
	var number int32
	if so.Status.Rollout != nil {
		number = so.Status.Rollout.Revision
	}
	for _, problem := range HoldupsOf(so.Name, max(number, 1), []fleetv1.Cluster{*cluster}).Problems {
		cause := Cause{State: State(problem.State), Release: so.ReleaseName(), Message: problem.Message}
		common := withoutOwnWords(problem.Message, cluster)
		if cause.State == Failed {
			common = withoutChangingWords(common)
		}
		cause.Key = strings.Join([]string{string(cause.State), cause.Release, common}, " ")
		causes = append(causes, cause)
	}
	if causes != nil {
		return causes
	}
	return slices.DeleteFunc(CausesOf(cluster), func(cause Cause) bool { return cause.Release != so.ReleaseName() })
}

// ReleaseCauses groups the ReleaseCausesOf some clusters, worst first, and then by their number of clusters.
func ReleaseCauses(so *fleetv1.SyncedObject, clusters []fleetv1.Cluster) []Cause {
	summary := NewSummary()
	for i := range clusters {
		summary.addCauses(clusters[i].Name, ReleaseCausesOf(so, &clusters[i]))
	}
	summary.Sort()
	return summary.Causes
}
