package install_test

import (
	"debug/buildinfo"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const legacyConfig = `apiVersion: controller-runtime.sigs.k8s.io/v1alpha1
kind: ControllerManagerConfig
health: {healthProbeBindAddress: ":9440"}
metrics: {bindAddress: "0"}
webhook: {port: 9444}
gracefulShutDown: 90s
# Billed as ${COST_CENTRE}, at $$5 a cluster.
syncPeriod: 7h
clusterName: hub
`

func TestInitFollowsItsFlags(t *testing.T) {
	s := newSite(t)
	args := []string{"--config", s.file("old.yaml", legacyConfig), "--url", "https://hub.example.com", "--service-type", "NodePort"}
	out := s.init(args...)
	wantParts(t, out.OK(t), "is installed in "+s.namespace)
	wantParts(t, out.Stderr, "warning:", "clusterName", "CustomResourceDefinition clusters.tenderfleet.io created", "Deployment "+s.namespace+"/tender created")

	wantParts(t, s.configText(), "config.tenderfleet.io/v1beta1", "syncPeriod: 7h", `url: "https://hub.example.com"`,
		"# Billed as ${COST_CENTRE}, at $$5 a cluster.")
	ports := map[string]int32{}
	for _, port := range s.container().Ports {
		ports[port.Name] = port.ContainerPort
	}
	if diff := cmp.Diff(map[string]int32{"health": 9440, "webhook": 9444, "delivery": 5443}, ports); diff != "" {
		t.Errorf("the container's ports (-want +got):\n%s", diff)
	}
	if pod := get[appsv1.Deployment](s, manifests.Deployment).Spec.Template.Spec; *pod.TerminationGracePeriodSeconds != 100 ||
		pod.Containers[0].Image != image {
		t.Errorf("the pod has %d seconds to stop, and the image %s", *pod.TerminationGracePeriodSeconds, pod.Containers[0].Image)
	}

	s.wantNoWrites(func() {
		s.init(args...).OK(t)
		s.ctl("", "init", "--wait=false").OK(t)
		wantRefusal(t, s.init("--config", s.file("other.yaml", header+"logging: {verbosity: 3}\n")), "already holds another configuration")
	})
	if got := get[corev1.Service](s, manifests.DeliveryService).Spec.Type; got != corev1.ServiceTypeNodePort {
		t.Errorf("the Service's type is %s", got)
	}
	wantRefusal(t, s.init("--wait", "--timeout=1s"), "Deployment "+s.namespace+"/tender is not ready", "has not seen it yet")
}

func TestInitChecksBeforeItWrites(t *testing.T) {
	s := newSite(t)
	visitor := s.NewNamespace(t, "visitor")
	s.MustCreate(t, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: visitor, Name: "visitor"}})
	configMap := "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"
	provider := func(text string) string { return "--provider=" + s.file("acme.yaml", text) }
	config := func(text string) string { return "--config=" + s.file("config.yaml", text) }

	s.wantNoWrites(func() {
		wantRefusal(t, s.ctl("", "init"), "no image is published", "--image")
		wantRefusal(t, s.ctl("", "init", "--image", manifests.PlaceholderRepository+":v1"), "no image is published")
		wantRefusal(t, s.ctl("", "init", "--image", "Not An Image", "--service-type", "Public"), "is not an image", "ClusterIP, NodePort or LoadBalancer")
		wantRefusal(t, s.init(config(header+"logging: {verbosty: 1}\nclientConnection: {qps: -1}\n")), "line 3", "verbosity", "line 4", "qps")
		wantRefusal(t, s.init(config("")), "--config is not a valid configuration")
		wantRefusal(t, s.init(config(header+"health: {bindAddress: '127.0.0.1:8081'}\n")), "probes cannot reach")
		wantRefusal(t, s.init("--url", "hub example"), "--url")
		wantRefusal(t, s.init(provider(configMap+"data: {a: '${ACME_ONE}', b: '${ACME_TWO}'}\n"),
			"--provider=other="+s.file("other.yaml", configMap+"data: {c: '${ACME_THREE}'}\n")),
			"ACME_ONE, ACME_TWO", "ACME_THREE")
		wantRefusal(t, s.init(provider("apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: serving}\n")),
			"no kind Certificate in cert-manager.io/v1")
		wantRefusal(t, s.init(provider("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: nowhere}\n")), "namespace that does not exist")
		wantRefusal(t, s.init(provider("apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: acme}\nrules: [{resources: "+
			"[pods]}]\n")), "would refuse ClusterRole acme", "verbs")
		wantRefusal(t, s.init(provider("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tender-config}\n")), "Tender's own")
		wantRefusal(t, s.init("--kubeconfig", s.ServiceAccountKubeconfig(t, visitor, "visitor")),
			"you lack these permissions", "get, create, patch customresourcedefinitions.apiextensions.k8s.io\n", "deployments.apps in "+s.namespace)
		wantRefusal(t, s.ctl("", "upgrade", "apply", "--image", image), "no manager is installed in "+s.namespace)
		wantRefusal(t, s.ctl("", "delete", "--include-namespace", "--yes"), "no manager is installed in "+s.namespace)
	})
}

func TestDryRunPrintsWhatInitInstalls(t *testing.T) {
	s := newSite(t)
	var text string
	s.wantNoWrites(func() {
		text = s.init("--dry-run", "--provider", sampleProvider(), "--url", "https://hub.example.com").OK(t)
	})
	s.Kubectl(t, text, "create", "-f", "-").OK(t)
	wantParts(t, s.configText(), `url: "https://hub.example.com"`)
	if got := get[rbacv1.ClusterRoleBinding](s, "infrastructure-static-builder").Subjects[0].Name; got != "cluster-builders" {
		t.Errorf("the variable's default is %q", got)
	}
	plan := s.ctl("", "upgrade", "plan", "--provider", sampleProvider()).OK(t)
	wantParts(t, plan, "as installed", "Configuration: unchanged")
	for line := range strings.Lines(plan) {
		if strings.HasPrefix(line, "  ") && !strings.Contains(line, "takes it over from kubectl") && !strings.Contains(line, "unchanged") {
			t.Errorf("the printed YAML is not what init installs: %s", line)
		}
	}
}

func TestVersionIsTheModulesWithoutARelease(t *testing.T) {
	for _, command := range [][]string{{"tenderctl", "version"}, {"tender", "--version"}} {
		binary := harness.Binary(t, command[0])
		info, err := buildinfo.ReadFile(binary)
		harness.Must(t, err)
		wantParts(t, harness.Run(t, nil, "", binary, command[1]).OK(t), strings.Replace(info.Main.Version, "(devel)", manifests.PlaceholderVersion, 1))
	}
}
