package install

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/fluxcd/pkg/ssa"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The field managers under which kubectl installs a file.
const (
	kubectlCreateManager   = "kubectl-create"
	clientSideApplyManager = "kubectl-client-side-apply"
	serverSideApplyManager = "kubectl"
)

// kubectlManagers are the field managers that the installer takes over from. Those of kubectl edit, patch, set and scale keep their fields.
func kubectlManagers() []ssa.FieldManager {
	return []ssa.FieldManager{
		{Name: kubectlCreateManager, ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
		{Name: clientSideApplyManager, ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
		{Name: serverSideApplyManager, ExactMatch: true, OperationType: metav1.ManagedFieldsOperationApply},
	}
}

// needsTakeOver reports whether kubectl owns fields of a live object, which may be nil.
// A Namespace is never taken over, because its labels may belong to anyone.
func needsTakeOver(live *unstructured.Unstructured) bool {
	return live != nil && !refOf(live).isNamespace() && len(ssa.PatchRemoveFieldsManagers(live, kubectlManagers())) > 0
}

// takeOver makes the installer the owner of the fields that kubectl installed, so that the next apply removes those that are no longer shipped.
// managedFields then no longer show which of them the user edited, so the same write records that in the baseline.
//
// ssa.ApplyOptions.Cleanup cannot do this. It runs after the library's dry run, which fails while kubectl still owns a port
// that the apply renumbers, and it overwrites managedFields without checking the resourceVersion.
func (i *Installer) takeOver(ctx context.Context, ref Ref, interim baseline) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := i.get(ctx, ref)
		if !needsTakeOver(live) {
			return err
		}
		replace, err := ssa.PatchReplaceFieldsManagers(live, kubectlManagers(), fieldManager)
		if err != nil {
			return err
		}
		interim.recordOn(live)
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: live.GetResourceVersion(), ManagedFields: replace[0].Value, Annotations: live.GetAnnotations(),
		}})
		if err != nil {
			return err
		}
		return i.Client.Patch(ctx, live, client.RawPatch(types.MergePatchType, patch), client.FieldOwner(fieldManager))
	})
	if err != nil {
		return fmt.Errorf("taking over %s from kubectl: %w", ref, err)
	}
	return nil
}

// dryRunTakeOver returns a live object as it would be after a take-over and an apply of obj. A dry run of the apply alone would keep
// the fields that kubectl still owns, so this works out the result, and has the API server validate it and fill in the defaults.
func (i *Installer) dryRunTakeOver(ctx context.Context, obj, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	result := &unstructured.Unstructured{}
	result.Object, _ = predictApply("", live.Object, obj.Object, readFieldOwners(live)).(map[string]any)
	result = result.DeepCopy()
	return result, i.Client.Patch(ctx, result, client.MergeFrom(live), client.DryRunAll)
}

// predictApply returns the value of a field after a take-over and an apply, or nil if that removes the field.
func predictApply(path string, live, applied any, owners fieldOwners) any {
	liveMembers, appliedMembers, haveMembers := membersOfBoth(live, applied)
	switch {
	case applied != nil && !haveMembers:
		return applied
	case applied == nil && !owners.installerOwnsAfterTakeOver(path):
		return live
	case applied == nil && !owners.others.has(path):
		return nil
	case applied == nil && len(liveMembers.keys) == 0:
		return live
	}
	appliedMembers.isList = liveMembers.isList // Nothing may be applied here.
	return appliedMembers.combine(liveMembers, func(key string) any {
		return predictApply(liveMembers.childPath(path, key), liveMembers.values[key], appliedMembers.values[key], owners)
	})
}
