package plan

import (
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// Input has everything that decides which releases a cluster gets.
type Input struct {
	Cluster *fleetv1.Cluster
	// Sources are SyncedObjects in the cluster's namespace. They include all that select it or that Previous names.
	Sources []*render.Source
	Secrets render.Secrets
	// HashKey is the key of the hashes that spec.restartOnChange adds. Only the hub has the real one.
	HashKey []byte
	// Previous has the releases of the cluster's last index, except for removals that the cluster has confirmed.
	Previous []fleetv1.ReleaseStatus
	// OrphanedCharts are those of the last Plan that the cluster has yet to suspend.
	OrphanedCharts []string
	// WithholdSecrets holds every release that contains a Secret. It is set for a registry, which others may be able to read.
	WithholdSecrets bool
	// DigestOf returns the digest that content has once it is packed, or "" if the content is unknown. Only [Decide] needs it.
	DigestOf func(*Content) string

	// Rollouts has an entry for each of Sources. If it is nil, every rollout counts as complete, and the fields below are not used.
	Rollouts []*rollout.Rollout
	// Known returns what the hub knows about one of the cluster's releases.
	Known func(release string) rollout.Known
	// Revision returns the content of an earlier revision of a SyncedObject, or nil if it cannot be read.
	Revision func(syncedObject string, number int32) *render.Source
	// Gate returns what a release's ramp says to the cluster. If it is nil, no change waits for its turn.
	Gate func(release string) ramp.Gate
	Now  time.Time

	// values is what rendering has read from the Cluster and its Secrets.
	values *clusterValues
}

// find returns a SyncedObject and its rollout. The first is nil if it is gone, and the second also if rollouts are ignored.
func (in *Input) find(syncedObject string) (*render.Source, *rollout.Rollout) {
	at := slices.IndexFunc(in.Sources, func(source *render.Source) bool { return source.Name == syncedObject })
	switch {
	case at < 0:
		return nil, nil
	case in.Rollouts == nil:
		return in.Sources[at], nil
	}
	return in.Sources[at], in.Rollouts[at]
}

// revision returns one of a SyncedObject's revisions, or nil.
func (in *Input) revision(syncedObject string, number int32) *render.Source {
	if live, r := in.find(syncedObject); r != nil && r.Revision == number && live.Err == nil {
		return live
	}
	return in.Revision(syncedObject, number)
}

// previous returns a release as the last index had it, or nil.
func (in *Input) previous(release string) *fleetv1.ReleaseStatus {
	for i := range in.Previous {
		if in.Previous[i].Name == release {
			return &in.Previous[i]
		}
	}
	return nil
}

// window says whether a strategy, which may be nil, lets the cluster change now. closed is zero if it does.
// until is when that changes, and is zero if it never does.
func (in *Input) window(strategy *rollout.Strategy) (closed Why, until time.Time) {
	if strategy == nil {
		return Why{}, time.Time{}
	}
	switch opening, err := strategy.OpeningAt(in.Cluster, in.Now); {
	case err != nil:
		return because(fleetv1.ReleaseStrategyUnusable, "%v", err), opening.Until
	case opening.WhyClosed != "":
		return Why{fleetv1.ReleaseAwaitingWindow, opening.WhyClosed}, opening.Until
	default:
		return Why{}, opening.Until
	}
}

// stage says why a rollout does not admit the cluster to its newest revision. It is zero if it does.
func (in *Input) stage(r *rollout.Rollout) Why {
	if why := r.WhyNotAdmitted(in.Cluster); why != "" {
		return Why{fleetv1.ReleaseAwaitingStage, why}
	}
	return Why{}
}

// isPromoted reports whether a person has promoted a release since the cluster's last plan. The rollout may be nil.
func (in *Input) isPromoted(release string, r *rollout.Rollout, known *rollout.Known) bool {
	byRollout := r != nil && r.PromotedAt.After(known.PlannedAt) && !r.RolledBack()
	return byRollout || in.Gate != nil && in.Gate(release).PromotedAt.After(known.PlannedAt)
}

// versionOf returns content as the cluster would report it.
func (in *Input) versionOf(content *Content) rollout.Version {
	return content.Version(in.DigestOf(content))
}
