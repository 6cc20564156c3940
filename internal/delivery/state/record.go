package state

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/tokens"
)

// Record is all that the hub knows about delivery to one cluster. The Store returns copies.
type Record struct {
	UID types.UID
	// Built is when the inputs of the last attempt to publish were read. It is zero before the first attempt.
	Built time.Time
	// Sources is the version of the source cache that it planned from.
	Sources int64
	// Generation, Labels and Token are the Cluster's at that attempt.
	Generation int64
	Labels     map[string]string
	Token      fleetv1.Token
	// Fault is why that attempt failed, if it did. Index and Releases then describe the last one that worked.
	Fault Fault

	// Index is the digest of the published index, and IndexFailure what the cluster said when it could not pull or apply it.
	Index        string
	IndexFailure Failure
	// IndexPullFailed says that the cluster's last poll failed. That is no IndexFailure if it has the current index already.
	IndexPullFailed bool
	// Releases never change. An edit or a report replaces one of them, and the others are shared with the record before.
	Releases []*ReleaseRecord
	// OrphanedCharts names the HelmReleases that the index suspends, until the cluster has reported that. It is replaced, and never changed.
	OrphanedCharts []string

	// Connection is a reason of the Connected condition. LastHeard is zero if this process has not heard from the cluster.
	Connection string
	LastHeard  time.Time
	// PollInterval is the interval in the last index that the cluster fetched, by which its silence is measured.
	// It is zero if the cluster has not polled, or polls a registry.
	PollInterval time.Duration
	// LongPoll is empty if the settings give the cluster none.
	LongPoll fleetv1.LongPollState

	// TokenGeneration is the newest token that the cluster has used.
	TokenGeneration int64
	// Identity is the fingerprint of the hub's identity when it last heard from the cluster.
	// IdentityLost says that the hub has another one now.
	Identity     string
	IdentityLost bool
	// HubRestoredAt is the last possible restore of the hub that the Releases have taken into account.
	HubRestoredAt time.Time

	// tracked is the Cluster as the current attempt to publish sees it. Its token is accepted at once, even if that attempt fails.
	tracked struct {
		clusterInputs
		generation int64
		token      fleetv1.Token
		// oldestToken is the oldest generation that the ledger allows.
		oldestToken int64
		incarnation int64
	}
	// indexIncarnation is that of the token which the published index may carry.
	indexIncarnation int64
	// removed names the releases that last left the index after the cluster had confirmed their removal.
	removed []string
	// suspendedAt is when the cluster first reported that it had suspended the OrphanedCharts, or zero.
	suspendedAt time.Time
	// link is what the published index says about the link.
	link     flux.Link
	longPoll longPoll
	index    indexReports
	contact  contact
	resumed  resumed
	// planned is when the inputs of the published index were read. It is zero until this process has published one.
	planned     time.Time
	plannedWith clusterInputs
	// learned is when the cluster last reported something that a plan under a rollout depends on.
	learned time.Time
}

// LearnedAt is when the cluster last reported something new about a release. It is zero if it has not done so to this process.
func (r *Record) LearnedAt() time.Time { return r.learned }

// NewestToken is the token that the cluster is to use, as the current attempt to publish sees it.
func (r *Record) NewestToken() tokens.ID {
	return tokens.ID{Incarnation: r.tracked.incarnation, Generation: r.tracked.token.Generation}
}

// Fault is a reason of the Published condition, and its message.
type Fault struct{ Reason, Message string }

// Failure is what a cluster has said about something that it could not do. It is zero if nothing has failed.
type Failure struct {
	Reason  fleetv1.ReleaseReason
	Message string
}

// Previous returns the releases of the last index, which the next one is planned from. They have only their state, digest and messages.
func (r *Record) Previous() []fleetv1.ReleaseStatus {
	previous := make([]fleetv1.ReleaseStatus, 0, len(r.Releases))
	for _, release := range r.Releases {
		if !release.Removed() && !release.OverLimit() {
			previous = append(previous, release.outcome())
		}
	}
	return previous
}

// From returns the release that a SyncedObject supplies or removes, or nil.
func (r *Record) From(syncedObject string) *ReleaseRecord {
	for _, release := range r.Releases {
		if release.SyncedObject == syncedObject {
			return release
		}
	}
	return nil
}

// Departure says what became of the objects of a release that is no longer in the index.
func (r *Record) Departure(release string) fleetv1.Departure {
	if slices.Contains(r.removed, release) {
		return fleetv1.ReleaseRemoved
	}
	return fleetv1.ReleaseOrphaned
}

// noteRemovals keeps removed current, before the releases are replaced by those of a new index.
func (r *Record) noteRemovals(next []Entry) {
	const remembered = 100
	removed := slices.Clone(r.removed)
	for _, release := range r.Releases {
		if release.Removed() {
			removed = append(removed, release.Name)
		}
	}
	removed = slices.DeleteFunc(removed, func(name string) bool {
		return slices.ContainsFunc(next, func(entry Entry) bool { return entry.Name == name })
	})
	r.removed = removed[max(len(removed)-remembered, 0):]
}

// Release returns the release of that name, or nil.
func (r *Record) Release(name string) *ReleaseRecord {
	for _, release := range r.Releases {
		if release.Name == name {
			return release
		}
	}
	return nil
}

// replaceRelease puts a draft in the place of its release. It copies Releases first, because the Store may have handed them out.
func (r *Record) replaceRelease(draft *ReleaseRecord) {
	if last := r.Release(draft.Name); !last.equals(draft) {
		r.Releases = slices.Clone(r.Releases)
		r.Releases[slices.Index(r.Releases, last)] = draft.finish()
	}
}

// dropOvertakenReports forgets the reports on revisions that the index no longer pins. It is called once the cluster
// may have fetched that index. Until then, an edit that is reverted finds the report still true, and Flux would send no other.
func (r *Record) dropOvertakenReports() {
	for _, last := range r.Releases {
		apply, pull := last.isOvertaken(&last.lastApply), last.isOvertaken(last.failedPull)
		if !apply && !pull {
			continue
		}
		release := last.draft()
		if apply {
			release.lastApply = report{}
		}
		if pull {
			release.failedPull = nil
		}
		r.replaceRelease(&release)
	}
}
