package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	ssautils "github.com/fluxcd/pkg/ssa/utils"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestTheNamespaceAndTheCRDsAreMarkedNotToBePruned(t *testing.T) {
	s := newSite(t)
	printed := s.init("--dry-run").OK(t)
	for name, text := range map[string]string{
		"components.yaml": readFile(t, harness.Root(), "manifests", "components.yaml"), "init --dry-run": printed,
	} {
		objects, err := ssautils.ReadObjects(strings.NewReader(text))
		harness.Must(t, err)
		for _, obj := range objects {
			holdsData := obj.GetKind() == "Namespace" || obj.GetKind() == "CustomResourceDefinition"
			for key, value := range map[string]string{
				"kustomize.toolkit.fluxcd.io/prune": "disabled",
				"argocd.argoproj.io/sync-options":   "Prune=false,Delete=false",
				"helm.sh/resource-policy":           "keep",
			} {
				if got := obj.GetAnnotations()[key]; (got == value) != holdsData {
					t.Errorf("%s: %s %s has %s: %q", name, obj.GetKind(), obj.GetName(), key, got)
				}
			}
		}
	}

	chart := t.TempDir()
	harness.Must(t, os.Mkdir(filepath.Join(chart, "templates"), 0o755))
	harness.WriteFile(t, chart, "Chart.yaml", []byte("{apiVersion: v2, name: tender, version: 1.0.0}"))
	harness.WriteFile(t, chart, "all.yaml", []byte(printed))
	harness.WriteFile(t, filepath.Join(chart, "templates"), "all.yaml", []byte(`{{ .Files.Get "all.yaml" }}`))
	env := append(harness.HelmEnv(t), "KUBECONFIG="+s.Kubeconfig)
	for _, args := range [][]string{{"install", "tender", chart}, {"uninstall", "tender"}} {
		harness.Run(t, env, "", harness.Tool(t, "helm", "helm"), args...).OK(t)
	}
	if s.has(&appsv1.Deployment{}, s.namespace, manifests.Deployment) {
		t.Error("Helm has not uninstalled the manager")
	}
	if get[corev1.Namespace](s, s.namespace).DeletionTimestamp != nil ||
		get[apiextensionsv1.CustomResourceDefinition](s, fleetv1.ClusterCRD).DeletionTimestamp != nil {
		t.Error("Helm is deleting the Namespace or a CRD")
	}
	s.init().OK(t) // The site's cleanup deletes the CRDs along with a manager.
}
