package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// step is an object to apply, with what the hub has of it.
type step struct {
	shipment
	// live is nil if the object does not exist yet.
	live *unstructured.Unstructured
	// interimBaseline describes the object between a take-over from kubectl and the apply.
	interimBaseline baseline
	// droppedVersions are the versions of a CRD in which objects may be stored, and which obj no longer has.
	droppedVersions []string
}

// planObject adds one object to the plan, with the user's edits, and checks that the hub would accept it.
func (i *Installer) planObject(ctx context.Context, p *Plan, shipped shipment, all, others records) error {
	ref := refOf(shipped.obj)
	live, err := i.getInVersionOf(ctx, shipped.obj)
	if err != nil {
		return err
	}
	s := step{shipment: shipped, live: live}
	if reason, err := i.checkShared(s, all, others); reason != "" || err != nil {
		p.Changes = append(p.Changes, Change{Object: ref, Action: Keep, Detail: reason})
		return err
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		return fmt.Errorf("%s is being deleted: wait until it is gone, or finish deleting it with `tenderctl delete`", ref)
	}
	change := Change{Object: ref, Action: Update}
	s.obj = s.obj.DeepCopy()
	normalize(s.obj)
	next := i.Distribution.baselineOf(s.obj, i.Namespace)
	// The manager's Namespace needs no merge. It is never taken over, so the installer owns only what patches have put on it.
	if managersNamespace := s.by.provider == "" && ref.isNamespace(); live != nil && !managersNamespace {
		previous, err := i.Distribution.previousBaseline(live, s.by)
		if err != nil {
			return err
		}
		edits := keepUserEdits(s, previous)
		s.interimBaseline = baseline{Shipped: previous.Shipped, Edited: edits.edited}
		next.Edited, change.KeptEdits = edits.edited, edits.kept
		for _, warning := range edits.warnings {
			p.Warnings = append(p.Warnings, ref.String()+": "+warning)
		}
	}
	next.recordOn(s.obj)
	s.droppedVersions = droppedVersions(s.obj, live)
	if err := i.describeStep(ctx, s, &change); err != nil {
		return blame(s.patches, fmt.Errorf("the hub would refuse %s: %w", ref, cmp.Or(errors.Unwrap(err), err)))
	}
	p.steps, p.Changes = append(p.steps, s), append(p.Changes, change)
	return nil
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
		after, err := i.dryRunTakeOver(ctx, s.obj, s.live)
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

// dryRunInDefaultNamespace has the hub validate an object whose namespace does not exist yet. The hub would report only the missing
// namespace, so the dry run uses another. Any refusal but an invalid object may be particular to that namespace, and is ignored.
func (i *Installer) dryRunInDefaultNamespace(ctx context.Context, obj *unstructured.Unstructured) error {
	obj = obj.DeepCopy()
	obj.SetNamespace(metav1.NamespaceDefault)
	if err := i.Client.Create(ctx, obj, client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) {
		return err
	}
	return nil
}
