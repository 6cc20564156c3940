package state

import (
	"cmp"
	"regexp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

const pruneFailedAdvice = "; before 2.9, Flux does not try again: sync the object once more, and then remove it"

// prunedObject matches a line in which Flux names an object that it has deleted, or left because it is marked to be kept.
var prunedObject = regexp.MustCompile(`(?m)^\w+/\S+ (?:deleted|skipped)$`)

// pruneFailed reports whether an object that has left the cluster's revision may still be there.
func (r *ReleaseRecord) pruneFailed() bool {
	return r.failedPrune != nil && r.failedPrune.revision == cmp.Or(r.Digest, r.lastApply.revision)
}

// notePrune records an event that tells of a failed prune, or that lists what a prune has deleted, and reports whether it is the second.
// Flux sends either only once, and a list only if the whole prune worked, so they count in whichever order they come.
func (r *ReleaseRecord) notePrune(event *Event, next report) (listed bool) {
	switch revision := event.revision(); {
	case !r.isCurrent(revision) || revision == r.pruned || len(revision) > maxRevision:
	case event.listsObjects() && prunedObject.MatchString(event.Message):
		listed = r.pruneFailed()
		r.failedPrune, r.pruned = nil, revision
	case next.reason == fleetv1.ReleasePruneFailed && !r.pruneFailed():
		r.failedPrune = &next
	}
	return listed
}

// forgetOtherPrunes follows a report of the release's Kustomization that counted.
func (r *ReleaseRecord) forgetOtherPrunes(revision string) {
	if r.pruned != revision {
		r.pruned = ""
	}
	if r.failedPrune != nil && r.failedPrune.revision != revision {
		r.failedPrune = nil
	}
}
