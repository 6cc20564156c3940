package install

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fluxcd/pkg/ssa"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// kubectlManagers are how kubectl installs a file. Its edit, patch and scale are
// not among them: what they add is the user's, and stays.
func kubectlManagers() []ssa.FieldManager {
	return []ssa.FieldManager{
		{Name: "kubectl-create", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
		{Name: "kubectl-client-side-apply", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationUpdate},
		{Name: "kubectl", ExactMatch: true, OperationType: metav1.ManagedFieldsOperationApply},
	}
}

// byKubectl reports whether a live object, which may be nil, still has to be
// taken over. A Namespace never has: its labels may be anyone's.
func byKubectl(live *unstructured.Unstructured) bool {
	return live != nil && !refOf(live).isNamespace() && len(ssa.PatchRemoveFieldsManagers(live, kubectlManagers())) > 0
}

// takeOver makes the fields that kubectl installed ours, so that the next apply removes those that are no longer shipped.
func (i *Installer) takeOver(ctx context.Context, ref Ref) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := i.get(ctx, ref)
		if !byKubectl(live) {
			return err
		}
		replace, err := ssa.PatchReplaceFieldsManagers(live, kubectlManagers(), fieldManager)
		if err != nil {
			return err
		}
		patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: live.GetResourceVersion(), ManagedFields: replace[0].Value}})
		if err != nil {
			return err
		}
		return i.Client.Patch(ctx, live, client.RawPatch(types.MergePatchType, patch))
	})
	if err != nil {
		return fmt.Errorf("taking over %s from kubectl: %w", ref, err)
	}
	return nil
}

// userFields are those that a release leaves for the user to set, by kind.
func userFields(kind string) []string {
	switch kind {
	case "Deployment":
		return []string{
			"spec.replicas", "spec.strategy", "spec.template.spec.imagePullSecrets", "spec.template.spec.nodeSelector",
			"spec.template.spec.priorityClassName", "spec.template.spec.tolerations", "spec.template.spec.topologySpreadConstraints",
		}
	case "Service":
		return []string{
			"metadata.annotations", "spec.type", "spec.externalIPs", "spec.externalTrafficPolicy",
			"spec.loadBalancerClass", "spec.loadBalancerIP", "spec.loadBalancerSourceRanges",
		}
	case "ServiceAccount":
		return []string{"metadata.annotations", "imagePullSecrets"}
	}
	return nil
}

// keepUserFields carries those fields over from the live object. Applying would
// drop the ones that came from an earlier flag, or from an edited file that kubectl installed.
func keepUserFields(obj, live *unstructured.Unstructured) {
	if wanted, set, _ := unstructured.NestedString(obj.Object, "spec", "type"); set {
		if current, _, _ := unstructured.NestedString(live.Object, "spec", "type"); current != wanted {
			// The fields of one type of Service are invalid in another.
			live = live.DeepCopy()
			delete(live.Object, "spec")
		}
	}
	for _, field := range userFields(obj.GetKind()) {
		path := strings.Split(field, ".")
		_, shipped, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
		if value, set, _ := unstructured.NestedFieldNoCopy(live.Object, path...); set && !shipped {
			_ = unstructured.SetNestedField(obj.Object, value, path...) // The path is made of maps, in both.
		}
	}
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
}
