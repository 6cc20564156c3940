package install_test

import (
	"context"
	"fmt"
	"net/netip"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	// memoryPatch is a format string. The memory limit is on line 10.
	memoryPatch = `apiVersion: apps/v1
kind: Deployment
metadata: {name: tender}
spec:
  template:
    spec:
      affinity: null
      containers:
        - name: manager
          resources: {limits: {memory: %s}}
`
	argumentPatch = `- target: {kind: Deployment}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: --patched}
- target: {kind: Namespace}
  patch: |
    - {op: add, path: /metadata/labels, value: {team: edge}}
`
)

func (s *site) upgrade(command string, args ...string) harness.Output {
	s.t.Helper()
	if command == "apply" {
		args = append(args, "--wait=false")
	}
	return s.ctl("", append([]string{"upgrade", command}, args...)...)
}

// wantShape compares a summary of the fields that these tests customize.
func (s *site) wantShape(want string) {
	s.t.Helper()
	spec, container := get[appsv1.Deployment](s, manifests.Deployment).Spec, s.container()
	got := fmt.Sprintf("replicas=%d secrets=%v memory=%s affinity=%t args=%v team=%s", *spec.Replicas, spec.Template.Spec.ImagePullSecrets,
		container.Resources.Limits.Memory(), spec.Template.Spec.Affinity != nil, container.Args[1:], get[corev1.Namespace](s, s.namespace).Labels["team"])
	if got != want {
		s.t.Errorf("got  %s\nwant %s", got, want)
	}
}

func patchOptions(t *testing.T, name, text string) install.Options {
	file, err := install.NewPatchFile(name, []byte(text))
	harness.Must(t, err)
	return install.Options{Customization: install.Customization{Patches: []install.PatchFile{file}}}
}

func TestFlagsAreStoredChangedAndDropped(t *testing.T) {
	s := newSite(t)
	out := s.init("--replicas", "2", "--image-pull-secret", "login",
		"--patch", s.file("memory.yaml", fmt.Sprintf(memoryPatch, "1Gi")), "--patch", s.file("args.yaml", argumentPatch))
	out.OK(t)
	wantParts(t, out.Stderr, "Secret "+s.namespace+"/login of --image-pull-secret does not exist")
	const installed = "replicas=2 secrets=[{login}] memory=1Gi affinity=false args=[--patched] team=edge"
	s.wantShape(installed)

	s.wantNoWrites(func() {
		s.upgrade("apply").OK(t)
		wantParts(t, s.upgrade("plan", "--replicas", "3").OK(t), "remove  --replicas 2", "create  --replicas 3", "spec.replicas: 2 -> 3",
			"keep    --image-pull-secret login", "keep    --patch memory.yaml")
		wantParts(t, s.upgrade("plan", "--unset", "patch=typo.yaml").Stderr, "drops nothing")
	})

	s.MustCreate(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "tender-config-history"}},
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "tender-config-probation"}})
	state := []string{"/tender-config-history, with", "/tender-config-probation, with", "/" + install.CustomizationConfigMap + ", with"}
	wantRefusal(t, s.ctl("no\n", "delete", "--include-namespace"), state...)
	wantParts(t, s.ctl("", "delete").OK(t), state...)
	s.init().OK(t)
	s.wantShape(installed)

	s.upgrade("apply", "--image-pull-secret", "other", "--patch", s.file("memory.yaml", fmt.Sprintf(memoryPatch, "2Gi")), "--unset", "patch=args.yaml").OK(t)
	s.wantShape("replicas=2 secrets=[{other}] memory=2Gi affinity=false args=[] team=")

	s.upgrade("apply", "--unset", "replicas", "--unset", "image-pull-secret", "--unset", "patch").OK(t)
	s.wantShape("replicas=1 secrets=[] memory=512Mi affinity=true args=[] team=")
	if s.has(&corev1.ConfigMap{}, s.namespace, install.CustomizationConfigMap) {
		t.Error("an empty customization is still stored")
	}
}

func TestTheLaterOfAFlagAndAnEditWins(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{}))
	s.kubectl("", "scale deployment/tender --replicas=4")
	s.kubectl("", "set resources deployment/tender --limits=memory=3Gi")
	s.kubectl("", "patch deployment/tender --type=json -p", `[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--edited"}]`)

	options := patchOptions(t, "all.yaml", fmt.Sprintf(memoryPatch, "1Gi")+"---\n"+argumentPatch)
	options.Replicas = new(int32(2))
	harness.Must(t, initWith(s.installer(first()), options))
	s.wantShape("replicas=2 secrets=[] memory=1Gi affinity=false args=[--patched --edited] team=edge")

	s.kubectl("", "scale deployment/tender --replicas=3")
	next := changedDistribution(t, second(), "memory: 512Mi", "memory: 640Mi", "periodSeconds: 20", "periodSeconds: 30")
	harness.Must(t, upgradeWith(s.installer(next), install.Options{}))
	s.wantShape("replicas=3 secrets=[] memory=1Gi affinity=false args=[--patched --edited] team=edge")
	if s.container().LivenessProbe.PeriodSeconds != 30 {
		t.Error("the patched container lacks the new release's change")
	}

	// The release after that has no args, so the stored patch no longer applies.
	last := changedDistribution(t, second(), "- args:", "- command:")
	s.wantNoWrites(func() {
		wantParts(t, fmt.Sprint(upgradeWith(s.installer(last), install.Options{})), "the stored patch all.yaml:14: ", "--unset patch=all.yaml")
	})
	harness.Must(t, upgradeWith(s.installer(next), install.Options{Unset: []string{"patch=all.yaml"}, Customization: install.Customization{
		Replicas: options.Replicas,
	}}))
	s.wantShape("replicas=2 secrets=[] memory=640Mi affinity=true args=[--edited] team=")
}

