package state

import (
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// step is how far a cluster has come with an offer. A release may cut the cluster's link to the hub, so a success is not the last step.
type step uint8

const (
	stepOffered step = iota
	// stepFetched has fetched the index that makes the offer.
	stepFetched
	stepApplied
	// stepConfirmed has been heard from after its success.
	stepConfirmed
)

// eventBurst is how long after a success other events may still be from the same reconcile. They do not show that the link has survived.
const eventBurst = 5 * time.Second

// Member returns the cluster as a member of the rollout of a SyncedObject's revision, and false if that does not concern it.
// planned says that the record is of a plan that knew the SyncedObject's current spec.
func (r *Record) Member(cluster *fleetv1.Cluster, source *render.Source, of *rollout.Rollout, number int32, planned bool) (rollout.Member, bool) {
	member := rollout.Member{
		Name: cluster.Name, UID: cluster.UID, Labels: cluster.Labels, Deselected: !source.Selects(cluster),
		Connected: r.Connected(), Uncounted: cluster.Spec.Paused || !r.Joined(),
	}
	switch release := r.From(source.Name); {
	case release != nil:
		member.Uncounted = member.Uncounted || release.Held() != "" && planned
		r.addProgress(&member, release, number)
	case source.Selects(cluster):
		outranked := planned && r.Release(source.Release) != nil
		member.Uncounted = member.Uncounted || outranked
	case of.SelectedEarlier(cluster):
		// The cluster has lost the release, as the revision asks. It stays a member, or the next cluster would take its place in the stage.
		member.Progress = rollout.Applied
	default:
		return member, false
	}
	return member, true
}

func (r *Record) addProgress(member *rollout.Member, release *ReleaseRecord, number int32) {
	syncedObject := release.SyncedObject
	member.InDoubt = release.lastReport == rollout.NoReport && (release.has != nil || release.inDoubt) || release.notReportedSince != nil
	member.AwaitsWindow, member.AwaitsTurn, member.DueSince = release.awaitsWindow(), release.awaitsTurn(), time.Unix(int64(release.dueSince), 0)
	member.Answered = release.answered
	has, offered := release.has.Is(syncedObject, number), release.Digest != "" && release.Offered.Is(syncedObject, number)
	switch {
	case number > 0 && release.wentSilentOn == number:
		member.Progress, member.Silent, member.Message = rollout.Failed, true, "it fetched the revision and then went silent"
	case has && release.failing && release.failedBefore:
		member.Progress = rollout.StillFailing
	case has && release.failing:
		member.Progress, member.Message = rollout.Failed, release.lastApply.message
	case has && release.pruneFailed():
		member.Progress, member.Message = rollout.Failed, release.failedPrune.message
	case has && release.step == stepConfirmed, has && release.Removed():
		member.Progress = rollout.Applied
	case !has && r.IndexFailure.Reason == fleetv1.ReleaseApplyFailed:
		member.Progress = rollout.StillFailing // No revision reaches this cluster.
	case has || offered || release.withdrawn.Is(syncedObject, number):
		member.Progress, member.Message = rollout.Pending, release.Status().Message
	default:
		member.Message = release.Waiting()
	}
}

// SameProgress reports whether two records of a release count alike in a rollout.
func (r *ReleaseRecord) SameProgress(other *ReleaseRecord) bool {
	return r.versions == other.versions && r.failedPrune == other.failedPrune
}

// editReleases calls edit with each release that is staged or on trial in a ramp, which it must not change, and a copy of its versions.
// It keeps the copies that it changed, and reports whether there were any.
func (r *Record) editReleases(edit func(*ReleaseRecord, *versions)) (changed bool) {
	for _, last := range r.Releases {
		if !last.Staged && !last.trial.counts {
			continue
		}
		edited := last.versions
		if edit(last, &edited); edited != last.versions {
			release := last.draft()
			release.versions, changed = edited, true
			r.replaceRelease(&release)
		}
	}
	return changed
}

// noteFetch records that the cluster has fetched its current index.
func (r *Record) noteFetch(now time.Time) (changed bool) {
	if r.resumed.fetchedAt.IsZero() {
		r.resumed.fetchedAt = now
	}
	return r.editReleases(func(release *ReleaseRecord, v *versions) {
		if release.Digest != "" {
			v.step = max(v.step, stepFetched)
		}
	})
}

// confirmSuccesses records that the hub hears from the cluster, by a poll or else by an event.
func (r *Record) confirmSuccesses(now time.Time, polled bool) (changed bool) {
	return r.editReleases(func(release *ReleaseRecord, v *versions) {
		v.wentSilentOn, v.trial.wentSilent = 0, false
		if v.step == stepApplied && (polled || now.Sub(time.Unix(int64(release.appliedAt), 0)) > eventBurst) {
			v.step = stepConfirmed
		}
	})
}

// blameSilence marks the revisions that a cluster had just taken when it went silent.
func (r *Record) blameSilence() {
	// A cluster that this process has never heard from went silent while the hub was down.
	if r.LastHeard.IsZero() {
		return
	}
	r.editReleases(func(release *ReleaseRecord, v *versions) {
		if taken := release.justTaken(); taken != nil {
			v.wentSilentOn, v.trial.wentSilent = taken.Number, v.trial.counts
		}
	})
}

// justTaken returns the version that the cluster has fetched, and has neither failed on nor confirmed. It is nil if there is none.
func (r *ReleaseRecord) justTaken() *rollout.Version {
	taken := r.has
	switch {
	case !r.Staged && !r.trial.counts || r.step != stepFetched && r.step != stepApplied:
		return nil
	case r.Digest != "":
		taken = r.Offered
	case r.withdrawn != nil:
		taken = r.withdrawn
	}
	if taken == nil || r.failing && r.has.HasDigest(taken.Digest) {
		return nil
	}
	return taken
}

// fleetSilence tells a revision that cuts its clusters' links from an outage of the hub's own.
type fleetSilence struct {
	// lastHeard is when the hub last heard from any cluster, and lastHeardUnchanged from any that had not just taken a revision.
	lastHeard, lastHeardUnchanged time.Time
}

func (f *fleetSilence) add(record *Record) {
	if record.LastHeard.After(f.lastHeard) {
		f.lastHeard = record.LastHeard
	}
	if record.LastHeard.After(f.lastHeardUnchanged) &&
		!slices.ContainsFunc(record.Releases, func(release *ReleaseRecord) bool { return release.justTaken() != nil }) {
		f.lastHeardUnchanged = record.LastHeard
	}
}

// isOutage reports whether the whole fleet went silent at about the same moment as one cluster, including clusters that took no change.
// window is the span around that moment which counts as the same.
func (f *fleetSilence) isOutage(moment time.Time, window time.Duration) bool {
	return f.lastHeard.Before(moment.Add(window/2)) && f.lastHeardUnchanged.After(moment.Add(-window/2))
}
