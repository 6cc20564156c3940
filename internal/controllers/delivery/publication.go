package delivery

import (
	"slices"

	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// describe turns built artifacts into the publication for the Publisher and the entries for the state store.
// The entries use the memory of buffer, which may be nil.
func describe(packed artifact.Set, releases []plan.Release, record *state.Record, buffer []state.Entry) (artifact.Publication, []state.Entry) {
	publication := artifact.Publication{Index: packed.Index, Releases: make([]*artifact.Artifact, 0, len(releases))}
	entries := slices.Grow(buffer[:0], len(releases))[:len(releases)]
	shared := plan.SharedNames(releases)
	for i := range releases {
		release, content, last := &releases[i], packed.Releases[i], record.ReleaseAt(i, releases[i].Name)
		entries[i] = entryOf(release, content)
		entries[i].Shared = shared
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
			if version != nil && release.Keeps() && version.Digest != last.Applied() && !slices.Contains(publication.Applied, version.Digest) {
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

// entryOf returns what the index says about a planned release.
func entryOf(release *plan.Release, content *artifact.Artifact) state.Entry {
	entry := state.Entry{
		Name: release.Name, SyncedObject: release.SyncedObject, Held: message.Printable(release.Held), Waiting: message.Printable(release.Waiting),
		Removing: release.Removing, OverLimit: release.OverLimit, Staged: release.Staged, Identified: release.Identified, AwaitsWindow: release.AwaitsWindow,
		Promoted: release.Promoted, PromotedGoal: release.PromotedGoal, ReportInterval: max(release.Options.Interval(), release.Options.Timeout),
	}
	if release.Keeps() && !release.Installs {
		return entry
	}
	if !release.Keeps() {
		entry.Digest = content.Digest
	}
	entry.Offered = content.Version(rollout.Version{SyncedObject: release.From, Number: release.Number, Empty: release.Removing, Digest: content.Digest})
	return entry
}
