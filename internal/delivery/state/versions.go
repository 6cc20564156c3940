package state

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// versions says which revisions of a release a cluster has, or may have. It carries over from one index to the next.
type versions struct {
	// has is the version that the cluster last reported on, and running the last that it applied.
	has, running *rollout.Version
	// ranBefore is the one that it applied before running. It is kept only for a release that ramps.
	ranBefore *rollout.Version
	// withdrawn is an offer that the index no longer makes, and that the cluster has not reported on.
	withdrawn *rollout.Version
	// withdrawnAt is the Unix time at which the last offer was withdrawn, or 0.
	withdrawnAt int64
	// wentSilentOn is the number of a revision that the cluster fetched, and then went silent.
	wentSilentOn int32
	// resumedAt is the number of the revision that the status showed as offered, until an index with a number has been compared with it.
	resumedAt int32
	// dueSince is the Unix time at which the release last stopped waiting for a window or its turn, or 0.
	dueSince uint32
	// answered is the last question that the cluster has answered with a success.
	answered string
	// lastReport says how the last report compares with what the hub expected. rendered is from its Mark, while that matters.
	lastReport rollout.Report
	rendered   uint64
	trial      trial
	// step is how far the cluster has come with the last offer.
	step step

	// failing says that has failed, and has not been applied since. failedBefore says that it has failed ever since the stable revision.
	failing, failedBefore bool
	// inDoubt says that the cluster may have something other than has and withdrawn.
	inDoubt bool
	// published says that this process published the release, and did not only read it from a status.
	published bool
	// keptBefore says that the status had KeptAt. Its digests may then be those that the hub could not explain.
	keptBefore bool
	// created says that Flux has had to create the release's Kustomization while it was kept.
	created bool
	// beforeContact says that the release was offered before the hub had ever heard from the cluster.
	beforeContact bool
}

// resumed is what a record was told by the Cluster's status when the manager started, and tracks when the cluster's own reports replace that.
type resumed struct {
	// connected is what the Cluster's status said.
	connected bool
	// lastChange is just after the status last recorded a change of a release.
	lastChange time.Time
	// heardSince is when the hub began to hear from the cluster, or zero.
	heardSince time.Time
	// fetchedAt is when the cluster first fetched an index of this process, or zero. Until then, its settled releases do not report.
	fetchedAt time.Time
	// complete says that the cluster has had the time to report on every release, so that a release with no report is not on the cluster.
	complete bool
	// mayBeRestored says that the status, or its absence, may be from a backup.
	mayBeRestored bool
	// sendsEvents says that an event has come, so that the lack of one means something.
	sendsEvents bool
}

func resumedFrom(cluster *fleetv1.Cluster) resumed {
	r := resumed{connected: meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ConnectedCondition)}
	if history := cluster.Status.Delivery.History; len(history) > 0 {
		r.lastChange = history[len(history)-1].Time.Add(time.Second) // The status has whole seconds.
	}
	return r
}

// hear notes a request from the cluster, and reports whether the reports on its releases have just become complete.
func (r *resumed) hear(now time.Time, wasConnected bool, releases []*ReleaseRecord) bool {
	switch {
	case r.complete:
		return false
	case r.heardSince.IsZero() || !wasConnected:
		r.heardSince = now
	}
	longest := flux.ReportInterval
	for _, release := range releases {
		longest = max(longest, release.reportInterval())
	}
	allowed := longest + maxEventDelay
	r.complete = now.Sub(r.heardSince) > allowed && (!r.mayBeRestored || !r.fetchedAt.IsZero() && now.Sub(r.fetchedAt) > allowed)
	return r.complete
}

// Known returns what the hub knows about one of the cluster's releases, for the next plan.
func (r *Record) Known(name string, now time.Time) rollout.Known {
	known := rollout.Known{InDoubt: !r.resumed.complete, FirstContact: !r.Joined(), PlannedAt: r.planned}
	release := r.Release(name)
	if r.FromStatus() {
		// After a restart, a promotion covers only what the status shows to have been waiting since before it.
		// The history does not say since when a release that fails has been waiting.
		known.PlannedAt = now
		if release != nil && release.Waiting() != "" && !release.failing && !r.resumed.lastChange.IsZero() {
			known.PlannedAt = r.resumed.lastChange
		}
	}
	if release == nil {
		known.Suspected = r.resumed.mayBeRestored && !r.resumed.hasHeardAll()
		return known
	}
	known.Restore = r.restoreOf(release)
	if release.Ramped || !release.published {
		known.Inputs = r.inputsOf(release)
	}
	known.Has, known.Offered, known.Withdrawn = release.has, release.Offered, release.withdrawn
	known.PromotedGoal, known.Running = release.PromotedGoal, release.running
	if release.lastApply.revision == release.Digest {
		known.Failure = release.lastApply.reason
	}
	known.Applied = release.has.HasDigest(release.applied) && !release.failing
	known.Exact, known.Promoted = release.published && release.Digest != "" && release.Offered != nil, release.Promoted && release.Offered != nil
	if release.has != nil {
		known.InDoubt = release.inDoubt
	} else if release.beforeContact && !r.resumed.complete {
		known.FirstContact = true
	}
	return known
}

