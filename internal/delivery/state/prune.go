package state

import "regexp"

const pruneFailedAdvice = "; before 2.9, Flux does not try again: sync the object once more, and then remove it"

// prunedObject matches a line in which Flux names an object that it has deleted, or left because it is marked to be kept.
var prunedObject = regexp.MustCompile(`(?m)^\w+/\S+ (?:deleted|skipped)$`)

// pruneFailed reports whether an object that has left the cluster's revision may still be there.
func (r *ReleaseRecord) pruneFailed() bool {
	return r.failedPrune != nil && r.failedPrune.revision == r.lastApply.revision && r.isCurrent(r.lastApply.revision)
}

// notePruneFailure follows a report of the release's Kustomization that counted.
func (r *ReleaseRecord) notePruneFailure(next report) {
	if next.ofPrune {
		r.failedPrune = new(r.lastApply)
	} else if !r.pruneFailed() {
		r.failedPrune = nil
	}
}

// notePrune records an event in which Flux lists what a prune has deleted, and reports whether that ends a failure.
// Flux sends one only if the whole prune worked.
func (r *ReleaseRecord) notePrune(event *Event) bool {
	if !r.pruneFailed() || !event.listsObjects() || event.revision() != r.failedPrune.revision || !prunedObject.MatchString(event.Message) {
		return false
	}
	r.failedPrune = nil
	return true
}
