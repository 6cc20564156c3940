package state

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// Events are best effort, and a settled release sends none. So a heartbeat stands in for those releases' successes. When the hub
// has heard nothing of a release for too long, it asks, and the status says so only if no answer comes.

// maxAsks is how often the hub asks for a report before it gives up.
const maxAsks = 2

// noteEvent follows any outcome that the cluster reports for the release, even one that tells nothing new.
func (r *ReleaseRecord) noteEvent(next report, now time.Time) {
	if r.isCurrent(next.revision) {
		r.expectReports(now)
		r.heardTrouble, r.notReportedSince = next.state != fleetv1.ReleaseApplied, nil
	}
}

// expectReports starts the wait for the release's next report.
func (r *ReleaseRecord) expectReports(now time.Time) {
	r.heardAt, r.heardTrouble, r.asks, r.askedAt = uint32(now.Unix()), false, 0, 0
}

// ask has the next index request a report on the release.
func (r *ReleaseRecord) ask(now time.Time) {
	r.asks, r.askedAt = r.asks+1, uint32(now.Unix())
}

// noteHeartbeat takes a heartbeat for a repeated success of each settled release, if the cluster has the index's digests.
func (r *Record) noteHeartbeat(next heard, now time.Time) (result effect) {
	if next.ofPull || next.state != fleetv1.ReleaseApplied || next.question != r.link.Pins {
		return effect{ignored: ignoredOtherRevision}
	}
	for _, last := range r.Releases {
		if !last.isSettled() || last.wantedReporting(r.link) != last.Reporting {
			continue
		}
		release := last.draft()
		release.noteEvent(release.lastApply, now)
		release.noteReport(heard{report: release.lastApply, at: position{received: now.Unix()}})
		one := r.commit(last, &release, now)
		result.changed, result.reindex = result.changed || one.changed, result.reindex || one.reindex
	}
	return result
}

// patience is how long the hub waits for word of a release, before it asks or gives up.
func (r *Record) patience(release *ReleaseRecord) time.Duration {
	succeeded := release.lastApply.revision == release.Digest && release.lastApply.state == fleetv1.ReleaseApplied
	switch {
	case release.asks > 0 && release.Digest != "":
	case release.isSettled():
		return r.link.Heartbeat() * 5 / 2
	case release.Digest == "", succeeded && (release.Question == "" || release.answered == release.Question): // It reports at each repair.
		return 3*max(release.reportInterval(), flux.ReportInterval) + r.PollInterval
	case release.heardTrouble || release.failed(): // Flux repeats those, but backs off for up to 15 minutes.
		return release.Timeout + 2*flux.ReportInterval
	}
	return release.Timeout + 3*r.link.PollInterval
}

// pursueSilentReleases asks for the reports that are overdue, and marks the releases for which that has not helped. It reports whether it
// did either. It is called when the hub hears from the cluster, so a cluster that is offline has none marked.
func (r *Record) pursueSilentReleases(now time.Time) (changed bool) {
	if r.IndexFailure.Reason != "" || r.Fault != (Fault{}) {
		return false // No request would reach the cluster.
	}
	for _, last := range r.Releases {
		// A release that the index leaves as it is may not be on the cluster at all.
		if last.notReportedSince != nil || !last.published || last.Digest == "" && last.has == nil || last.Removed() {
			continue
		}
		since := time.Unix(max(int64(last.heardAt), int64(last.askedAt), r.contact.unbrokenSince.Unix()), 0)
		if now.Sub(since) <= r.patience(last) {
			continue
		}
		release := last.draft()
		if release.Digest != "" && release.asks < maxAsks {
			release.ask(now)
		} else {
			release.markUnreported(r.contact.unbrokenSince)
		}
		r.replaceRelease(&release)
		changed = true
	}
	return changed
}

// markUnreported gives up on a release. heardSince is when the hub began to hear from its cluster.
func (r *ReleaseRecord) markUnreported(heardSince time.Time) {
	since := metav1.Unix(int64(r.heardAt), 0)
	if r.heardAt == 0 {
		since = metav1.Unix(heardSince.Unix(), 0)
	}
	r.notReportedSince, r.asks, r.askedAt = &since, 0, 0
}
