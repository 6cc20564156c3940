package state

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// A cluster reports on a release until the hub has heard its success, and the next index then settles it. What an index asks for
// follows from the record alone, and almost wholly from the part that a status has. So a restart changes no index of a fleet at rest.

// NextLink returns what the next index says about the link, and sets the Reporting of each of its entries.
func (r *Record) NextLink(settings flux.LinkSettings, entries []Entry, now time.Time) flux.Link {
	restored := slices.ContainsFunc(entries, func(entry Entry) bool { return entry.KeptAt != "" })
	link, pins := linkFor(settings, r.longPollUnder(settings), r.IndexFailure, restored), fnv.New64a()
	for i := range entries {
		entry := &entries[i]
		next := draftOf(*entry)
		next.continueFrom(r, now)
		if entry.Reporting = next.wantedReporting(link); entry.Reporting.Watched {
			_, _ = fmt.Fprintln(pins, entry.Name, entry.Digest)
		}
	}
	link.Pins = fmt.Sprintf("pins-%x", pins.Sum64())
	return link
}

// linkFor returns a Link without its pins. The index's own events count while it fails, while a restored hub learns from them which
// releases the cluster lacks, and with a registry, where nothing else shows that it was fetched.
func linkFor(settings flux.LinkSettings, longPoll fleetv1.LongPollState, failure Failure, restored bool) flux.Link {
	link := flux.Link{LinkSettings: settings, IndexRole: flux.RoleQuietIndex, Slow: longPoll == fleetv1.LongPollWorking}
	link.LongPoll = link.Slow || longPoll == fleetv1.LongPollOffered
	if settings.Registry || failure.Reason != "" || restored {
		link.IndexRole = flux.RoleIndex
	}
	return link
}

func (r *ReleaseRecord) wantedReporting(link flux.Link) flux.Reporting {
	if r.Digest == "" {
		return flux.Reporting{Role: flux.RoleSettled} // It cannot be relabelled, so an Alert names it for its successes.
	}
	// A release stays watched while it is asked. Other pins would void the heartbeat that is on its way for the rest.
	runs := !r.Removing && !r.failed() && !r.pruneFailed() && r.notReportedSince == nil
	reporting := flux.Reporting{Role: flux.RolePending, AskedAt: r.askedAt, Watched: runs && (r.applied != "" || r.appliedAt != 0)}
	switch {
	case runs && r.asks == 0 && r.Question == "" && r.lastApply.revision == r.Digest && r.lastApply.state == fleetv1.ReleaseApplied:
		reporting.Role = flux.RoleSettled
	case r.RepairInterval <= link.SettlesWithin():
		reporting.Role = flux.RoleRelease // Its next repair may come before it is settled, and that must show drift.
	}
	return reporting
}

func (e *Entry) isSettled() bool { return e.Digest != "" && e.Reporting.Role == flux.RoleSettled }

func (e *Entry) offeredDigest() string {
	if e.Offered == nil {
		return ""
	}
	return e.Offered.Digest
}

// LinkOutdated reports whether the published index asks for other reports or polls than the hub now wants.
func (r *Record) LinkOutdated() bool {
	if r.FromStatus() || r.Fault != (Fault{}) {
		return false
	}
	restored := slices.ContainsFunc(r.Releases, func(release *ReleaseRecord) bool { return release.KeptAt != "" })
	link := linkFor(r.link.LinkSettings, r.LongPoll, r.IndexFailure, restored)
	link.Pins = r.link.Pins
	return link != r.link || slices.ContainsFunc(r.Releases, func(release *ReleaseRecord) bool {
		return release.wantedReporting(link) != release.Reporting
	})
}

// OnlySettles reports whether the next index differs from the last only in that it asks for fewer reports.
func (r *Record) OnlySettles(link flux.Link, entries []Entry) bool {
	link.Pins = r.link.Pins
	settles := false
	return link == r.link && slices.EqualFunc(r.Releases, entries, func(last *ReleaseRecord, next Entry) bool {
		settles = settles || next.isSettled() && !last.isSettled()
		sameOffer := last.Name == next.Name && last.Digest == next.Digest && last.offeredDigest() == next.offeredDigest()
		asksNoMore := next.isSettled() || next.Reporting == last.Reporting && next.Question == last.Question
		return sameOffer && asksNoMore
	}) && settles
}

// AwaitsOutcome reports whether the cluster has yet to say how one of its offers went.
func (r *Record) AwaitsOutcome() bool {
	return slices.ContainsFunc(r.Releases, func(release *ReleaseRecord) bool {
		state := release.outcome().State
		return state == fleetv1.ReleasePending || state == fleetv1.ReleaseRemoving
	})
}
