package state

import (
	"regexp"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// The state of a release under Helm comes from its Kustomization, like that of any other, because only that names a revision.
// The events of its HelmRelease and its chart add why it has failed, and what has drifted.

var (
	lacksHelm  = regexp.MustCompile(`no matches for kind "HelmRelease"`)
	oldHelm    = regexp.MustCompile(`^HelmRelease/` + flux.Namespace + `/tender\S+ dry-run failed.*field not declared in schema`)
	silentHelm = regexp.MustCompile(`^health check failed.*HelmRelease/` + flux.Namespace + `/tender`)
	// checksHealth matches the objects that come and go with a question.
	checksHealth = regexp.MustCompile(`^(HelmRelease|OCIRepository)/` + flux.Namespace + `/` + regexp.QuoteMeta(flux.GatePrefix))
)

const (
	helmMissing      = "the cluster has no helm-controller: add it with `flux install`, or deliver the chart with `tenderctl sync --render`"
	oldHelmAdvice    = "; a chart needs Flux 2.9 or later: upgrade Flux, or deliver the chart with `tenderctl sync --render`"
	silentHelmAdvice = "; Helm has given no reason: check that helm-controller runs, and see `flux get helmreleases` on the cluster"
)

// reportOfHelm records an event of a release's HelmRelease, or of its chart.
func (r *Record) reportOfHelm(event *Event, at position, now time.Time) effect {
	last := r.Release(event.Metadata.Release)
	if last == nil {
		return effect{ignored: ignoredUnknownRelease}
	}
	release := last.draft()
	switch {
	case event.Reason == "DriftCorrected" && release.noteRepairs(event.Message, at):
	case event.Severity == "error":
		text, _, _ := strings.Cut(event.Message, "\n\nLast Helm logs:")
		next := report{state: fleetv1.ReleaseFailed, reason: fleetv1.ReleaseHelmFailed, ofPull: event.InvolvedObject.Kind == "OCIRepository"}
		if next.ofPull {
			text = "the cluster cannot pull the chart: " + text
		}
		next.message = message.Printable(helm.WithoutValues(text))
		failure := ptr.Deref(release.helmFailure, report{})
		if failure.replace(next); release.helmFailure == nil || failure != *release.helmFailure {
			release.helmFailure = &failure
		}
		release.noteEvent(report{revision: release.Digest}, now)
		switch current := release.lastApply; {
		case release.failed():
			release.lastApply = release.explainedByHelm(current)
		case release.Digest != "" && (current.revision != release.Digest || current.state != fleetv1.ReleaseApplied):
			// Some failures, such as that of an uninstall, reach the Kustomization only at its timeout.
			release.lastApply = report{revision: release.Digest, state: fleetv1.ReleasePending, message: failure.message}
		}
	default:
		return effect{ignored: ignoredNoOutcome}
	}
	if !release.keepsPace(last, now) {
		return effect{ignored: ignoredTooFrequent}
	}
	result := r.commit(last, &release, now)
	result.reindex = result.reindex || release.ChartPullFailed()
	return result
}

// reportOnOrphanedCharts forgets them once the cluster has said twice that it has suspended them, or that it has no Helm.
// Once is not enough, because a repair of the release that was under way may have undone the suspension.
func (r *Record) reportOnOrphanedCharts(next report, now time.Time) effect {
	switch {
	case next.revision != r.Index:
		return effect{ignored: ignoredOtherRevision}
	case next.state != fleetv1.ReleaseApplied && next.reason != fleetv1.ReleaseHelmMissing:
		return effect{ignored: ignoredNoOutcome}
	case r.suspendedAt.IsZero():
		r.suspendedAt = now
	}
	if now.Sub(r.suspendedAt) < flux.RetiredInterval/2 {
		return effect{}
	}
	r.OrphanedCharts, r.suspendedAt, r.learned = nil, time.Time{}, now
	return effect{changed: true, reindex: true}
}

// explainedByHelm returns a report of the Kustomization with Helm's own reason, if it is a failure of Helm. A success ends that reason.
func (r *ReleaseRecord) explainedByHelm(next report) report {
	switch {
	case next.state == fleetv1.ReleaseApplied:
		r.helmFailure = nil
	case r.helmFailure != nil && (next.reason == fleetv1.ReleaseHelmFailed || next.awaitedHelm):
		next.reason, next.message = fleetv1.ReleaseHelmFailed, r.helmFailure.message
	}
	return next
}

// ChartPullFailed reports whether the cluster has said that it cannot pull the release's chart.
func (r *ReleaseRecord) ChartPullFailed() bool { return r.helmFailure != nil && r.helmFailure.ofPull }
