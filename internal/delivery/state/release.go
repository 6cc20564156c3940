package state

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/intern"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// Entry is what a cluster's index says about one release.
type Entry struct {
	Name, SyncedObject string
	// Digest is what the index tells the cluster to run. It is empty if the index leaves the release as it is.
	Digest string
	// Obstacle says why the release is held or waits. It is zero if it does neither.
	Obstacle Obstacle
	// Offered is the version that the index names. If Digest is empty, only a machine that lacks the release installs it. It may be nil.
	Offered *rollout.Version
	// PromotedGoal is the digest that a promotion covers, for as long as it has to wait for something other than a window.
	PromotedGoal string
	// Shared has a line for each object that is in several of the cluster's releases.
	Shared string
	// RepairInterval is how often Flux applies the release again, and Timeout limits one attempt.
	RepairInterval, Timeout time.Duration
	// Reporting says which of its events the cluster sends.
	Reporting flux.Reporting
	// Question is set while the hub asks the cluster to check the release again.
	Question string
	// KeptAt is set while the hub may have been restored, and leaves the release as it is.
	KeptAt string
	// Input is the cause of a change with no revision that the cluster has yet to get. Wants is the digest that awaits its turn.
	Input fleetv1.ChangedInput
	Wants string
	// Helm is what the cluster may have of the release under Helm, or nil.
	Helm *fleetv1.HelmStatus
	// Stable is the number of the SyncedObject's stable revision, under a strategy.
	Stable int32
	// Ramped says that a change with no revision ramps up.
	Ramped bool
	// Staged says that the release follows a RolloutStrategy, and Promoted that this offer is exempt from its windows.
	Staged, Promoted bool
	// Rechecks says that a release under Helm checks its own health, until a report ends that.
	Rechecks bool
	// Removing says that the cluster is to prune the release.
	Removing bool
}

// Obstacle is what keeps a cluster from being offered a release's goal.
type Obstacle struct {
	// State is Held or Waiting.
	State   fleetv1.ReleaseState
	Reason  fleetv1.ReleaseReason
	Message string
}

// Held says why the release is held. It is empty if it is not.
func (e *Entry) Held() string { return e.Obstacle.messageIf(fleetv1.ReleaseHeld) }

// Waiting says what the release waits for. It is empty if it does not wait.
func (e *Entry) Waiting() string { return e.Obstacle.messageIf(fleetv1.ReleaseWaiting) }

func (o Obstacle) messageIf(state fleetv1.ReleaseState) string {
	if o.State != state {
		return ""
	}
	return o.Message
}

// OverLimit reports whether the release is not in the index at all.
func (e *Entry) OverLimit() bool { return e.Obstacle.Reason == fleetv1.ReleaseOverLimit }

// reportInterval is the longest that Flux goes without a report on a release that is not settled.
func (e *Entry) reportInterval() time.Duration { return max(e.RepairInterval, e.Timeout) }

func (e *Entry) awaitsWindow() bool { return e.Obstacle.Reason == fleetv1.ReleaseAwaitingWindow }

func (e *Entry) awaitsTurn() bool {
	return e.Obstacle.Reason == fleetv1.ReleaseAwaitingTurn || e.Obstacle.Reason == fleetv1.ReleaseRampStopped
}

// ReleaseRecord is one release of an index, with what the cluster last said about it. There is one for each release of each cluster,
// so it holds only the times, and points at the rest. Edit a draft of it, and never the record itself.
type ReleaseRecord struct {
	*standing
	times
}

// standing is the part of a ReleaseRecord that most clusters have in common, and share.
type standing struct {
	Entry
	reported
	versions
}

// times is the part of a ReleaseRecord that differs between clusters. It carries over from one index to the next.
type times struct {
	// applyAt is the position of the Kustomization's last accepted report. It is kept when that is dropped, so that no older event counts.
	applyAt position
	// appliedAt is the Unix time at which the running version was first reported, or 0.
	appliedAt uint32
	// heardAt is the Unix time of the last sign that the cluster works on the release: an event, or the offer if there has been none since.
	heardAt uint32
	// pace slows down the reports that keep changing what the status says about one offer.
	pace pace
}

var (
	standings      intern.Table[standing]
	sharedVersions intern.Table[rollout.Version]
)

// draft returns a copy that may be edited.
func (r *ReleaseRecord) draft() ReleaseRecord { return ReleaseRecord{new(*r.standing), r.times} }

// finish turns a draft into a record.
func (r *ReleaseRecord) finish() *ReleaseRecord {
	return &ReleaseRecord{standings.Pointer(*r.standing), r.times}
}

