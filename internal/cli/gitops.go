package cli

import (
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// gitOpsOwner names the tool that would undo an edit of obj: Flux, Argo CD, Helm, or none.
func gitOpsOwner(obj client.Object) string {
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

// fluxLeavesAlone reports whether an object that Flux created is marked never to be applied again.
func fluxLeavesAlone(annotations map[string]string) bool {
	policy := strings.ToLower(annotations["kustomize.toolkit.fluxcd.io/ssa"])
	return policy == "ifnotpresent" || policy == "ignore" || strings.EqualFold(annotations["kustomize.toolkit.fluxcd.io/reconcile"], "disabled")
}

// unifiedDiff returns the change to a file as git prints it, or nothing if there is none.
func unifiedDiff(name, before, after string) string {
	// Only the writer can fail, and this one writes to memory.
	diff, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		FromFile: "a/" + name, A: diffLines(before),
		ToFile: "b/" + name, B: diffLines(after),
		Context: 3,
	})
	return diff
}

// diffLines splits a text into lines for difflib. difflib's own splitter adds an empty last line, which makes the diff fail to apply.
func diffLines(text string) []string {
	lines := slices.Collect(strings.Lines(text))
	if text != "" && !strings.HasSuffix(text, "\n") {
		lines[len(lines)-1] += "\n\\ No newline at end of file\n"
	}
	return lines
}