// Healthy returns the number of the SyncedObject's revision that the cluster has applied last, unless it fails on that. Otherwise it returns 0.
func (r *ReleaseRecord) Healthy() int32 {
	if v := r.running; v != nil && !v.Empty && v.SyncedObject == r.SyncedObject && (!r.failing || !r.has.HasDigest(v.Digest)) {
		return v.Number
	}
	return 0
}

// Uses returns the versions that the cluster runs, has or is offered. Some may be nil.
func (r *ReleaseRecord) Uses() [4]*rollout.Version {
	return [...]*rollout.Version{r.has, r.running, r.withdrawn, r.Offered}
}

// FromStatus reports whether the releases are still those of the Cluster's status, because this process has published no index for it.
func (r *Record) FromStatus() bool { return r.planned.IsZero() }

// waitsForReports reports whether a report could change the cluster's next index.
func (r *Record) waitsForReports() bool {
	return slices.ContainsFunc(r.Releases, func(release *ReleaseRecord) bool {
		return release.Digest == "" || release.Waiting() != "" || release.Helm.InHandover() || release.Rechecks
	})
}

// tellsMoreThan reports whether a plan could differ with this record from one with an earlier record.
func (r *ReleaseRecord) tellsMoreThan(earlier *ReleaseRecord) bool {
	return r.has != earlier.has || r.withdrawn != earlier.withdrawn || r.inDoubt != earlier.inDoubt ||
		r.applied != earlier.applied || r.failing != earlier.failing || r.lastReport != earlier.lastReport
}

func sameRevision(a, b *rollout.Version) bool { return b != nil && a.Is(b.SyncedObject, b.Number) }

// draftOf returns a draft of the record for an entry of a new index, which knows nothing else yet.
func draftOf(entry Entry) ReleaseRecord { return ReleaseRecord{standing: &standing{Entry: entry}} }

// continueFrom carries over what the cluster has said about a release to a draft of its entry in a new index.
func (r *ReleaseRecord) continueFrom(record *Record, now time.Time) {
	if r.Offered != nil {
		r.Offered = sharedVersions.Pointer(*r.Offered)
	}
	last := record.Release(r.Name)
	if last == nil {
		last = &ReleaseRecord{standing: &standing{}}
	}
	r.reported, r.versions, r.times = last.reported, last.versions, last.times
	r.published, r.beforeContact = true, r.Offered != nil && (!record.Joined() || last.beforeContact)

	if last.Digest != r.Digest && r.Digest != "" {
		r.expectReports(now)
		r.pace, r.helmFailure = pace{}, nil
	} else if last.isSettled() && (r.Digest == "" || r.Question != "") {
		r.heardAt = uint32(now.Unix()) // The last heartbeat may be long ago.
	}
	r.doubtResumedReport(last)
	if last.awaitsWindow() && !r.awaitsWindow() || last.awaitsTurn() && !r.awaitsTurn() {
		r.dueSince = uint32(now.Unix())
	}
	if last.SyncedObject != r.SyncedObject {
		r.wentSilentOn = 0 // It is the number of another SyncedObject's revision.
	}

	offeredAgain := r.withdrawn.HasDigest(r.Digest)
	if last.Digest != r.Digest && last.Digest != "" && last.Offered != nil && !r.has.HasDigest(last.Digest) {
		r.withdraw(last.Offered, now)
	}
	r.explainHealthCheck(last)
	if r.Digest != "" && r.Offered != nil {
		r.noteOffer(last, offeredAgain)
	}
}

// explainHealthCheck says why an offer may take long, if it replaces one that the cluster has fetched and has not reported on.
// Flux finishes a health check before it turns to another revision.
func (r *ReleaseRecord) explainHealthCheck(last *ReleaseRecord) {
	if r.Digest != "" && last.Digest != r.Digest && r.withdrawn != nil && !r.withdrawn.HasDigest(r.Digest) && r.step == stepFetched {
		r.lastApply = report{
			revision: r.Digest, state: fleetv1.ReleasePending,
			message: "waiting for Flux to end its health check of the version before, which takes at most the release's timeout",
		}
	}
}

// doubtResumedReport drops a report that was read from a status, if the last manager may have offered something else since it wrote that.
// The cluster may have fetched that offer, so the report no longer holds even if the edit is reverted.
func (r *ReleaseRecord) doubtResumedReport(last *ReleaseRecord) {
	if r.resumedAt == 0 || r.Digest == "" || r.Offered == nil {
		return
	}
	if r.Digest != last.Digest || r.Offered.Number > r.resumedAt+1 {
		r.lastApply, r.resumedAt = report{}, 0
	} else if r.Offered.Number > 0 {
		r.resumedAt = 0
	}
}