// reported is what a cluster has said about a release. It carries over from one index to the next.
type reported struct {
	// lastApply is the last report of the Kustomization that counted.
	lastApply report
	// failedPull is the last report of the OCIRepository, for as long as that is a failure, and otherwise nil.
	// Copies of a record share it.
	failedPull *report
	// pullAt is to the OCIRepository what applyAt is to the Kustomization. Flux is told to report only failed pulls, so it is usually zero.
	pullAt position
	// failedPrune is the report of a prune that failed, until Flux lists what it has deleted. Before 2.9, Flux forgets the objects
	// that it could not delete, and its retry succeeds. It is nil if there is none. Copies of a record share it.
	failedPrune *report
	// helmFailure is the last reason that Helm, or the pull of its chart, has given for a failure of this offer. Copies of a record share it.
	helmFailure *report
	// pruned is the revision at which Flux has listed that.
	pruned string
	// applied is the last revision that the cluster applied.
	applied string

	// heardTrouble says that the event at heardAt was no success.
	heardTrouble bool
	// asks counts how often the hub has asked for a report since then, and askedAt is the Unix time at which it last did.
	asks    uint8
	askedAt uint32
	// notReportedSince and drift are nil unless the status shows them. Copies of a record share them.
	notReportedSince *metav1.Time
	drift            *fleetv1.Drift
}

func (r *ReleaseRecord) equals(other *ReleaseRecord) bool {
	return r.times == other.times && *r.standing == *other.standing
}

// decisiveReport is the report that gives the release its state.
func (r *ReleaseRecord) decisiveReport() *report {
	switch {
	case r.PullFailed():
		return r.failedPull
	case r.pruneFailed() && r.lastApply.state != fleetv1.ReleaseFailed:
		return r.failedPrune
	}
	return &r.lastApply
}

// Applied is the last revision that the cluster is known to have applied.
func (r *ReleaseRecord) Applied() string { return r.applied }

// PullFailed reports whether the cluster has said that it cannot pull the release, and has not pulled it since.
func (r *ReleaseRecord) PullFailed() bool {
	return r.failedPull != nil && r.isCurrent(r.failedPull.revision)
}

// Removed reports whether the cluster has confirmed the removal.
func (r *ReleaseRecord) Removed() bool {
	applied := r.Digest != "" && r.lastApply.revision == r.Digest && r.lastApply.state == fleetv1.ReleaseApplied
	return r.Removing && applied && !r.pruneFailed() && !r.Helm.InHandover()
}

// isCurrent reports whether a revision is the one that the cluster should be on. The index pins
// none for a release that is held or kept: the cluster stays on whichever it saw last, and only its events tell which.
func (r *ReleaseRecord) isCurrent(revision string) bool {
	return revision != "" && (r.Digest == "" || revision == r.Digest)
}

// accept records an event's report, and returns false if it is about another revision or out of date.
func (r *ReleaseRecord) accept(next heard) bool {
	switch {
	case !r.isCurrent(next.revision):
		return false
	case next.ofPull:
		return r.acceptPull(next.report, next.at)
	}
	return r.acceptApply(next)
}

func (r *ReleaseRecord) acceptPull(next report, at position) bool {
	failed := next.state == fleetv1.ReleaseFailed
	pulledSince := r.isCurrent(r.lastApply.revision) && !at.follows(r.applyAt)
	if !at.follows(r.pullAt) || failed && pulledSince {
		return false
	}
	r.pullAt.advance(at)
	if failed {
		next.message = message.Shorten("the cluster cannot pull the release: "+next.message, message.MaxLength)
		failure := ptr.Deref(r.failedPull, report{})
		failure.replace(next)
		r.failedPull = &failure
	} else {
		r.failedPull = nil
	}
	return true
}

func (r *ReleaseRecord) acceptApply(next heard) bool {
	last, at := r.lastApply, next.at
	if next.reason == fleetv1.ReleaseHelmMissing && r.Helm != nil && r.Helm.Namespace == "" {
		next.state, next.message = fleetv1.ReleasePending, "" // It has no HelmRelease to let go of, and the next plan leaves that step out.
	}
	// A release that waits while its dependency is updated is still as applied, or as failed, as it was.
	waitsAgain := next.state == fleetv1.ReleasePending && next.revision == last.revision && last.state != fleetv1.ReleasePending
	// A held release does not return to the revision from before its failure, unless the cluster had that in hand already.
	goesBack := r.Digest == "" && last.state == fleetv1.ReleaseFailed && next.revision != last.revision && next.revision == r.applied
	if !at.follows(r.applyAt) || waitsAgain || goesBack && at.compareVersions(r.applyAt) <= 0 {
		return false
	}
	r.applyAt.advance(at)
	r.lastApply.replace(r.explainedByHelm(next.report))
	r.forgetOtherPrunes(next.revision)
	r.noteReport(next)
	if next.state == fleetv1.ReleaseApplied {
		r.applied = next.revision
	}
	// The Kustomization has the artifact, so the pull has worked, even if the event that said so was lost.
	if r.failedPull != nil && next.revision == r.failedPull.revision && at.follows(r.pullAt) {
		r.failedPull = nil
	}
	return true
}

// replace keeps the wording of a failure that recurs, so that it is not written again.
func (r *report) replace(next report) {
	if next.revision == r.revision && sameButForNumbers(next.message, r.message) {
		next.message = r.message
	}
	*r = next
}

// isOvertaken reports whether the index pins another revision than the one of a report.
func (r *ReleaseRecord) isOvertaken(last *report) bool {
	return last != nil && last.revision != "" && !r.isCurrent(last.revision)
}
