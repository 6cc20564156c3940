package ops

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// strategies returns the RolloutStrategies of the namespace, by name.
func (f Fleet) strategies(ctx context.Context) (map[string]*rollout.Strategy, error) {
	var list fleetv1.RolloutStrategyList
	if err := f.List(ctx, &list, client.InNamespace(f.Namespace)); err != nil {
		return nil, fmt.Errorf("reading the RolloutStrategies: %w", err)
	}
	strategies := map[string]*rollout.Strategy{}
	for i := range list.Items {
		strategies[list.Items[i].Name] = rollout.Parse(&list.Items[i])
	}
	return strategies, nil
}

// strategyOf returns the strategy that a SyncedObject's spec follows, or would follow once it is saved. It is nil if there is none.
func (f Fleet) strategyOf(ctx context.Context, obj *fleetv1.SyncedObject) (*rollout.Strategy, error) {
	strategies, err := f.strategies(ctx)
	if err != nil {
		return nil, err
	}
	status, _ := rollout.Current(obj.Status.Rollout, nil, revision.Hash(obj.Resolved()))
	return rollout.StrategyFor(obj.Spec.RolloutStrategy, &status, strategies), nil
}

// historyOf returns a SyncedObject's revisions.
func (f Fleet) historyOf(ctx context.Context, obj *fleetv1.SyncedObject) (view.Revisions, error) {
	var list fleetv1.SyncedObjectRevisionList
	labelled := client.MatchingLabels{fleetv1.SyncedObjectLabel: fleetv1.SyncedObjectLabelValue(obj.Name)}
	err := f.List(ctx, &list, client.InNamespace(obj.Namespace), labelled)
	return view.RevisionsOf(obj, list.Items), err
}

// RevisionsOf returns a SyncedObject's history, which has at least one revision.
func (f Fleet) RevisionsOf(ctx context.Context, obj *fleetv1.SyncedObject) (view.Revisions, error) {
	revisions, err := f.historyOf(ctx, obj)
	if err != nil {
		return revisions, fmt.Errorf("reading the revisions of syncedobject/%s: %w", obj.Name, err)
	}
	if len(revisions.History) == 0 {
		_, why := view.RolloutOf(obj)
		return revisions, fmt.Errorf("syncedobject/%s has no revisions: %w", obj.Name, cmp.Or(why, view.ErrNotObserved))
	}
	return revisions, nil
}

// FindRevision returns the revision that an argument names.
func FindRevision(revisions view.Revisions, argument string) (*fleetv1.SyncedObjectRevision, error) {
	var kept []string
	for _, candidate := range revisions.History {
		number := strconv.Itoa(int(candidate.Spec.Number))
		if number == argument {
			return candidate, nil
		}
		kept = append(kept, number)
	}
	return nil, fmt.Errorf("syncedobject/%s has no revision %q: those that are kept are %s", revisions.SyncedObject.Name, argument, strings.Join(kept, ", "))
}
