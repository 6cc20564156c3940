package feedback

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Record is all that the hub knows of one cluster's delivery. The Ledger hands out
// copies, and never changes the Releases of one that it has handed out.
type Record struct {
	UID types.UID
	// Built is when the inputs of the last attempt to publish were read, and zero before the first.
	Built time.Time
	// Generation and Token are the Cluster's at that attempt.
	Generation int64
	Token      fleetv1.Token
	// Fault is why that attempt failed, if it did. The rest then describes the one before.
	Fault Fault

	// Index is the digest of the published index, and IndexFailure what the cluster said when it could not apply it.
	Index, IndexFailure string
	Releases            []Release

	// Connection is a reason of the Connected condition. LastHeard is zero if this process has not heard the cluster.
	Connection string
	LastHeard  time.Time

	// TokenGeneration is the newest token that the cluster has used.
	TokenGeneration int64

	// tracked is the Cluster as the attempt under way sees it. Its token counts at once.
	tracked struct {
		generation int64
		token      fleetv1.Token
	}
	deadline    time.Time
	indexReport int64
}

// Fault is a reason of the Published condition, and its message.
type Fault struct{ Reason, Message string }

// Release is one release of an index, with what the cluster last said of it.
type Release struct {
	Name, SyncedObject string
	// Digest is what the index pins, and is empty while Held, which says why.
	Digest, Held string
	// Removing says that the digest is the empty release's. OverLimit, that it is not in the index at all.
	Removing, OverLimit bool

	report report
	// applied is the last revision that the cluster applied.
	applied string
}

// report is the last event that counted.
type report struct {
	revision, message string
	state             fleetv1.ReleaseState
	// at is its Unix time. It outlives the rest, so that no older event counts.
	at int64
}

// Status is the release as a Cluster's status shows it.
func (r *Release) Status() fleetv1.ReleaseStatus {
	status := fleetv1.ReleaseStatus{Name: r.Name, SyncedObject: r.SyncedObject, Revision: r.Digest, State: fleetv1.ReleasePending}
	if r.Held != "" {
		status.State, status.Message, status.Revision = fleetv1.ReleaseHeld, r.Held, r.applied
	} else if r.report.revision == r.Digest {
		status.State, status.Message = r.report.state, r.report.message
	}
	if r.Removing {
		status.State = fleetv1.ReleaseRemoving
	}
	return status
}

// Applied is the last revision that the cluster is known to have applied.
func (r *Release) Applied() string { return r.applied }

// Removed reports whether the cluster has confirmed the removal.
func (r *Release) Removed() bool {
	return r.Removing && r.Digest != "" && r.report.revision == r.Digest && r.report.state == fleetv1.ReleaseApplied
}

// Connected reports whether the hub hears from the cluster.
func (r *Record) Connected() bool { return r.Connection == fleetv1.ConnectedReason }

// Previous returns the releases that the next index follows on from.
func (r *Record) Previous() []fleetv1.ReleaseStatus {
	previous := make([]fleetv1.ReleaseStatus, 0, len(r.Releases))
	for i := range r.Releases {
		if release := &r.Releases[i]; !release.Removed() && !release.OverLimit {
			previous = append(previous, release.Status())
		}
	}
	return previous
}

// From returns the release that a SyncedObject supplies or removes, or nil.
func (r *Record) From(syncedObject string) *Release {
	for i := range r.Releases {
		if r.Releases[i].SyncedObject == syncedObject {
			return &r.Releases[i]
		}
	}
	return nil
}

// Release returns the release of that name, or nil.
func (r *Record) Release(name string) *Release {
	if at := r.find(name); at >= 0 {
		return &r.Releases[at]
	}
	return nil
}

func (r *Record) find(name string) int {
	return slices.IndexFunc(r.Releases, func(release Release) bool { return release.Name == name })
}

// oldestToken is the oldest generation that is still accepted.
func (r *Record) oldestToken() int64 {
	if r.tracked.token.RevokeOlder {
		return r.tracked.token.Generation
	}
	return min(max(r.TokenGeneration, 1), r.tracked.token.Generation)
}

// recordOf takes up where the Cluster's status left off, so that a restart changes nothing.
func recordOf(cluster *fleetv1.Cluster) *Record {
	status := &cluster.Status
	r := &Record{
		UID: cluster.UID, Index: status.Delivery.Digest, TokenGeneration: status.Delivery.TokenGeneration,
		Connection: fleetv1.NeverConnectedReason,
	}
	if connected := meta.FindStatusCondition(status.Conditions, fleetv1.ConnectedCondition); connected != nil {
		r.Connection = connected.Reason
	}
	if applied := meta.FindStatusCondition(status.Conditions, fleetv1.AppliedCondition); applied != nil && applied.Reason == fleetv1.IndexFailedReason {
		r.IndexFailure = applied.Message
	}
	for _, last := range status.Delivery.Releases {
		release := Release{
			Name: last.Name, SyncedObject: last.SyncedObject, Digest: last.Revision, Removing: last.State == fleetv1.ReleaseRemoving,
			report: report{revision: last.Revision, state: last.State, message: last.Message},
		}
		switch last.State {
		case fleetv1.ReleaseApplied:
			release.applied = last.Revision
		case fleetv1.ReleaseHeld:
			release.Digest, release.Held, release.applied = "", last.Message, last.Revision
			release.report = report{revision: last.Revision, state: fleetv1.ReleaseApplied}
		}
		r.Releases = append(r.Releases, release)
	}
	return r
}
