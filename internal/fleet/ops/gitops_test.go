package ops

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestGitOpsOwner(t *testing.T) {
	type keys = map[string]string
	flux := keys{"kustomize.toolkit.fluxcd.io/name": "hub"}
	for _, test := range []struct {
		meta metav1.ObjectMeta
		want string
	}{
		{metav1.ObjectMeta{Labels: keys{"app.kubernetes.io/instance": "tender"}}, ""},
		{metav1.ObjectMeta{Labels: flux}, "Flux"},
		{metav1.ObjectMeta{Labels: flux, Annotations: keys{"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}}, ""},
		{metav1.ObjectMeta{Labels: flux, Annotations: keys{"kustomize.toolkit.fluxcd.io/reconcile": "disabled"}}, ""},
		{metav1.ObjectMeta{Labels: keys{"helm.toolkit.fluxcd.io/name": "hub", "app.kubernetes.io/managed-by": "Helm"}}, "Flux"},
		{metav1.ObjectMeta{Annotations: keys{"argocd.argoproj.io/tracking-id": "hub:/ConfigMap:a/b"}}, "Argo CD"},
		{metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Manager: "argocd-controller"}}}, "Argo CD"},
		{metav1.ObjectMeta{Annotations: keys{"meta.helm.sh/release-name": "hub"}}, "Helm"},
	} {
		if got := GitOpsOwner(&corev1.ConfigMap{ObjectMeta: test.meta}); got != test.want {
			t.Errorf("got %q, want %q for %v", got, test.want, &test.meta)
		}
	}
}