// withdraw remembers an offer that the cluster may have fetched. Only the last is kept, so one of another revision leaves a doubt.
func (r *ReleaseRecord) withdraw(offer *rollout.Version, now time.Time) {
	r.inDoubt = r.inDoubt || r.withdrawn != nil && !sameRevision(r.withdrawn, offer)
	r.withdrawn, r.withdrawnAt = offer, now.Unix()
}

// noteOffer follows an index that tells the cluster to run a version. last is the release in the index before.
// offeredAgain says that this very offer had been withdrawn, as happens during a pause or a restart.
func (r *ReleaseRecord) noteOffer(last *ReleaseRecord, offeredAgain bool) {
	if !sameRevision(r.has, r.Offered) && (last.Digest == "" || !sameRevision(last.Offered, r.Offered)) {
		r.failedBefore = r.Staged && r.failing && !r.trial.counts && (r.failedBefore || r.has.Is(r.SyncedObject, r.Stable))
	}
	if last.Digest != r.Digest && !r.has.HasDigest(r.Digest) {
		r.trial = trial{input: r.Input, counts: r.Input != "" && (!r.failing || r.trial.counts)}
	}
	switch {
	case r.has.HasDigest(r.Digest) && r.lastApply.revision == r.Digest && r.lastApply.state != fleetv1.ReleasePending:
		// The last report still holds, so the cluster never fetched another offer. The content may have a new number.
		r.withdrawn = nil
		if r.Offered.Number > 0 || r.Offered.SyncedObject != r.has.SyncedObject {
			r.rename(r.Offered)
		}
		if r.lastApply.state == fleetv1.ReleaseApplied {
			r.step = max(r.step, stepApplied)
		}
	case offeredAgain && r.step == stepFetched:
		// The cluster still owes its report, and may have lost its link to the offer.
	case last.Digest != r.Digest:
		r.step = stepOffered
	}
	if r.withdrawn.HasDigest(r.Digest) {
		r.withdrawn = nil
	}
}

// rename gives has and running the revision of a version with the same digest.
func (r *ReleaseRecord) rename(version *rollout.Version) {
	if r.has.HasDigest(version.Digest) {
		r.has = version
	}
	if r.running.HasDigest(version.Digest) {
		r.running = version
	}
}

// mayBeLate reports whether an event may have been under way while the manager restarted, and been overtaken by what the status says.
func (r *ReleaseRecord) mayBeLate(next heard) bool {
	return r.lastReport == rollout.NoReport && r.Digest == "" && r.has != nil && next.about != nil &&
		next.about.SyncedObject == r.has.SyncedObject && next.about.Number < r.has.Number
}

// noteReport follows a report of the release's Kustomization that counted.
func (r *ReleaseRecord) noteReport(next heard) {
	received := next.at.received
	r.resumedAt = 0
	r.compareReport(next)
	answersOffer := next.revision == r.Digest || r.withdrawn.HasDigest(next.revision)
	switch {
	case r.Offered.HasDigest(next.revision) && (r.Digest != "" && r.Offered.Number > 0 || !r.has.HasDigest(next.revision)):
		r.has = r.Offered
	case r.has.HasDigest(next.revision):
	case r.withdrawn.HasDigest(next.revision):
		r.has = r.withdrawn
	default:
		r.has = sharedVersions.Pointer(rollout.Version{SyncedObject: r.SyncedObject, Digest: next.revision})
	}
	if r.has.Number == 0 && next.about != nil {
		r.rename(next.about)
	}
	// A report on what the cluster had before may have been under way while it fetched the offer.
	if answersOffer || received-r.withdrawnAt > int64(maxEventDelay/time.Second) {
		r.withdrawn, r.inDoubt = nil, false
	}

	switch next.state {
	case fleetv1.ReleaseApplied:
		repeated := r.running.HasDigest(next.revision) && !r.failing && r.step >= stepApplied
		if r.applied != next.revision && !r.running.HasDigest(next.revision) {
			if r.appliedAt = uint32(received); r.Ramped {
				r.ranBefore = r.running
			}
		}
		// A release that the index leaves as it is cannot be asked, so its next report is the answer.
		if r.Question != "" && (r.Digest == "" || next.question == r.Question) {
			r.answered = r.Question
		}
		if repeated && r.withdrawn == nil && received-int64(r.appliedAt) > int64(trialPeriod/time.Second) {
			r.trial.counts = false
		}
		r.running, r.failing, r.failedBefore, r.step = r.has, false, false, stepApplied
		if repeated {
			r.step = stepConfirmed
		}
	case fleetv1.ReleaseFailed:
		r.failing, r.step = true, stepFetched
	default:
		r.step = stepFetched
	}
}
