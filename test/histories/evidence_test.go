package histories

import (
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// This file requires evidence for each step of a rollout: a fresh success to pass a stage, and a success or a person to end a halt.

// halt is a content that has failed past the budget, and that nobody has vouched for since.
type halt struct {
	at time.Time
	// suspects are the shops that had failed on it or gone silent.
	suspects []*shop
}

// checkFreshness requires of a stage that passes a success that this manager has heard, and after a soak one from its end.
func (w *world) checkFreshness(facts *revisionFacts, status *fleetv1.RolloutStatus, index int) {
	stage, since := status.Stages[index], w.startedAt
	if stage.Name == "lab" && stage.SoakStartedAt != nil && stage.SoakStartedAt.Add(soak).After(since) {
		since = stage.SoakStartedAt.Add(soak)
	}
	guardsOthers := slices.ContainsFunc(status.Stages[index+1:], func(later fleetv1.StageStatus) bool { return later.Clusters > 0 })
	proves := func(s *shop) bool { return !s.provedAt[facts.edit.id].Before(since) }
	if (guardsOthers || stage.Applied > 0) && (stage.Applied == 0 || !slices.ContainsFunc(slices.Concat(w.shops, w.deleted), proves)) {
		w.violate("the stage %s passes without a fresh success", stage.Name)
	}
}

// checkHalt requires that content which has halted goes no further, in any revision, until its clusters heal or a person asks.
func (w *world) checkHalt(a *appFacts, facts *revisionFacts, status *fleetv1.RolloutStatus, at time.Time) {
	id := facts.edit.id
	last, halted := a.halts[facts.content()]
	switch {
	case status.Phase == fleetv1.RolloutHalted && !halted:
		isSound := func(s *shop) bool { return !s.everFailed.Has(facts.content()) && w.reachable(s) }
		suspects := slices.DeleteFunc(slices.Concat(w.shops, w.deleted), isSound)
		a.halts[facts.content()] = halt{at, suspects}
	case !halted || status.Phase == fleetv1.RolloutRolledBack || len(status.Stages) == 0:
	case status.Phase == fleetv1.RolloutHalted:
		if facts.createdAt.After(last.at) {
			w.seen["content that halts again"]++
		}
	case facts.approved || facts.promoted || len(last.suspects) == 0,
		slices.ContainsFunc(last.suspects, func(s *shop) bool {
			wasOnlySilent := !s.everFailed.Has(facts.content())
			return s.provedAt[id].After(last.at.Add(-reactionTime)) || wasOnlySilent && w.reachable(s)
		}):
		delete(a.halts, facts.content())
	default:
		w.violate("the rollout of %s goes on with content that has halted, though nothing has healed and nobody asked", a.name)
	}
}