func TestBadFlagsAndPatchesChangeNothing(t *testing.T) {
	s := newSite(t)
	// The limit is below the shipped request, which only the API server notices.
	tooLittle := s.file("memory.yaml", fmt.Sprintf(memoryPatch, "1Mi"))
	s.wantNoWrites(func() {
		wantRefusal(t, s.init("--patch", tooLittle), tooLittle+":10: the hub would refuse Deployment", "less than or equal to memory limit")
		wantRefusal(t, s.init("--replicas", "0", "--image-pull-secret", "", "--unset", "all", "--patch", tooLittle, "--patch", tooLittle),
			"use 1 or more", "not the name of a Secret", `--unset is "all"`, "two patch files are named memory.yaml")
		wantRefusal(t, s.init("--replicas", "2", "--config", s.file("config.yaml", header+"leaderElection: {leaderElect: false}\n")), "leaderElect is false")
	})
	s.init().OK(t)
	selector := s.file("selector.yaml", "kind: Deployment\nmetadata: {name: tender}\nspec:\n  paused: true\n  selector: {matchLabels: {a: b}}\n")
	s.wantNoWrites(func() {
		wantRefusal(t, s.upgrade("apply", "--replicas", "2", "--patch", tooLittle), tooLittle+":10: the hub would refuse Deployment")
		wantRefusal(t, s.upgrade("apply", "--patch", selector), selector+":5: ", "immutable")
	})
}

func TestTheOutputOfADryRunStoresTheFlagsToo(t *testing.T) {
	s := newSite(t)
	s.Kubectl(t, s.init("--dry-run", "--replicas", "2", "--patch", s.file("args.yaml", argumentPatch)).OK(t), "create", "-f", "-").OK(t)
	wantParts(t, s.upgrade("plan").OK(t), "keep    --replicas 2", "keep    --patch args.yaml")
	s.upgrade("apply", "--unset", "replicas").OK(t)
	s.wantShape("replicas=1 secrets=[] memory=512Mi affinity=true args=[--patched] team=edge")
}

// This hub has no kubelet, so the test creates the pods from the Deployment's template, and runs a manager as each.
func TestTheDeliveryServiceFollowsTheLeaderOfTwoReplicas(t *testing.T) {
	s := newSite(t)
	s.init("--replicas", "2").OK(t)
	deployment, fleet := get[appsv1.Deployment](s, manifests.Deployment), s.NewNamespace(t, "fleet")
	var replicas []*harness.Manager
	for range *deployment.Spec.Replicas {
		m := s.NewManager(t, s.namespace, fleet)
		pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: *deployment.Spec.Template.Spec.DeepCopy()}
		pod.Namespace, pod.Name = s.namespace, m.Name
		for n, listener := range m.Config.Listeners() { // The processes share one host, so each has ports of its own.
			pod.Spec.Containers[0].Ports[n].ContainerPort = int32(netip.MustParseAddrPort(listener.Address).Port())
		}
		s.MustCreate(t, pod)
		t.Cleanup(func() { harness.Must(t, s.Delete(context.Background(), pod)) })
		m.Edit(t)
		m.Start(t)
		replicas = append(replicas, m)
		s.waitDeliveryServiceSelects(replicas[0].Name)
	}
	s.createWhenServed(build.Cluster(fleet, "store"))
	cluster := s.JoinSimulated(t, fleet, "store")
	harness.Eventually(t, cluster.Poll)

	replicas[0].Stop()
	s.waitDeliveryServiceSelects(replicas[1].Name)
	cluster.Dial = replicas[1].Config.Delivery.BindAddress
	harness.Eventually(t, cluster.Poll)
}

func (s *site) waitDeliveryServiceSelects(name string) {
	s.t.Helper()
	selector := get[corev1.Service](s, manifests.DeliveryService).Spec.Selector
	harness.Eventually(s.t, func() error {
		var pods corev1.PodList
		err := s.List(s.t.Context(), &pods, client.InNamespace(s.namespace), client.MatchingLabels(selector))
		if err == nil && (len(pods.Items) != 1 || pods.Items[0].Name != name) {
			err = fmt.Errorf("the Service selects %d pods, want only %s", len(pods.Items), name)
		}
		return err
	})
}
