package ops

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Edit is a change of one SyncedObject. Old has only its name if it is not on the hub yet.
type Edit struct {
	Old, New *fleetv1.SyncedObject
	// Promote has every cluster get the new revision at once, whatever its stage and window.
	Promote bool
	// HelmArgs are for `helm template`, with which a chart's objects are predicted.
	HelmArgs []string
}

// ChangesContent reports whether the edit makes a new revision.
func (e Edit) ChangesContent() bool {
	return revision.Hash(e.Old.Resolved()) != revision.Hash(e.New.Resolved())
}

// Outcome is what saving did to a SyncedObject.
type Outcome string

// The outcomes.
const (
	Created   Outcome = "created"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
)

// Saved is the result of Save.
type Saved struct {
	// Outcome is empty unless the edit is on the hub, and its clusters are counted in Selected.
	Outcome  Outcome
	Selected int
	// Strategy is the one that the spec follows. It is nil if there is none, or the user may not read it.
	Strategy *rollout.Strategy
	// Promotion says what promoting did, if anything.
	Promotion string
	Warnings  []string
}

// Save writes an edit, unless someone else has changed the object since it was read. It leaves the hub's version in edit.New.
func (f Fleet) Save(ctx context.Context, edit Edit) (saved Saved, err error) {
	if saved.Strategy, saved.Warnings, err = f.checkStrategy(ctx, edit.New); err != nil {
		return saved, err
	}
	outcome := Unchanged
	if !equality.Semantic.DeepEqual(edit.Old.Spec, edit.New.Spec) || edit.Old.DeletionTimestamp != nil {
		if err := CheckEditable(edit.Old); err != nil {
			return saved, err
		}
		carried := f.carriedSecrets(ctx, edit)
		if outcome, err = saveSyncedObject(ctx, f, edit.Old, edit.New); err != nil {
			return saved, err
		}
		saved.Warnings = append(saved.Warnings, carried...)
	}
	if saved.Selected, err = f.countSelected(ctx, render.Parse(edit.New)); err != nil {
		return saved, fmt.Errorf("syncedobject/%s %s, but its Clusters cannot be listed: %w", edit.New.Name, outcome, err)
	}
	saved.Outcome = outcome
	if edit.Promote {
		saved.Promotion, err = f.promoteSaved(ctx, edit.New)
	}
	return saved, err
}

// Check has the API server try an edit without keeping it, because that has rules of its own, such as for what is immutable.
// The strategy is as in Saved.
func (f Fleet) Check(ctx context.Context, edit Edit) (strategy *rollout.Strategy, warnings []string, err error) {
	if strategy, warnings, err = f.checkStrategy(ctx, edit.New); err != nil {
		return nil, nil, err
	}
	outcome, err := saveSyncedObject(ctx, client.NewDryRunClient(f), edit.Old, edit.New.DeepCopy())
	if apierrors.IsForbidden(err) && f.lacksRight(ctx, outcome, edit.New.Name) {
		return strategy, append(warnings, "you may not write SyncedObjects, so the API server has not checked this one"), nil
	}
	return strategy, warnings, err
}

// lacksRight tells a user who may not write a SyncedObject from one whose write a webhook or a quota has forbidden.
func (f Fleet) lacksRight(ctx context.Context, attempt Outcome, name string) bool {
	if attempt == Updated {
		return f.Lacks(ctx, Right{Verb: "patch", Resource: "syncedobjects", Name: name})
	}
	return f.Lacks(ctx, Right{Verb: "create", Resource: "syncedobjects"})
}

// checkStrategy returns the strategy that a SyncedObject would follow, with warnings about it. It is nil if there is none, or it cannot be read.
func (f Fleet) checkStrategy(ctx context.Context, obj *fleetv1.SyncedObject) (strategy *rollout.Strategy, warnings []string, err error) {
	switch strategy, err = f.strategyOf(ctx, obj); {
	case apierrors.IsForbidden(err):
		return nil, nil, nil
	case strategy == nil:
	case strategy.Err != nil:
		warnings = append(warnings, fmt.Sprintf("the release is held for as long as %v", strategy.Err))
	case obj.Spec.Wait != nil && !*obj.Spec.Wait:
		warnings = append(warnings, fmt.Sprintf("the health check is off, so the stages of the RolloutStrategy %s pass "+
			"even if the objects never become healthy: add --health-check=true", strategy.Name))
	}
	return strategy, warnings, err
}

// CheckEditable refuses an edit that a GitOps tool or the hub would revert, or of a SyncedObject that is being deleted.
func CheckEditable(old *fleetv1.SyncedObject) error {
	if owner := GitOpsOwner(old); owner != "" {
		return fmt.Errorf("%s owns syncedobject/%s and would undo this: add --dry-run -o yaml, and commit that at its source", owner, old.Name)
	}
	if component := old.Labels[fleetv1.ComponentLabel]; component != "" {
		return fmt.Errorf("the hub generates syncedobject/%s (%s) and would undo this: to override it, sync another name with --release %s --priority %d",
			old.Name, component, old.ReleaseName(), old.Spec.Priority+1)
	}
	if old.DeletionTimestamp != nil {
		return fmt.Errorf("syncedobject/%s is being deleted: try again once it is gone", old.Name)
	}
	return nil
}

// saveSyncedObject creates or updates obj, and says which it has tried.
func saveSyncedObject(ctx context.Context, hub client.Client, old, obj *fleetv1.SyncedObject) (outcome Outcome, err error) {
	if old.UID == "" {
		outcome, err = Created, createUnlessTaken(ctx, hub, obj)
	} else {
		outcome, err = Updated, replaceSpecUnlessEdited(ctx, hub, old, obj)
	}
	if errors.Is(err, errEditedSinceRead) {
		err = fmt.Errorf("syncedobject/%s was not %s: %w", obj.Name, outcome, err)
	}
	return outcome, err
}

// SelectsNone is what to say of a SyncedObject that selects no Cluster.
func SelectsNone(obj *fleetv1.SyncedObject) string {
	return fmt.Sprintf("it selects %s, and namespace %s has no such Cluster", view.DescribeTarget(&obj.Spec), obj.Namespace)
}

func (f Fleet) countSelected(ctx context.Context, source *render.Source) (int, error) {
	clusters, err := f.Metadata(ctx, fleetv1.ClusterKind)
	return len(slices.DeleteFunc(clusters, func(cluster metav1.PartialObjectMetadata) bool {
		return !source.Selects(&fleetv1.Cluster{ObjectMeta: cluster.ObjectMeta})
	})), err
}
