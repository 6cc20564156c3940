package delivery

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
)

const (
	// statusDelay is how long a status write waits, so that a burst of events costs one write.
	statusDelay = time.Second
	// maxReportWait is how much longer it may wait for a cluster's report, to save a write. Together they make ten seconds.
	// The SyncedObject counts the cluster as pending meanwhile, and so does tenderctl.
	maxReportWait = 10*time.Second - statusDelay
	// reportPause is how long a cluster that reports on one release after another, as after its join, gets for the next.
	reportPause = 3 * time.Second
)

// waitForReports returns how much longer a changed status waits, in case a report or the next index changes it again. The first call starts the wait.
func (r *statusReconciler) waitForReports(cluster *fleetv1.Cluster, record *state.Record, status *fleetv1.ClusterStatus) time.Duration {
	key, releases := client.ObjectKeyFromObject(cluster), status.Delivery.Releases
	if r.reportDue.Get(key).IsZero() {
		r.reportDue.Set(key, time.Now().Add(maxReportWait))
	}
	untilDue := time.Until(r.reportDue.Get(key))
	switch {
	case onlyAwaitsReport(cluster, record, status), record.LinkOutdated() && !record.AwaitsOutcome():
		return untilDue
	case slices.ContainsFunc(releases, isPending) && !slices.ContainsFunc(releases, hasFailed):
		return min(untilDue, reportPause-time.Since(record.LearnedAt()))
	}
	return 0
}

func isPending(release fleetv1.ReleaseStatus) bool { return release.State == fleetv1.ReleasePending }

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
		// An edit is offered before it has its number.
		isNewer := old.Offered > 0 && (wanted.Offered == 0 || wanted.Offered > old.Offered)
		return sameRelease(wanted, pending) && old.State == fleetv1.ReleaseApplied && isNewer &&
			old.Revision != wanted.Revision && !record.Release(old.Name).Staged
	}) && offers > 0
}

func isNowPending(old, wanted *metav1.Condition) bool {
	return wanted.Reason == fleetv1.ApplyPendingReason && old.ObservedGeneration == wanted.ObservedGeneration
}
