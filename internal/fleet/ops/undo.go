package ops

import (
	"context"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/revision"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Undo is the edit that puts an earlier revision's content back. It is promoted if that content has completed a rollout before,
// and so have today's shared Secrets, unless the SyncedObject is paused.
type Undo struct {
	Edit
	// Number is that of the earlier revision, and Cause goes into the history.
	Number int32
	Cause  string
	// guardsSecrets says that the content has completed a rollout, so that only its shared Secrets can keep it from being promoted.
	guardsSecrets bool
}

// PlanUndo returns the edit that restores a revision, or the last stable one if toRevision is empty. It changes nothing.
func (f Fleet) PlanUndo(ctx context.Context, old *fleetv1.SyncedObject, toRevision, message string) (Undo, error) {
	if ref := old.Spec.SourceRef; ref != nil {
		return Undo{}, fmt.Errorf("its content comes from the %s: revert the change there, "+
			"or run `tenderctl rollout abort` if its rollout is not complete", ref)
	}
	revisions, err := f.RevisionsOf(ctx, old)
	if err != nil {
		return Undo{}, err
	}
	target, err := undoTarget(revisions, toRevision)
	if err != nil {
		return Undo{}, err
	}
	content, err := revision.Content(target)
	if err != nil {
		return Undo{}, err
	}
	obj, number := old.DeepCopy(), target.Spec.Number
	obj.Spec = revision.Merge(content, old.Spec)
	cause := fmt.Sprint("undo to revision ", number)
	if message != "" {
		cause += ": " + message
	}
	metav1.SetMetaDataAnnotation(&obj.ObjectMeta, fleetv1.ChangeCauseAnnotation, cause)
	delete(obj.Annotations, fleetv1.ChartAnnotation)
	if chart := target.Annotations[fleetv1.ChartAnnotation]; chart != "" && content.Helm == nil {
		obj.Annotations[fleetv1.ChartAnnotation] = chart
	}
	if err := render.Validate(obj); err != nil {
		return Undo{}, fmt.Errorf("revision %d cannot be restored: %w", number, err)
	}
	undo := Undo{Edit: Edit{Old: old, New: obj}, Number: number, Cause: cause}
	undo.Promote = revisions.PromotesUndo(target)
	undo.guardsSecrets = revisions.OnceComplete(target.ContentHash()) && !obj.Spec.Paused && len(target.Secrets) > 0
	return undo, nil
}

const untriedSecret = "today's data of a Secret has not completed a rollout, so this goes through the stages like any other edit"

// PreviewUndo is Preview for an Undo.
func (f Fleet) PreviewUndo(ctx context.Context, undo Undo) (*Preview, error) {
	p, err := f.Preview(ctx, undo.Edit, ByObject)
	if undo.guardsSecrets && !undo.Promote && len(p.Stages) > 0 {
		p.Warnings = append(p.Warnings, untriedSecret)
	}
	return p, err
}

// Undone is an Undo that has been saved.
type Undone struct {
	Undo
	// Selected counts the clusters that it selects, and is nil if they cannot be listed.
	Selected *int
	// Promotion says what promoting did, if anything.
	Promotion string
	Warnings  []string
}

// Undo carries out a planned undo. The result is nil unless the edit was saved, which it may be despite an error.
func (f Fleet) Undo(ctx context.Context, undo Undo) (*Undone, error) {
	old, obj := undo.Old, undo.New
	err := CheckEditable(old)
	if GitOpsOwner(old) != "" && old.Status.Rollout != nil && old.Status.Rollout.Phase != fleetv1.RolloutComplete {
		return nil, fmt.Errorf("%w; `tenderctl rollout abort` needs no commit", err)
	} else if err != nil {
		return nil, err
	}
	if err := updateLastApplied(obj); err != nil {
		return nil, err
	}
	carried := f.carriedSecrets(ctx, undo.Edit)
	if _, err := saveSyncedObject(ctx, client.WithFieldOwner(f, undoFieldManager), old, obj); err != nil {
		return nil, err
	}
	undone := &Undone{Undo: undo, Warnings: carried}
	warnf := func(format string, args ...any) {
		undone.Warnings = append(undone.Warnings, fmt.Sprintf(format, args...))
	}
	if err := f.handBackFields(ctx, obj, applierOf(old)); err != nil {
		warnf("the next server-side apply of syncedobject/%s may need --force-conflicts: %v", obj.Name, err)
	}
	if selected, err := f.countSelected(ctx, render.Parse(obj)); err != nil {
		warnf("its Clusters cannot be listed: %v", err)
	} else {
		undone.Selected = &selected
	}
	// The plan has gone by the last revision, and only the hub knows today's Secrets.
	if undo.guardsSecrets {
		undone.Promote = true
		if passed, err := f.secretsHavePassed(ctx, obj); err != nil {
			return undone, fmt.Errorf("syncedobject/%s is saved, and not promoted: %w", obj.Name, err)
		} else if !passed {
			warnf(untriedSecret)
			return undone, nil
		}
	}
	if obj.Spec.Paused {
		warnf("it is paused, so no cluster changes until you run `tenderctl sync -n %s %s --paused=false`; add --now to skip any stages",
			f.Namespace, obj.Name)
	} else if undone.Promote {
		undone.Promotion, err = f.promoteSaved(ctx, obj)
	}
	return undone, err
}

// undoTarget returns the revision that an argument names, or the default one. It fails if the spec has that content.
func undoTarget(revisions view.Revisions, argument string) (target *fleetv1.SyncedObjectRevision, err error) {
	obj := revisions.SyncedObject
	if argument != "" {
		target, err = FindRevision(revisions, argument)
	} else if target, err = revisions.Previous(); err != nil {
		err = fmt.Errorf("syncedobject/%s cannot be undone: %w", obj.Name, err)
	}
	if err != nil || target.ContentHash() != revision.Hash(obj.Resolved()) {
		return target, err
	}
	switch changed := revision.ChangedSecrets(target.Secrets, revisions.Latest().Secrets); {
	case len(changed) > 0:
		advice := "put back the earlier data of the Secret " + strings.Join(changed, " and of ")
		if current, unknown := view.RolloutOf(obj); unknown == nil {
			if _, refusal := view.Abort.Effect(obj, current); refusal == nil {
				advice += ", or run `tenderctl rollout abort`"
			}
		}
		err = fmt.Errorf("syncedobject/%s differs from revision %d only in a Secret, and an undo uses today's Secrets: %s",
			obj.Name, target.Spec.Number, advice)
	default:
		err = fmt.Errorf("syncedobject/%s has the content of revision %d already: see `tenderctl rollout status`, or name another with --to-revision",
			obj.Name, target.Spec.Number)
	}
	return target, err
}
