package rollout

import (
	"cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
)

// Current returns the status of the rollout of the content with that hash. stored is the SyncedObject's status.rollout, which may be
// nil or about an older revision: the outcomes in the history then stand in for it. If no revision records the content yet, the
// result's Revision is the number to give it, and recorded is false.
func Current(stored *fleetv1.RolloutStatus, history revision.History, hash string) (status fleetv1.RolloutStatus, recorded bool) {
	if stored != nil {
		status = *stored.DeepCopy()
	}
	status.Stable = max(status.Stable, history.Stable())
	if latest := history.Latest(); latest != nil && latest.Spec.Number > status.Revision {
		status = following(status, latest.Spec.Number, latest.Spec.Hash)
		status.Strategy = latest.Annotations[fleetv1.StrategyAnnotation]
		switch outcome := latest.Outcome(); {
		case outcome == fleetv1.RolloutComplete, outcome == fleetv1.RolloutHalted, outcome == fleetv1.RolloutRolledBack:
			status.Phase = outcome
		case revision.WentEverywhere(latest):
			status.Phase = fleetv1.RolloutComplete
		}
	}
	if status.Hash != hash {
		return following(status, status.Revision+1, hash), false
	}
	return status, true
}

// following returns the status with which the next revision starts.
func following(last fleetv1.RolloutStatus, number int32, hash string) fleetv1.RolloutStatus {
	next := fleetv1.RolloutStatus{Revision: number, Hash: hash, Stable: last.Stable, Phase: fleetv1.RolloutProgressing, Handled: last.Handled}
	next.Fallback, next.FailedContent = last.Fallback, last.FailedContent
	if last.Phase == fleetv1.RolloutHalted || last.Phase == fleetv1.RolloutRolledBack {
		next.FailedClusters = last.FailedClusters
	}
	// If the default strategy is deleted during a rollout, one more edit must not send that rollout's changes everywhere.
	if last.Phase != fleetv1.RolloutComplete && last.Strategy == fleetv1.DefaultRolloutStrategy {
		next.Strategy = last.Strategy
	}
	return next
}

// StrategyFor returns the strategy that a SyncedObject follows, or nil if it follows none. named is its spec.rolloutStrategy,
// and strategies are those of its namespace. An unfinished rollout keeps its strategy until the spec names another.
func StrategyFor(named string, status *fleetv1.RolloutStatus, strategies map[string]*Strategy) *Strategy {
	if status.Phase != fleetv1.RolloutComplete {
		named = cmp.Or(named, status.Strategy)
	}
	strategy := strategies[cmp.Or(named, fleetv1.DefaultRolloutStrategy)]
	if strategy == nil && named != "" {
		return Missing(named)
	}
	return strategy
}

// RollbackTarget returns the revision that a rollback returns to, or 0 if there is none.
func RollbackTarget(status *fleetv1.RolloutStatus) int32 {
	return cmp.Or(status.Stable, status.Fallback)
}
