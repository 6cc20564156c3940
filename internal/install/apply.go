package install

import (
	"context"
	"fmt"

	"github.com/fluxcd/pkg/ssa"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func (i *Installer) applier() *ssa.ResourceManager {
	return ssa.NewResourceManager(i.Client, nil, ssa.Owner{Field: fieldManager})
}

// Apply carries out a plan: first the configuration, then the CRDs and their stored versions, then the other objects. If wait is true, it
// removes the objects that are no longer shipped only after the new pods are ready.
func (i *Installer) Apply(ctx context.Context, p *Plan, wait bool) error {
	if err := i.applySteps(ctx, p, Ref.isNamespace); err != nil {
		return err
	}
	i.progressf("Configuration: %s", p.Config.Summary)
	if err := i.writeConfig(ctx, p.Config); err != nil {
		return err
	}
	// The flags are stored before they are applied, so that an interrupted run can be finished without them.
	if err := i.writeCustomization(ctx, p); err != nil {
		return err
	}
	// Each object is recorded before it is created, so that a later upgrade or delete finds it even if this run is interrupted.
	if err := i.writeRecords(ctx, p.interimRecords); err != nil {
		return err
	}
	if err := i.applySteps(ctx, p, func(ref Ref) bool { return !ref.isNamespace() }); err != nil {
		return err
	}
	for _, s := range p.steps {
		if ref := refOf(s.obj); wait && ref.GroupKind == deploymentRef("").GroupKind {
			if err := i.waitForDeployment(ctx, ref); err != nil {
				return err
			}
		}
	}
	for _, change := range p.Changes {
		if change.Action == Remove {
			if err := i.delete(ctx, change.Object); err != nil {
				return err
			}
		}
	}
	return i.writeRecords(ctx, p.finalRecords)
}

func (i *Installer) writeRecords(ctx context.Context, all records) error {
	for _, r := range all {
		if err := i.writeConfigMap(ctx, configMapOf(r)); err != nil {
			return err
		}
	}
	return nil
}

func (i *Installer) applySteps(ctx context.Context, p *Plan, selected func(Ref) bool) error {
	for _, s := range p.steps {
		if selected(refOf(s.obj)) {
			if err := i.applyStep(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (i *Installer) applyStep(ctx context.Context, s step) error {
	ref := refOf(s.obj)
	if len(s.droppedVersions) > 0 {
		if err := i.migrateStorage(ctx, s.obj); err != nil {
			return fmt.Errorf("rewriting the objects of %s: %w", ref.Name, err)
		}
	}
	if needsTakeOver(s.live) {
		if err := i.takeOver(ctx, ref, s.interimBaseline); err != nil {
			return err
		}
	}
	var entry *ssa.ChangeSetEntry
	err := i.poll(ctx, func() (pending string, err error) {
		// Discovery lists a kind a moment after its CRD is established.
		if entry, err = i.applier().Apply(ctx, s.obj, ssa.DefaultApplyOptions()); isAbsent(err) {
			return err.Error(), nil
		}
		return "", err
	})
	if err != nil {
		return err
	}
	if entry.Action != ssa.UnchangedAction {
		i.progressf("%s %s", ref, entry.Action)
	}
	if ref.isCRD() {
		return i.waitForCRD(ctx, ref)
	}
	return nil
}

func (i *Installer) waitForCRD(ctx context.Context, ref Ref) error {
	return i.poll(ctx, func() (string, error) {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err := i.Client.Get(ctx, ref.ObjectKey, crd); err != nil || apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			return "", err
		}
		if names := apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted); names != nil && names.Status == apiextensionsv1.ConditionFalse {
			return "", fmt.Errorf("the hub does not serve %s: %s", ref, names.Message)
		}
		return ref.String() + " is not established", nil
	})
}

// delete deletes an object, unless it is already gone or being deleted.
func (i *Installer) delete(ctx context.Context, ref Ref) error {
	live, err := i.get(ctx, ref)
	if live == nil || live.GetDeletionTimestamp() != nil {
		return err
	}
	if err := i.Client.Delete(ctx, live, client.PropagationPolicy(metav1.DeletePropagationBackground)); err != nil && !isAbsent(err) {
		return fmt.Errorf("deleting %s: %w", ref, err)
	}
	i.progressf("%s deleted", ref)
	return nil
}
