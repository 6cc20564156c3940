package delivery

import (
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// describe turns built artifacts into the publication for the Publisher and the entries for the state store.
func describe(packed artifact.Set, planned plan.Plan, record *state.Record) (artifact.Publication, []state.Entry) {
	publication, entries := artifact.Publication{Index: packed.Index}, make([]state.Entry, len(planned.Decisions))
	for i := range planned.Decisions {
		decision, content := &planned.Decisions[i], packed.Releases[i]
		last := record.Release(decision.Release)
		entries[i] = entryOf(decision, content, planned.Shared)
		if entries[i].Offered != nil {
			publication.Releases = append(publication.Releases, content)
		} else if content != nil {
			publication.Held = append(publication.Held, content)
		}
		if last == nil {
			continue
		}
		// A cluster that keeps what it has may still have to fetch a version that it failed on, or has not reported on.
		for _, version := range last.Uses() {
			if version != nil && !decision.Action.Commands() && version.Digest != last.Applied() && !slices.Contains(publication.Applied, version.Digest) {
				publication.Applied = append(publication.Applied, version.Digest)
			}
		}
		if last.Applied() != "" && last.Applied() != entries[i].Digest {
			publication.Applied = append(publication.Applied, last.Applied())
		}
		if content != nil && last.PullFailed() && last.Status().Revision == content.Digest {
			publication.Unpullable = append(publication.Unpullable, content)
		}
	}
	if record.IndexPullFailed {
		publication.Unpullable = append(publication.Unpullable, packed.Index)
	}
	return publication, entries
}

// entryOf returns what the index says about a release. shared names the objects that are in several releases.
func entryOf(d *plan.Decision, content *artifact.Artifact, shared string) state.Entry {
	entry := state.Entry{
		Name: d.Release, SyncedObject: d.SyncedObject, Removing: d.Removal != "", Shared: shared,
		Staged: d.Staged, Promoted: d.Promoted, PromotedGoal: d.PromotedGoal, ReportInterval: max(d.Options.Interval(), d.Options.Timeout),
		Stable: d.Stable, Question: d.Question, KeptAt: d.KeptAt, Ramped: d.Ramped, Input: d.Input, Wants: d.Wants, Timeout: d.Options.Timeout,
	}
	switch {
	case d.Why.Holds():
		entry.Obstacle = state.Obstacle{State: fleetv1.ReleaseHeld, Reason: d.Why.Reason, Message: message.Printable(d.Why.Message)}
	case d.Why.Waits():
		entry.Obstacle = state.Obstacle{State: fleetv1.ReleaseWaiting, Reason: d.Why.Reason, Message: message.Printable(d.Why.Message)}
	}
	if d.Action == plan.Keep || d.Action == plan.Omit {
		return entry
	}
	entry.Offered = new(d.Version(content.Digest))
	if !d.Staged && !d.Ramped {
		entry.Offered.ContentHash = "" // Nothing waits for a change of packing, so the status is spared it.
	}
	if d.Action.Commands() {
		entry.Digest = content.Digest
	}
	return entry
}
