package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/ops"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

var requests = []view.Request{view.Approve, view.Promote, view.Abort}

// The buttons that are no view.Request.
const undo, restore = "undo", "restore"

// obstacle is why a button is disabled. It is zero for one that is not.
type obstacle struct {
	Why string `json:"why,omitempty"`
	// Lasting says that the cause is a missing right or another owner, and not the state of the rollout.
	Lasting bool `json:"lasting,omitempty"`
}

func lasting(why string) obstacle { return obstacle{why, why != ""} }

func passing(err error) obstacle {
	if err == nil {
		return obstacle{}
	}
	return obstacle{Why: err.Error()}
}

// actionsOf has an entry for each button of a SyncedObject's page.
func (s *server) actionsOf(r request, so *fleetv1.SyncedObject, revisions view.Revisions, clusters []fleetv1.Cluster) map[string]obstacle {
	actions := map[string]obstacle{}
	for _, request := range requests {
		plan, err := request.Plan(so, clusters, r.fleet.strategyOf)
		actions[request.Verb] = cmp.Or(s.mayRequest(r, request.Verb, cmp.Or(plan.Spec.Strategy, view.StrategyName(so))), passing(err))
	}

	switch owner := ops.GitOpsOwner(so); {
	case s.lacks(r, ops.Right{Verb: "patch", Resource: "syncedobjects", Name: so.Name}):
		actions[restore] = lasting("you may not undo or restore, which takes the right to patch this SyncedObject")
	case owner != "":
		actions[restore] = lasting(owner + " manages this release and would revert an undo or a restore, so revert the change at its source")
	default:
		actions[restore] = passing(ops.CheckEditable(so))
	}
	actions[undo] = actions[restore]
	staged := so.Spec.RolloutStrategy != "" || so.Status.Rollout != nil && so.Status.Rollout.Strategy != ""
	if target, err := revisions.Previous(); err != nil {
		actions[undo] = cmp.Or(actions[undo], obstacle{Why: "no earlier revision that is kept was ever the stable one"})
	} else if staged && revisions.PromotesUndo(target) {
		actions[undo] = cmp.Or(actions[undo], s.mayPromoteUndo(r, view.StrategyName(so)))
	}
	return actions
}

// mayPromoteUndo checks the rights for an undo that skips the stages of a strategy.
func (s *server) mayPromoteUndo(r request, strategy string) obstacle {
	if s.mayRequest(r, view.Promote.Verb, strategy) == (obstacle{}) {
		return obstacle{}
	}
	return lasting("you may not go back to a revision that was stable, because that skips the stages: " +
		"it takes the right to create RolloutRequests, and the verb promote on the RolloutStrategy " + strategy)
}

// strategyOf names the RolloutStrategy on which it takes a right to steer a SyncedObject. A generated one is not watched.
func (f *fleetWatch) strategyOf(syncedObject string) string {
	if so := f.objects.Get(syncedObject); so != nil {
		return view.StrategyName(so)
	}
	return fleetv1.DefaultRolloutStrategy
}

// mayRequest checks the rights that a RolloutRequest takes.
func (s *server) mayRequest(r request, verb, strategy string) obstacle {
	switch {
	case s.lacks(r, ops.Right{Verb: "create", Resource: "rolloutrequests"}):
		return lasting("you may not approve, promote or abort, which takes the right to create RolloutRequests")
	case verb != view.Abort.Verb && s.lacks(r, ops.Right{Verb: verb, Resource: "rolloutstrategies", Name: strategy}):
		return lasting(fmt.Sprintf("you may not %s, which takes the verb %[1]s on the RolloutStrategy %s", verb, strategy))
	}
	return obstacle{}
}

// lacks remembers the hub's answers for a while, because a page is made anew after each change in the fleet.
func (s *server) lacks(r request, right ops.Right) bool {
	lacks, known := r.fleet.rights.Get(right)
	if !known && s.outage() == (outage{}) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), 5*time.Second)
		defer cancel()
		lacks = s.Fleet.In(r.fleet.namespace).Lacks(ctx, right)
		r.fleet.rights.Set(right, lacks, 15*time.Second)
	}
	return lacks == true
}
