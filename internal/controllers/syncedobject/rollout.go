package syncedobject

import (
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// decideRollout returns the rollout's next status. stored and recordErr are the results of recordRevision.
// It returns nil for a SyncedObject that Tender generates, which has no rollout.
func (r *Reconciler) decideRollout(
	so *fleetv1.SyncedObject, entry *sourcecache.Entry, stored *fleetv1.RolloutStatus, recordErr error, count *clusterCount, requests steering,
) *rollout.Decision {
	standStill := func(reason, message string) *rollout.Decision {
		decision := &rollout.Decision{Reason: reason, Message: message}
		if so.Status.Rollout != nil {
			decision.Status = *so.Status.Rollout
		}
		return decision
	}
	switch {
	case entry.Rollout.Generated():
		return nil
	case entry.AwaitsSource:
		return standStill(fleetv1.SourceNotReadyReason, "the source cannot be used yet, so the clusters keep what they have: see the Ready condition")
	case entry.Err != nil:
		return standStill(fleetv1.InvalidReason, "the SyncedObject is invalid, so its clusters keep what they have: see the Ready condition")
	case r.States == nil:
		return standStill(fleetv1.DeliveryDisabledReason, deliveryDisabled().Message)
	case recordErr != nil:
		return standStill(fleetv1.RevisionNotRecordedReason, message.Printable(recordErr.Error()))
	}

	in := rollout.Input{
		Status: *stored, Strategy: entry.Rollout.Strategy, Paused: entry.Paused,
		Steering: rollout.Steering{Requests: requests.pending, Annotations: rollout.AnnotationsOf(so)},
		Content:  entry.ContentHash(), Reports: reportsOf(entry, count, stored.Revision),
		Resumed: entry.Assignment(stored.Revision) == nil, Stale: count.unbuilt > 0, Now: time.Now(),
		StableIsLost: entry.Removes && stored.Stable > 0 && entry.History.Get(stored.Stable) == nil,
	}
	if so.Status.Rollout == nil {
		in.Status.Handled.RequestAnnotations = in.Annotations // These came with a backup, and have been carried out before.
	}
	if requests.copied {
		in.Status.Handled.Requests = nil
	}
	if in.Strategy != nil && stored.Phase != fleetv1.RolloutComplete {
		in.Members = r.members(entry, stored.Revision)
	}
	return new(rollout.Decide(in))
}

// reportsOf sums up what the clusters show about the revision with that number, and about the earlier ones.
func reportsOf(entry *sourcecache.Entry, count *clusterCount, number int32) rollout.Reports {
	current := count.unbuilt == 0
	reports := rollout.Reports{Applied: current && count.applied.Has(number), Failed: current && count.failed}
	for _, past := range entry.History {
		switch outcome := past.Outcome(); {
		case past.Spec.Number == number:
			reports.Failed = reports.Failed || outcome == fleetv1.RolloutFailed
		case past.Spec.Number > number || !count.running.Has(past.Spec.Number):
		case revision.WentEverywhere(past):
			reports.Proven = past.Spec.Number
		case outcome == "":
			reports.Ran = past.Spec.Number
		}
	}
	return reports
}

// members returns the clusters that the rollout of a revision concerns.
func (r *Reconciler) members(entry *sourcecache.Entry, number int32) []rollout.Member {
	clusters := r.candidateClusters(entry)
	members := make([]rollout.Member, 0, len(clusters))
	for _, cluster := range clusters {
		record := r.States.RecordFor(cluster.Cluster)
		if member, ok := record.Member(cluster.Cluster, entry.Source, entry.Rollout, number, record.Sources >= entry.Edited); ok {
			members = append(members, member)
		}
	}
	return append(members, r.membersOfOtherManagers(entry, number)...)
}

// membersOfOtherManagers returns the concerned clusters that cache.watchFilter leaves out. They are known only by their statuses, so
// they are not counted. They still keep a stage from passing as empty, and their failures halt the rollout.
func (r *Reconciler) membersOfOtherManagers(entry *sourcecache.Entry, number int32) []rollout.Member {
	var members []rollout.Member
	for _, cluster := range r.Clusters.Unwatched(entry.Key.Namespace) {
		record := r.States.RecordOf(cluster.Cluster)
		if member, ok := record.Member(cluster.Cluster, entry.Source, entry.Rollout, number, false); ok {
			member.Uncounted = true
			members = append(members, member)
		}
	}
	return members
}
