package state

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// Event is what Flux's notification-controller posts.
type Event struct {
	InvolvedObject struct {
		Kind            string    `json:"kind"`
		Namespace       string    `json:"namespace"`
		Name            string    `json:"name"`
		UID             types.UID `json:"uid,omitempty"`
		ResourceVersion string    `json:"resourceVersion,omitempty"`
	} `json:"involvedObject"`
	Severity  string    `json:"severity"`
	Timestamp time.Time `json:"timestamp"`
	Message   string    `json:"message"`
	Reason    string    `json:"reason"`
	Metadata  struct {
		Revision     string `json:"revision"`
		CommitStatus string `json:"commit_status"`
		// Digest is the one that a release's OCIRepository pins. The index puts it there, because a failed pull names no revision.
		Digest string `json:"digest,omitempty"`
	} `json:"metadata"`
}

// maxRevision is the length of a SHA-256 digest. A held release shows the revision that the cluster reports, so it must be bounded.
const maxRevision = len("sha256:") + 64

// report is what one event says about a release or about the index.
type report struct {
	revision, message string
	// state is Applied for a pull that worked, too.
	state fleetv1.ReleaseState
	// ofPull is true for an event of the OCIRepository, and false for one of the Kustomization.
	ofPull bool
	// ofPrune says that what failed was deleting the objects that have left the release.
	ofPrune bool
}

// revision returns the digest that an event is about. An artifact that is pulled by tag has the revision <tag>@<digest>.
func (e *Event) revision() string {
	return e.Metadata.Revision[strings.IndexByte(e.Metadata.Revision, '@')+1:]
}

// listsObjects reports whether this is an event in which Flux may name the objects that an apply or a prune has changed.
func (e *Event) listsObjects() bool {
	return e.InvolvedObject.Kind == "Kustomization" && e.Severity == "info" && e.Reason == "Progressing"
}

// report returns false for an event that says nothing about the outcome. Most only tell of progress.
func (e *Event) report() (report, bool) {
	revision, failed, kind := e.revision(), e.Severity == "error", e.InvolvedObject.Kind
	var r report
	switch {
	case kind == "OCIRepository" && failed:
		r = report{revision: e.Metadata.Digest, state: fleetv1.ReleaseFailed, message: message.Printable(e.Message), ofPull: true}
	case kind == "OCIRepository" && revision != "":
		r = report{revision: revision, state: fleetv1.ReleaseApplied, ofPull: true}
	case kind != "Kustomization" || revision == "":
		return report{}, false
	case failed && e.Reason == "PruneFailed":
		r = report{revision: revision, state: fleetv1.ReleaseFailed, message: explainFailure(e.Message + pruneFailedAdvice), ofPrune: true}
	case failed:
		r = report{revision: revision, state: fleetv1.ReleaseFailed, message: explainFailure(e.Message)}
	case e.Severity == "info" && e.Reason == "ReconciliationSucceeded" && e.Metadata.CommitStatus == "update":
		r = report{revision: revision, state: fleetv1.ReleaseApplied}
	case e.Reason == "DependencyNotReady":
		r = report{revision: revision, state: fleetv1.ReleasePending, message: "waiting for a release in dependsOn to be applied"}
	default:
		return report{}, false
	}
	return r, e.InvolvedObject.Namespace == flux.Namespace && len(r.revision) <= maxRevision && message.Printable(r.revision) == r.revision
}

// The reasons for which an event is ignored.
const (
	ignoredNoOutcome      = "it reports no outcome of a pull or an apply of Tender's objects"
	ignoredUnknownRelease = "the cluster's index has no such release"
	ignoredOtherRevision  = "it is about a revision that the cluster is not offered"
	ignoredOutdated       = "the hub already has a later or more conclusive report"
	ignoredTooFrequent    = "the cluster's reports on this revision keep changing, so the hub waits before it records another"
)

// Report records an event that was signed with the cluster's token of that generation. If the event does not count, it also returns why.
func (s *Store) Report(cluster types.NamespacedName, generation int64, event *Event) (counted bool, whyIgnored string) {
	next, hasOutcome := event.report()
	at := positionOf(event, s.Now())
	releaseName, ofRelease := strings.CutPrefix(event.InvolvedObject.Name, flux.ReleasePrefix)
	pullFailure := next.ofPull && next.state == fleetv1.ReleaseFailed

	whyIgnored = ignoredUnknownRelease
	s.update(cluster, func(record *Record) (changed, reindex bool) {
		var listed bool
		if last := record.Release(releaseName); ofRelease && last != nil && event.InvolvedObject.Namespace == flux.Namespace {
			release := last.draft()
			release.noteEvent(next, s.Now())
			listed = release.notePrune(event, next) || release.noteDrift(event, at)
			changed = release.notReportedSince != last.notReportedSince || release.drift != last.drift || release.failedPrune != last.failedPrune
			reindex = release.Removed() && !last.Removed()
			record.replaceRelease(&release)
		}
		contactChanged, newToken := s.recordContact(record, generation)
		changed, reindex = record.confirmSuccesses(s.Now(), false) || contactChanged || changed, reindex || newToken
		switch last := record.Release(releaseName); {
		case listed:
			counted = true
		case !hasOutcome:
			whyIgnored = ignoredNoOutcome
		case event.InvolvedObject.Name == flux.RootName:
			whyIgnored = whyNotAccepted(pullFailure || next.revision == record.Index)
			failure, pullFailed := record.IndexFailure, record.IndexPullFailed
			counted = record.acceptIndexReport(next, at)
			if record.IndexFailure != failure && !record.index.pace.allows(failure != "", record.IndexFailure != "", s.Now()) {
				record.IndexFailure, counted, whyIgnored = failure, false, ignoredTooFrequent
			}
			changed = counted && !pullFailure && record.noteFetch() || changed || record.IndexFailure != failure || record.IndexPullFailed != pullFailed
		case ofRelease && last != nil:
			whyIgnored = whyNotAccepted(last.isCurrent(next.revision))
			release := last.draft()
			if next.revision == last.Digest {
				next.revision = last.Digest // The record then keeps no copy of a string that thousands of clusters have.
			}
			if counted = release.accept(next, at); counted && !release.keepsPace(last, s.Now()) {
				counted, whyIgnored = false, ignoredTooFrequent
			}
			if counted {
				changed = changed || release.Status() != last.Status() || release.Staged && release.versions != last.versions
				reindex = reindex || release.Removed()
				if release.tellsMoreThan(last) {
					record.learned, reindex = s.Now(), reindex || record.waitsForReports()
				}
				record.replaceRelease(&release)
			}
		}
		// After each failed pull, the publisher checks whether the registry has lost the artifact.
		reindex = reindex || counted && pullFailure
		return changed || reindex, reindex
	})
	if counted {
		return true, ""
	}
	return false, whyIgnored
}

// whyNotAccepted returns the reason for ignoring a report on a known release or on the index.
func whyNotAccepted(aboutCurrentRevision bool) string {
	if aboutCurrentRevision {
		return ignoredOutdated
	}
	return ignoredOtherRevision
}
