package state

import (
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// The reasons for which an event is ignored.
const (
	ignoredNoOutcome      = "it reports no outcome of a pull or an apply of Tender's objects"
	ignoredUnknownRelease = "the cluster's index has no such release"
	ignoredOtherRevision  = "it is about a revision that the cluster is not offered"
	ignoredOutdated       = "the hub already has a later or more conclusive report"
	ignoredTooFrequent    = "the cluster's reports on this revision keep changing, so the hub waits before it records another"
)

// heard is a report, with what else its event says.
type heard struct {
	report
	at position
	// about is the version that the event names. It is nil if it names none that the hub knows.
	about *rollout.Version
	// mark is zero if the event has none.
	mark flux.Mark
	// question is the one that it answers, if any.
	question string
}

// effect is what an event has done to a record.
type effect struct {
	changed, reindex bool
	// ignored says why its report did not count.
	ignored string
}

// IdentifyWith tells the Store how to find a SyncedObject's rollout, or nil, by which it knows the revision that a report names.
func (s *Store) IdentifyWith(rolloutOf func(syncedObject types.NamespacedName) *rollout.Rollout) {
	s.rolloutOf.Store(&rolloutOf)
}

// identify returns the version that an event names, or nil, and the event's Mark.
func (s *Store) identify(namespace string, event *Event) (*rollout.Version, flux.Mark) {
	mark, marked := flux.ParseMark(event.Metadata.Mark, event.revision())
	rolloutOf := s.rolloutOf.Load()
	if !marked || rolloutOf == nil || len(event.Metadata.Mark) > maxMark {
		return nil, flux.Mark{}
	}
	version := rollout.Version{SyncedObject: mark.SyncedObject, Empty: mark.Removal != "", Digest: event.revision()}
	if r := (*rolloutOf)(types.NamespacedName{Namespace: namespace, Name: mark.SyncedObject}); r != nil {
		version.Number = r.Identify(rollout.Revision{Number: mark.Number, Hash: mark.Hash})
	}
	if version.Number == 0 && !version.Empty {
		return nil, mark
	}
	return sharedVersions.Pointer(version), mark
}

// maxMark is more than the length of any Mark that the hub writes.
const maxMark = 512

// Report records an event that was signed with the cluster's token of that generation. If the event does not count, it also returns why.
func (s *Store) Report(cluster types.NamespacedName, generation int64, event *Event) (counted bool, whyIgnored string) {
	outcome, hasOutcome := event.report()
	next := heard{report: outcome, at: positionOf(event, s.Now()), question: event.Metadata.Question}
	if hasOutcome {
		next.about, next.mark = s.identify(cluster.Namespace, event)
	}
	name, ofRelease := strings.CutPrefix(event.InvolvedObject.Name, flux.ReleasePrefix)
	ofRelease = ofRelease && event.InvolvedObject.Namespace == flux.Namespace && event.Metadata.Release == ""

	whyIgnored = ignoredUnknownRelease
	s.update(cluster, func(record *Record) (changed, reindex bool) {
		now, ofRelease := s.Now(), ofRelease && record.Release(name) != nil
		listing := effect{ignored: ignoredNoOutcome}
		if ofRelease {
			listing = record.noteListing(name, event, next, now)
		} else if event.InvolvedObject.Name == flux.RootName && record.noteCreations(event) {
			listing.reindex, record.learned = true, now
		}
		record.resumed.sendsEvents = true
		changed, reindex = s.recordContact(record, generation)
		changed = record.confirmSuccesses(now, false) || changed

		result := effect{ignored: ignoredUnknownRelease}
		switch {
		case event.Metadata.Release != "" && event.InvolvedObject.Namespace == flux.Namespace:
			result = record.reportOfHelm(event, next.at, now)
		case !hasOutcome:
			result.ignored = listing.ignored
		case event.InvolvedObject.Name == flux.RootName:
			result = record.reportOnIndex(next, now)
		case event.InvolvedObject.Name == flux.HeartbeatName:
			result = record.noteHeartbeat(next, now)
		case event.InvolvedObject.Name == flux.RetiredName:
			result = record.reportOnOrphanedCharts(next.report, now)
		case ofRelease:
			result = record.reportOnRelease(name, next, now)
		}
		whyIgnored = result.ignored
		// After each failed pull, the publisher checks whether the registry has lost the artifact.
		reindex = reindex || listing.reindex || result.reindex || result.ignored == "" && next.reason == fleetv1.ReleasePullFailed
		return changed || listing.changed || result.changed || reindex, reindex
	})
	return whyIgnored == "", whyIgnored
}

// noteListing records what any event about a release shows: that Flux still works on it, and what it has repaired or pruned.
func (r *Record) noteListing(name string, event *Event, next heard, now time.Time) (result effect) {
	last := r.Release(name)
	release := last.draft()
	release.noteEvent(next.report, now)
	if !release.notePrune(event, next.report) && !release.noteDrift(event, next.at) {
		result.ignored = ignoredNoOutcome
	}
	// A replacement machine installs a settled release without a report, and the hub needs one to put its later events in order.
	if last.isSettled() && last.asks == 0 && event.listsObjects() && last.applyAt != (position{}) && next.at.uid != last.applyAt.uid {
		release.ask(now)
	}
	result.changed = release.notReportedSince != last.notReportedSince || release.drift != last.drift || release.failedPrune != last.failedPrune
	result.reindex = release.Removed() && !last.Removed()
	r.replaceRelease(&release)
	return result
}

func (r *Record) reportOnIndex(next heard, now time.Time) (result effect) {
	failure, pullFailed := r.IndexFailure, r.IndexPullFailed
	isPullFailure := next.reason == fleetv1.ReleasePullFailed
	switch {
	case !r.acceptIndexReport(next.report, next.at):
		result.ignored = whyNotAccepted(isPullFailure || next.revision == r.Index)
	case r.IndexFailure != failure && !r.index.pace.allows(failure.Reason != "", r.IndexFailure.Reason != "", now):
		r.IndexFailure, result.ignored = failure, ignoredTooFrequent
	case !isPullFailure:
		result.changed = r.noteFetch(now)
	}
	result.changed = result.changed || r.IndexFailure != failure || r.IndexPullFailed != pullFailed
	return result
}

func (r *Record) reportOnRelease(name string, next heard, now time.Time) effect {
	last := r.Release(name)
	release := last.draft()
	if next.revision == last.Digest {
		next.revision = last.Digest // The record then keeps no copy of a string that thousands of clusters have.
	}
	switch {
	case last.mayBeLate(next) && now.Sub(r.resumed.heardSince) < maxEventDelay:
		return effect{ignored: ignoredOutdated}
	case !release.accept(next):
		return effect{ignored: whyNotAccepted(last.isCurrent(next.revision))}
	case !release.keepsPace(last, now):
		return effect{ignored: ignoredTooFrequent}
	}
	return r.commit(last, &release, now)
}

// commit replaces a release's record with a draft that has accepted a report.
func (r *Record) commit(last, release *ReleaseRecord, now time.Time) effect {
	result := effect{changed: release.Status() != last.Status() || release.Staged && release.versions != last.versions, reindex: release.Removed()}
	if release.tellsMoreThan(last) {
		r.learned, result.reindex = now, result.reindex || r.waitsForReports()
	}
	r.replaceRelease(release)
	return result
}

// whyNotAccepted returns the reason for ignoring a report on a known release or on the index.
func whyNotAccepted(aboutCurrentRevision bool) string {
	if aboutCurrentRevision {
		return ignoredOutdated
	}
	return ignoredOtherRevision
}
