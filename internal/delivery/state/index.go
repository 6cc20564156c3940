package state

import (
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// indexReports is what a cluster has said about its index, beside the exported fields of Record.
type indexReports struct {
	// pulled is the last index that the cluster is known to have.
	pulled          string
	applyAt, pullAt position
	// servedSince is the Unix time at which this process first published an index for the cluster.
	servedSince int64
	pace        pace
}

// acceptIndexReport records a report on the index, and returns false if it is about another index or out of date.
func (r *Record) acceptIndexReport(next report, at position) bool {
	failed := next.state == fleetv1.ReleaseFailed
	switch {
	case next.ofPull && failed:
		return r.acceptIndexPullFailure(next.message, at)
	case next.revision != r.Index:
		return false
	case next.ofPull:
		if !at.follows(r.index.pullAt) {
			return false
		}
		r.index.pullAt.advance(at)
		if r.IndexFailure.Reason == fleetv1.ReleasePullFailed {
			r.IndexFailure = Failure{}
		}
	default:
		if !at.follows(r.index.applyAt) {
			return false
		}
		r.index.applyAt.advance(at)
		if failed {
			r.setIndexFailure(fleetv1.ReleaseApplyFailed, "the cluster cannot apply its index: "+next.message)
		} else {
			r.IndexFailure = Failure{}
		}
	}
	r.index.pulled, r.IndexPullFailed = r.Index, false
	return true
}

// acceptIndexPullFailure has no digest to check, because the index is pulled by its tag.
func (r *Record) acceptIndexPullFailure(message string, at position) bool {
	// Flux sends the report of a poll that failed while no manager ran as soon as one does.
	if !at.follows(r.index.pullAt) || at.sent < r.index.servedSince {
		return false
	}
	r.index.pullAt.advance(at)
	r.IndexPullFailed = true
	// A cluster that has all that it is offered misses nothing. Polls fail at every restart of the hub, and that must cost no write.
	if r.index.pulled != r.Index && r.AwaitsOutcome() {
		r.setIndexFailure(fleetv1.ReleasePullFailed, "the cluster cannot pull its index: "+message)
	}
	return true
}

func (r *Record) setIndexFailure(reason fleetv1.ReleaseReason, message string) {
	if !sameButForNumbers(message, r.IndexFailure.Message) {
		r.IndexFailure = Failure{reason, message}
	}
}
