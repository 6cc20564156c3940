package install_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	harness.Must(t, err)
	return string(data)
}

// components returns components.yaml. It leaves out the Namespace if an earlier test has already created that.
func (s *site) components() string {
	text := readFile(s.t, harness.Root(), "manifests", "components.yaml")
	if s.has(&corev1.Namespace{}, "", manifests.Namespace) {
		return regexp.MustCompile(`(?m)^apiVersion: v1\nkind: Namespace\nmetadata:\n(  .*\n)+`).ReplaceAllString(text, "")
	}
	return text
}

func TestInitTakesOverWhatKubectlCreated(t *testing.T) {
	s := newSite(t, manifests.Namespace)
	// The file is from an earlier release, with a variable that is no longer shipped, and the user has edited it.
	edited := strings.NewReplacer(
		"  name: tender-delivery\n  namespace: tender-system\nspec:\n", "  name: tender-delivery\n  namespace: tender-system\nspec:\n  type: LoadBalancer\n",
		"      serviceAccountName: tender\n", "      serviceAccountName: tender\n      imagePullSecrets: [{name: mirror}]\n",
		"        - name: POD_NAME\n", "        - {name: RETIRED, value: x}\n        - name: POD_NAME\n",
	).Replace(s.components())
	s.Kubectl(t, edited+readFile(t, sampleProvider()), "create", "-f", "-").OK(t)
	mine := header + "# Mine.\nhealth: {bindAddress: ':9440'}\n"
	s.setConfig(mine)
	s.Kubectl(t, "", "-n", s.namespace, "scale", "deployment", manifests.Deployment, "--replicas=2").OK(t)

	s.init("--provider", sampleProvider()).OK(t)

	if got := s.configText(); got != mine {
		t.Errorf("the configuration is now:\n%s", got)
	}
	deployment := get[appsv1.Deployment](s, manifests.Deployment)
	pod := deployment.Spec.Template.Spec
	if *deployment.Spec.Replicas != 2 || len(pod.ImagePullSecrets) != 1 ||
		get[corev1.Service](s, manifests.DeliveryService).Spec.Type != corev1.ServiceTypeLoadBalancer {
		t.Errorf("the user's replicas, pull secret or Service type are lost: %+v", deployment.Spec)
	}
	if container := pod.Containers[0]; container.Image != image || container.Ports[0].ContainerPort != 9440 || len(container.Ports) != 4 ||
		strings.Contains(container.String(), "RETIRED") {
		t.Errorf("the container is not the release's: %+v", container)
	}
}

func TestClientSideApplyWorksAndUpgradeTakesItOver(t *testing.T) {
	s := newSite(t, manifests.Namespace)
	s.Kubectl(t, "", "apply", "-f", filepath.Join(harness.Root(), "manifests", "components.yaml")).OK(t)
	if get[apiextensionsv1.CustomResourceDefinition](s, "clusters.tenderfleet.io").Annotations[corev1.LastAppliedConfigAnnotation] == "" {
		t.Error("the apply was not client-side")
	}
	s.setConfig(legacyConfig)

	s.wantNoWrites(func() {
		out := s.ctl("", "upgrade", "plan", "--image", image)
		wantParts(t, out.OK(t), "-> "+image, "-kind: ControllerManagerConfig\n", "+apiVersion: config.tenderfleet.io/v1beta1", "+  syncPeriod: 7h",
			"Deployment tender-system/tender")
		wantParts(t, out.Stderr, "warning:", "clusterName")
	})
	s.ctl("", "upgrade", "apply", "--image", image, "--wait=false").OK(t)
	wantParts(t, s.configText(), "config.tenderfleet.io/v1beta1", "syncPeriod: 7h")
	if plan := s.ctl("", "upgrade", "plan").OK(t); strings.Contains(plan, "update") || !strings.Contains(plan, "Configuration: unchanged") {
		t.Errorf("something is left to do:\n%s", plan)
	}

	s.MergePatch(t, get[appsv1.Deployment](s, manifests.Deployment), `{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/name":"hub"}}}`)
	s.wantNoWrites(func() {
		wantRefusal(t, s.ctl("", "upgrade", "apply", "--image", image+"2"), "Flux manages this installation")
	})
}
