package state

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// missedReports is how many reports on a release must fail to come before its status says so. Events are best effort.
const missedReports = 3

// noteEvent follows any outcome that the cluster reports for the release, even one that tells nothing new.
func (r *ReleaseRecord) noteEvent(next report, now time.Time) {
	if r.isCurrent(next.revision) {
		r.heardAt, r.heardSuccess, r.notReportedSince = uint32(now.Unix()), next.state == fleetv1.ReleaseApplied, nil
	}
}

// markUnreported marks the releases that the cluster has stopped reporting on, and reports whether it found a new one.
// It is called when the hub hears from the cluster, so a cluster that is offline has none marked.
func (r *Record) markUnreported(now time.Time) (changed bool) {
	for _, last := range r.Releases {
		// A release that the index leaves as it is may not be on the cluster at all.
		if last.notReportedSince != nil || !last.published || last.Digest == "" && last.has == nil || last.Removed() || r.IndexFailure.Reason != "" {
			continue
		}
		allowed := missedReports * cmp.Or(last.ReportInterval, flux.ReportInterval)
		if !last.heardSuccess {
			allowed = missedReports*max(last.ReportInterval, flux.ReportInterval) + r.PollInterval
		}
		since := time.Unix(int64(last.heardAt), 0)
		if now.Sub(since) <= allowed || now.Sub(r.contact.unbrokenSince) <= allowed {
			continue
		}
		if last.heardAt == 0 {
			since = r.contact.unbrokenSince
		}
		release := last.draft()
		release.notReportedSince, changed = new(metav1.Unix(since.Unix(), 0)), true
		r.replaceRelease(&release)
	}
	return changed
}
