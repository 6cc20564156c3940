package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

var errHubWithoutRollouts = errors.New("this hub has no revisions or rollout strategies, because its Tender is older: see `tenderctl upgrade plan`")

// isUnreadable reports whether an error says that the hub lacks a kind, or that the user may not read it.
func isUnreadable(err error) bool { return meta.IsNoMatchError(err) || apierrors.IsForbidden(err) }

// strategyOf returns the strategy that a SyncedObject's spec follows, or would follow once it is saved. It is nil if there is none.
func (f fleet) strategyOf(ctx context.Context, obj *fleetv1.SyncedObject) (*rollout.Strategy, error) {
	var list fleetv1.RolloutStrategyList
	if err := f.List(ctx, &list, client.InNamespace(obj.Namespace)); err != nil {
		return nil, fmt.Errorf("reading the RolloutStrategies: %w", err)
	}
	strategies := map[string]*rollout.Strategy{}
	for i := range list.Items {
		strategies[list.Items[i].Name] = rollout.Parse(&list.Items[i])
	}
	status, _ := rollout.Current(obj.Status.Rollout, nil, revision.Hash(&obj.Spec))
	return rollout.StrategyFor(obj.Spec.RolloutStrategy, &status, strategies), nil
}

// revisionsOf returns a SyncedObject's history, which has at least one revision.
func (f fleet) revisionsOf(ctx context.Context, obj *fleetv1.SyncedObject) (view.Revisions, error) {
	var list fleetv1.SyncedObjectRevisionList
	err := f.List(ctx, &list, client.InNamespace(obj.Namespace), client.MatchingLabels{fleetv1.SyncedObjectLabel: fleetv1.SyncedObjectLabelValue(obj.Name)})
	if meta.IsNoMatchError(err) {
		return view.Revisions{}, errHubWithoutRollouts
	} else if err != nil {
		return view.Revisions{}, fmt.Errorf("reading the revisions of syncedobject/%s: %w", obj.Name, err)
	}
	labelled := make([]*fleetv1.SyncedObjectRevision, len(list.Items))
	for i := range list.Items {
		labelled[i] = &list.Items[i]
	}
	history, _ := revision.HistoryOf(obj.Name, obj.UID, labelled)
	if len(history) == 0 {
		_, why := view.RolloutOf(obj)
		return view.Revisions{}, fmt.Errorf("syncedobject/%s has no revisions: %w", obj.Name, cmp.Or(why, view.ErrNotObserved))
	}
	return view.Revisions{SyncedObject: obj, History: history}, nil
}

// findRevision returns the revision that an argument names.
func findRevision(revisions view.Revisions, argument string) (*fleetv1.SyncedObjectRevision, error) {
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
