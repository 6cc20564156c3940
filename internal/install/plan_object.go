package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// step is an object to apply, with what the hub has of it.
type step struct {
	obj *unstructured.Unstructured
	// belongsToManager is false for a provider's object.
	belongsToManager bool
	// patches are the user's patches that changed obj, and requestedFields are the fields that the flags of this command set.
	patches         []patch
	requestedFields []string
	// live and owners are nil if the object does not exist yet.
	live   *unstructured.Unstructured
	owners *fieldOwners
	// interimBaseline describes the object between a take-over from kubectl and the apply.
	interimBaseline baseline
	// droppedVersions are the versions of a CRD in which objects may be stored, and which obj no longer has.
	droppedVersions []string
}

// planObject adds one object to the plan, with the user's edits, and checks that the hub would accept it.
func (i *Installer) planObject(ctx context.Context, p *Plan, s step) error {
	ref := refOf(s.obj)
	live, err := i.getInVersionOf(ctx, s.obj)
	if err != nil {
		return err
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s is being deleted: wait until it is gone, or finish deleting it with `tenderctl delete`", ref)
	}
	s.live = live
	change := Change{Object: ref, Action: Update}
	normalize(s.obj)
	next := i.Distribution.baselineOf(s.obj, i.Namespace)
	// The manager's Namespace needs no merge. It is never taken over, so the installer owns only what patches have put on it.
	if managersNamespace := s.belongsToManager && ref.isNamespace(); live != nil && !managersNamespace {
		edits, err := i.mergeUserEdits(&s)
		if err != nil {
			return err
		}
		next.Edited, change.KeptEdits = edits.edited, edits.kept
		for _, warning := range edits.warnings {
			p.Warnings = append(p.Warnings, ref.String()+": "+warning)
		}
	}
	if err := next.recordOn(s.obj); err != nil {
		return err
	}
	if s.droppedVersions, err = droppedVersions(s.obj, live); err != nil {
		return err
	}
	if err := i.describeStep(ctx, s, &change); err != nil {
		return blame(s.patches, fmt.Errorf("the hub would refuse %s: %w", ref, cmp.Or(errors.Unwrap(err), err)))
	}
	p.steps, p.Changes = append(p.steps, s), append(p.Changes, change)
	return nil
}

// baselineOf returns the baseline of an object that is about to be installed for the manager in a namespace.
func (d Distribution) baselineOf(obj *unstructured.Unstructured, namespace string) baseline {
	if refOf(obj) == deploymentRef(namespace) {
		// The release's own image is recorded, so that the next upgrade can tell that a mirror is in use.
		obj = obj.DeepCopy()
		managerContainer(obj)["image"] = d.Image
	}
	return newBaseline(obj)
}

// mergeUserEdits carries the user's edits of the step's live object over to the one that it applies.
func (i *Installer) mergeUserEdits(s *step) (*editMerger, error) {
	var err error
	if s.owners, err = readFieldOwners(s.live); err != nil {
		return nil, err
	}
	previous, recorded := recordedBaseline(s.live)
	if !recorded && s.belongsToManager {
		if previous, err = i.Distribution.assumedBaseline(s.live, i.Namespace); err != nil {
			return nil, err
		}
	}
	edits := keepUserEdits(s, previous)
	s.interimBaseline = baseline{Shipped: previous.Shipped, Edited: edits.edited}
	return edits, nil
}

// describeStep fills in what a step changes, from a dry run. The error is the hub's refusal.
func (i *Installer) describeStep(ctx context.Context, s step, change *Change) error {
	if len(s.droppedVersions) > 0 {
		// The API server refuses to drop a stored version, so there can be no dry run until the objects are rewritten.
		change.Detail = "rewrites its objects first, because it drops the stored version " + strings.Join(s.droppedVersions, ", ")
		change.Fields = diffFields("spec.versions", membersAt(s.live.Object, "spec").values["versions"], membersAt(s.obj.Object, "spec").values["versions"])
		return nil
	}
	if needsTakeOver(s.live) {
		after, err := i.dryRunTakeOver(ctx, s.obj, s.live, s.owners)
		change.Detail, change.Fields = "takes it over from kubectl", diffObjects(s.live, after)
		return err
	}
	entry, before, after, err := i.applier().Diff(ctx, s.obj.DeepCopy(), ssa.DefaultDiffOptions())
	switch {
	case s.live == nil && (err == nil || isAbsent(err)): // Its namespace or its kind may be part of the same plan.
		change.Action = Create
		if err != nil && len(s.patches) > 0 {
			return i.dryRunInDefaultNamespace(ctx, s.obj)
		}
	case err != nil:
		return err
	case entry.Action == ssa.UnchangedAction:
		change.Action = Unchanged
	case before != nil:
		if change.Fields = diffObjects(before, after); len(change.Fields) == 0 {
			change.Detail = "records what is shipped, in the annotation " + baselineAnnotation
		}
	}
	return nil
}

// diffObjects returns the fields that differ between two versions of an object, without the status and bookkeeping.
func diffObjects(before, after *unstructured.Unstructured) []FieldChange {
	before, after = before.DeepCopy(), after.DeepCopy()
	for _, obj := range []*unstructured.Unstructured{before, after} {
		delete(obj.Object, "status")
		obj.SetManagedFields(nil)
		obj.SetGeneration(0)
		obj.SetResourceVersion("")
		removeAnnotations(obj, baselineAnnotation, corev1.LastAppliedConfigAnnotation)
	}
	return hideSecretValues(refOf(before), diffFields("", before.Object, after.Object))
}
