package ops

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// GitOpsOwner names the tool that would undo an edit of obj: Flux, Argo CD, Helm, or none.
func GitOpsOwner(obj client.Object) string {
	labels, annotations := obj.GetLabels(), obj.GetAnnotations()
	byArgo := func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == "argocd-controller" }
	switch {
	case labels["kustomize.toolkit.fluxcd.io/name"] != "" && !fluxLeavesAlone(annotations), labels["helm.toolkit.fluxcd.io/name"] != "":
		return "Flux"
	case annotations["argocd.argoproj.io/tracking-id"] != "", labels["argocd.argoproj.io/instance"] != "", slices.ContainsFunc(obj.GetManagedFields(), byArgo):
		return "Argo CD"
	case annotations["meta.helm.sh/release-name"] != "", labels["app.kubernetes.io/managed-by"] == "Helm":
		return "Helm"
	}
	return ""
}

// isGitOpsLabel reports whether a label is one with which a GitOps tool marks what it applies, and so is in no file.
func isGitOpsLabel(key string) bool {
	return strings.Contains(key, ".toolkit.fluxcd.io/") || key == "argocd.argoproj.io/instance" || key == "app.kubernetes.io/instance"
}

// fluxLeavesAlone reports whether an object that Flux created is marked never to be applied again.
func fluxLeavesAlone(annotations map[string]string) bool {
	policy := strings.ToLower(annotations["kustomize.toolkit.fluxcd.io/ssa"])
	return policy == "ifnotpresent" || policy == "ignore" || strings.EqualFold(annotations["kustomize.toolkit.fluxcd.io/reconcile"], "disabled")
}
