package delivery

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

// A connected cluster reports on an edit within a poll or so. Writing Pending first would double the writes of a rollout, so in a
// fleet where that matters the status waits for the report. The SyncedObject counts the cluster as pending meanwhile, and so does tenderctl.
const (
	// maxEagerFleet is the largest fleet in which Pending is written at once.
	maxEagerFleet = 20
	// The wait is the cluster's poll interval, up to maxPollWait, and applyWait more.
	maxPollWait, applyWait = 4 * time.Minute, time.Minute
)

// reportWait is how long a status may wait for the cluster's report.
func reportWait(record *state.Record) time.Duration {
	return min(cmp.Or(record.PollInterval, time.Minute), maxPollWait) + applyWait
}

// untilReportsPause returns how long a status waits while the cluster reports on one release after another, as it does after its join.
func untilReportsPause(record *state.Record, status *fleetv1.ClusterStatus) time.Duration {
	const pause = 3 * time.Second
	if !slices.ContainsFunc(status.Delivery.Releases, func(release fleetv1.ReleaseStatus) bool { return release.State == fleetv1.ReleasePending }) {
		return 0
	}
	return pause - time.Since(record.LearnedAt())
}

// onlyAwaitsReport reports whether all that a status would add is that applied releases are offered a newer revision.
// A rollout in stages is left out, because it resumes from the statuses after a restart.
func onlyAwaitsReport(cluster *fleetv1.Cluster, record *state.Record, status *fleetv1.ClusterStatus) bool {
	have, want := &cluster.Status.Delivery, &status.Delivery
	if !record.Connected() || record.IndexFailure.Reason != "" || !sameTokens(have, want) {
		return false
	}
	for _, wanted := range status.Conditions {
		if old := meta.FindStatusCondition(cluster.Status.Conditions, wanted.Type); old == nil || *old != wanted && !isNowPending(old, &wanted) {
			return false
		}
	}
	offers := 0
	return slices.EqualFunc(have.Releases, want.Releases, func(old, wanted fleetv1.ReleaseStatus) bool {
		if sameRelease(old, wanted) {
			return true
		}
		offers++
		pending := old
		pending.State, pending.Revision, pending.Offered = fleetv1.ReleasePending, wanted.Revision, wanted.Offered
		return sameRelease(wanted, pending) && old.State == fleetv1.ReleaseApplied && 0 < old.Offered && old.Offered < wanted.Offered &&
			old.Revision != wanted.Revision && !record.Release(old.Name).Staged
	}) && offers > 0
}

func isNowPending(old, wanted *metav1.Condition) bool {
	return wanted.Reason == fleetv1.ApplyPendingReason && old.ObservedGeneration == wanted.ObservedGeneration
}
