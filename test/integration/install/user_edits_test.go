package install_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/install"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	mirrorRepository = "mirror.example.com:5000/vendor/tender"
	stateVersion     = fleetv1.Group + "/state-version"
)

// kubectl runs kubectl in the site's namespace. The arguments are separated by spaces; more follow them as they are.
func (s *site) kubectl(stdin, args string, more ...string) string {
	s.t.Helper()
	return s.Kubectl(s.t, stdin, slices.Concat(strings.Fields(args), more, []string{"--namespace", s.namespace})...).OK(s.t)
}

// changedDistribution returns a Distribution whose objects differ from this one's by some replacements in their YAML.
func changedDistribution(t *testing.T, distribution install.Distribution, oldAndNew ...string) install.Distribution {
	objects, replacer := distribution.Objects, strings.NewReplacer(oldAndNew...)
	changed := map[string][]*unstructured.Unstructured{} // YAML is very slow under the race detector.
	distribution.Objects = func(namespace string) (copies []*unstructured.Unstructured, err error) {
		if changed[namespace] == nil {
			changed[namespace], err = objects(namespace)
			for _, obj := range changed[namespace] {
				text, err := yaml.Marshal(obj.Object)
				harness.Must(t, err)
				obj.Object = nil
				harness.Must(t, yaml.Unmarshal([]byte(replacer.Replace(string(text))), obj))
			}
		}
		for _, obj := range changed[namespace] {
			copies = append(copies, obj.DeepCopy())
		}
		return copies, err
	}
	return distribution
}

// earlierObjects returns the YAML of the manager's objects with no baseline annotation, as an earlier release had them:
// without the state version, and without the rule for RolloutStrategies.
func (s *site) earlierObjects() string {
	documents := strings.SplitAfter(readFile(s.t, harness.Root(), "manifests", "manager.yaml"), "\n---\n")
	documents = slices.DeleteFunc(documents, func(text string) bool { return strings.Contains(text, "\nkind: ConfigMap\n") })
	return strings.NewReplacer(
		manifests.PlaceholderRepository+":"+manifests.PlaceholderVersion, first().Image,
		"      annotations:\n        "+stateVersion+": \"3\"\n", "",
		"\n  - rolloutstrategies\n", "\n  - clusters\n",
	).Replace(strings.Join(documents, ""))
}

// wantWhatEarlierObjectsLack checks that their gaps were not taken for the user's removals.
func (s *site) wantWhatEarlierObjectsLack() {
	s.t.Helper()
	wantParts(s.t, fmt.Sprint(s.specs().Deployment.Template.Annotations), stateVersion)
	wantParts(s.t, fmt.Sprint(get[rbacv1.ClusterRole](s, "tender-manager").Rules), "[rolloutstrategies]")
}

// installedSpecs is the part of the installed objects that the tests edit.
type installedSpecs struct {
	Deployment appsv1.DeploymentSpec
	Service    corev1.ServiceSpec
	Rules      []rbacv1.PolicyRule
	Subjects   []rbacv1.Subject
	Webhooks   []admissionv1.ValidatingWebhook
	ShortNames []string
}

func (s *site) specs() installedSpecs {
	s.t.Helper()
	return installedSpecs{
		get[appsv1.Deployment](s, manifests.Deployment).Spec, get[corev1.Service](s, manifests.DeliveryService).Spec,
		get[rbacv1.Role](s, "tender-manager").Rules, get[rbacv1.RoleBinding](s, "tender-manager").Subjects,
		get[admissionv1.ValidatingWebhookConfiguration](s, manifests.WebhookConfiguration).Webhooks,
		get[apiextensionsv1.CustomResourceDefinition](s, fleetv1.ClusterCRD).Spec.Names.ShortNames,
	}
}

// editEverything changes, adds and removes fields of each kind of object, with kubectl set and patch.
func (s *site) editEverything() {
	s.kubectl("", "set resources deployment/tender --limits=memory=2Gi,cpu=300m --requests=cpu=200m")
	s.kubectl("", "set image deployment/tender manager="+mirrorRepository+":v1.0.0")
	s.kubectl("", "set env deployment/tender GOMEMLIMIT=1800MiB HTTPS_PROXY=http://proxy.example.com")
	s.kubectl("", "patch deployment/tender --type=json -p", `[
		{"op": "replace", "path": "/spec/template/spec/securityContext/runAsUser", "value": 1000},
		{"op": "remove", "path": "/spec/template/spec/securityContext/runAsGroup"},
		{"op": "remove", "path": "/spec/template/spec/affinity"},
		{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "--kubeconfig=/etc/hub"}]`)
	s.kubectl("", "patch service/tender-delivery --type=json -p",
		`[{"op": "replace", "path": "/spec/ports/0/port", "value": 8443}, {"op": "add", "path": "/spec/selector/zone", "value": "a"}]`)
	s.kubectl("", "patch role/tender-manager --type=json -p",
		`[{"op": "add", "path": "/rules/-", "value": {"apiGroups": [""], "resources": ["services"], "verbs": ["get"]}}]`)
	s.kubectl("", "set subject rolebinding/tender-manager --user=auditor")
	s.kubectl("", "patch validatingwebhookconfiguration/tender --type=json -p", `[{"op": "replace", "path": "/webhooks/1/timeoutSeconds", "value": 9}]`)
	s.kubectl("", "patch crd/"+fleetv1.ClusterCRD+" --type=json -p", `[{"op": "add", "path": "/spec/names/shortNames/-", "value": "shop"}]`)
}

func TestEditsOutlastInitAndUpgrades(t *testing.T) {
	// The next release changes fields beside the user's, one that the user has set, and both lists that the user has extended.
	next := changedDistribution(t, second(), "memory: 512Mi", "memory: 640Mi", "periodSeconds: 20", "periodSeconds: 30",
		"- --config=/etc/tender/config.yaml", "- --config=/etc/tender/next.yaml", "- leases", "- leasecandidates")
	for name, reinstall := range map[string]string{
		"this tenderctl":        "",
		"the first tenderctl":   "apply --server-side --field-manager=tenderctl -f -",
		"kubectl create":        "create -f -",
		"kubectl apply":         "apply -f -",
		"kubectl apply, server": "apply --server-side -f -",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, manifests.Namespace)
			harness.Must(t, initWith(s.installer(first()), install.Options{}))
			if reinstall != "" {
				s.kubectl(s.earlierObjects(), "delete -f -")
				s.kubectl(s.earlierObjects(), reinstall)
			}
			s.editEverything()
			edited := s.specs()

			harness.Must(t, initWith(s.installer(first()), install.Options{}))
			afterInit := s.specs()
			wantEdits(t, afterInit, "v1.0.0")
			s.wantWhatEarlierObjectsLack()
			if diff := cmp.Diff(edited, afterInit); reinstall == "" && diff != "" {
				t.Errorf("init changed the objects (-edited +now):\n%s", diff)
			}
			s.wantNoWrites(func() { harness.Must(t, initWith(s.installer(first()), install.Options{})) })

			plan, err := s.installer(next).PlanUpgrade(t.Context(), install.Options{})
			harness.Must(t, err)
			wantParts(t, strings.Join(plan.Warnings, "\n"), "copy "+next.Image+" to "+mirrorRepository+":v1.1.0", "limits.memory")
			harness.Must(t, upgradeWith(s.installer(next), install.Options{}))
			upgraded := s.specs()
			wantEdits(t, upgraded, "v1.1.0")
			container := upgraded.Deployment.Template.Spec.Containers[0]
			if container.LivenessProbe.PeriodSeconds != 30 || !slices.Equal(container.Args,
				[]string{"--config=/etc/tender/next.yaml", "--kubeconfig=/etc/hub"}) {
				t.Errorf("the container lacks the release's changes: %+v", container)
			}
			if rules := fmt.Sprint(upgraded.Rules); !strings.Contains(rules, "[leasecandidates]") || strings.Contains(rules, "[leases]") {
				t.Errorf("the role lacks the release's changes: %s", rules)
			}
			s.wantNoWrites(func() { harness.Must(t, upgradeWith(s.installer(next), install.Options{})) })

			harness.Must(t, upgradeWith(s.installer(first()), install.Options{}))
			if diff := cmp.Diff(afterInit, s.specs()); diff != "" {
				t.Errorf("after the rollback (-before the upgrade +now):\n%s", diff)
			}
		})
	}
}

// wantEdits checks that everything that editEverything did is still there.
func wantEdits(t *testing.T, specs installedSpecs, tag string) {
	t.Helper()
	pod := specs.Deployment.Template.Spec
	container := pod.Containers[0]
	for edit, kept := range map[string]bool{
		"the image":      container.Image == mirrorRepository+":"+tag,
		"the limits":     container.Resources.Limits.Memory().String() == "2Gi" && container.Resources.Limits.Cpu().String() == "300m",
		"the request":    container.Resources.Requests.Cpu().String() == "200m",
		"GOMEMLIMIT":     slices.Contains(container.Env, corev1.EnvVar{Name: "GOMEMLIMIT", Value: "1800MiB"}),
		"HTTPS_PROXY":    slices.Contains(container.Env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://proxy.example.com"}),
		"the argument":   slices.Contains(container.Args, "--kubeconfig=/etc/hub"),
		"runAsUser":      *pod.SecurityContext.RunAsUser == 1000,
		"the removals":   pod.SecurityContext.RunAsGroup == nil && pod.Affinity == nil,
		"the Service":    len(specs.Service.Ports) == 1 && specs.Service.Ports[0].Port == 8443 && specs.Service.Selector["zone"] == "a",
		"the rule":       strings.Contains(fmt.Sprint(specs.Rules), "[services]"),
		"the subject":    len(specs.Subjects) == 2,
		"the time-out":   *specs.Webhooks[1].TimeoutSeconds == 9,
		"the short name": slices.Contains(specs.ShortNames, "shop"),
	} {
		if !kept {
			t.Errorf("at %s, %s did not stay", tag, edit)
		}
	}
}

// stopsBeforeApplyingTheDeployment is a client that interrupts a run between the Deployment's take-over from kubectl and its apply.
type stopsBeforeApplyingTheDeployment struct{ client.Client }

func (c stopsBeforeApplyingTheDeployment) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	isApply := patch.Type() == types.ApplyPatchType && !slices.Contains(opts, client.PatchOption(client.DryRunAll))
	if isApply && obj.GetObjectKind().GroupVersionKind().Kind == "Deployment" {
		return errInterrupted
	}
	return c.Client.Patch(ctx, obj, patch, opts...)
}

func TestEditsMadeWithKubectlApplyStay(t *testing.T) {
	for _, apply := range []string{"apply -f -", "apply --server-side --force-conflicts -f -"} {
		for _, installedByKubectl := range []bool{false, true} {
			t.Run(fmt.Sprint(apply, " ", installedByKubectl), func(t *testing.T) {
				s := newSite(t, manifests.Namespace)
				harness.Must(t, initWith(s.installer(first()), install.Options{}))
				if installedByKubectl {
					s.kubectl(s.earlierObjects(), "delete -f -")
					s.kubectl(s.earlierObjects(), apply)
				}
				s.kubectl(strings.NewReplacer("memory: 512Mi", "memory: 2Gi", "runAsUser: 65532", "runAsUser: 1000",
					"        - name: POD_NAME\n", "        - {name: TZ, value: UTC}\n        - name: POD_NAME\n").Replace(s.earlierObjects()), apply)

				next := changedDistribution(t, second(), "periodSeconds: 20", "periodSeconds: 30")
				installer := s.installer(next)
				installer.Client = stopsBeforeApplyingTheDeployment{installer.Client}
				if err := upgradeWith(installer, install.Options{}); !errors.Is(err, errInterrupted) {
					t.Fatalf("the upgrade was not interrupted: %v", err)
				}
				harness.Must(t, upgradeWith(s.installer(next), install.Options{}))
				s.wantNoWrites(func() { harness.Must(t, upgradeWith(s.installer(next), install.Options{})) })

				pod := s.specs().Deployment.Template.Spec
				container := pod.Containers[0]
				if container.Resources.Limits.Memory().String() != "2Gi" || *pod.SecurityContext.RunAsUser != 1000 || container.Env[0].Name != "TZ" {
					t.Errorf("an edit is lost: %+v", pod)
				}
				// Without a baseline, nothing tells the earlier release's value from an edit, so it stays.
				period := map[bool]int32{false: 30, true: 20}[installedByKubectl]
				if container.Image != second().Image || container.LivenessProbe.PeriodSeconds != period {
					t.Errorf("want the release's image and a period of %d, got %+v", period, container)
				}
				if installedByKubectl {
					s.wantWhatEarlierObjectsLack()
				}
			})
		}
	}
}

func TestRequestsAndLimitsMakeRoomForTheUsersValue(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(changedDistribution(t, first(), "cpu: 500m", "cpu: 100m", "memory: 512Mi", "memory: 1Gi")), install.Options{}))
	s.kubectl("", "set resources deployment/tender --limits=cpu=300m --requests=memory=900Mi")
	harness.Must(t, upgradeWith(s.installer(second()), install.Options{}))
	resources := s.container().Resources
	got := fmt.Sprint(resources.Requests.Cpu(), resources.Limits.Cpu(), resources.Requests.Memory(), resources.Limits.Memory())
	if got != "300m 300m 900Mi 900Mi" {
		t.Errorf("the requests and limits are %s", got)
	}
	s.wantNoWrites(func() { harness.Must(t, upgradeWith(s.installer(second()), install.Options{})) })

	// The lowered request is not the user's, so it goes back up once the limit allows.
	s.kubectl("", "set resources deployment/tender --limits=cpu=2")
	harness.Must(t, upgradeWith(s.installer(second()), install.Options{}))
	if resources := s.container().Resources; resources.Requests.Cpu().String() != "500m" {
		t.Errorf("the CPU request is %s", resources.Requests.Cpu())
	}
}

func TestAFieldThatIsSetBackFollowsTheRelease(t *testing.T) {
	s := newSite(t)
	harness.Must(t, initWith(s.installer(first()), install.Options{}))
	s.kubectl("", "set resources deployment/tender --limits=memory=2Gi")
	harness.Must(t, initWith(s.installer(first()), install.Options{}))
	s.kubectl("", "set resources deployment/tender --limits=memory=512Mi")
	// The release has moved to another registry, which is not a mirror of the user's.
	next := changedDistribution(t, second(), "memory: 512Mi", "memory: 640Mi")
	next.Image = "moved.example.com/tender:v1.1.0"
	harness.Must(t, upgradeWith(s.installer(next), install.Options{}))
	if container := s.container(); container.Resources.Limits.Memory().String() != "640Mi" || container.Image != next.Image {
		t.Errorf("the container is %+v", container)
	}
}

// agentProvider returns the flag for a provider of a Deployment and a Secret, written in ways that the API server rewrites.
func (s *site) agentProvider(version string) string {
	return "--provider=" + s.file("agent.yaml", strings.ReplaceAll(`apiVersion: apps/v1
kind: Deployment
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec:
      hostNetwork: false
      containers:
        - name: agent
          image: registry.example.com/agent:VERSION
          env: [{name: A, value: aVERSION}, {name: B, value: bVERSION}, {name: C, value: cVERSION}, {name: D, value: dVERSION}]
          resources: {limits: {cpu: 0.5, memory: 64Mi}}
---
apiVersion: v1
kind: Secret
metadata: {name: agent}
stringData: {user: secret-user-VERSION, password: secret-password-VERSION}
`, "VERSION", version))
}

func TestThePlanShowsEveryValue(t *testing.T) {
	s := newSite(t)
	s.init(s.agentProvider("v1")).OK(t)
	s.kubectl("", "set resources deployment/tender --limits=memory=2Gi,cpu=300m --requests=cpu=200m")
	s.kubectl("", "set image deployment/agent agent=mirror.example.com/agent:v1")
	s.kubectl("", "patch secret/agent -p", `{"stringData": {"password": "secret-of-mine"}}`)

	out := s.ctl("", "upgrade", "plan", s.agentProvider("v2"))
	plan := out.OK(t)
	wantParts(t, plan, `env[A].value: "av1" -> "av2"`, `env[B].value: "bv1" -> "bv2"`, `env[C].value: "cv1" -> "cv2"`, `env[D].value: "dv1" -> "dv2"`,
		`image: "mirror.example.com/agent:v1" -> "mirror.example.com/agent:v2"`, "data.user: (hidden) -> (hidden)", "data.password stays (hidden)",
		`containers[manager].resources.limits.memory stays "2Gi" (shipped: "512Mi")`)
	for _, unwanted := range []string{" more", "secret-", "c2VjcmV0", "hostNetwork", "limits.cpu"} {
		if strings.Contains(plan+out.Stderr, unwanted) {
			t.Errorf("the plan has %q:\n%s%s", unwanted, plan, out.Stderr)
		}
	}

	s.ctl("", "upgrade", "apply", "--wait=false", s.agentProvider("v2")).OK(t)
	secret := get[corev1.Secret](s, "agent")
	if string(secret.Data["user"]) != "secret-user-v2" || string(secret.Data["password"]) != "secret-of-mine" {
		t.Errorf("the Secret has %q", secret.Data)
	}
	if annotations := fmt.Sprint(secret.Annotations); strings.Contains(annotations, "secret-") || strings.Contains(annotations, "c2VjcmV0") {
		t.Errorf("the Secret's annotations have its data: %s", annotations)
	}
	s.wantNoWrites(func() { s.ctl("", "init", "--wait=false", s.agentProvider("v2")).OK(t) })
}

func TestThePlanShowsWhatATakeOverRemoves(t *testing.T) {
	s := newSite(t, manifests.Namespace)
	s.kubectl(strings.NewReplacer("        - name: POD_NAME\n", "        - {name: RETIRED, value: x}\n        - name: POD_NAME\n",
		"memory: 512Mi", "memory: 2Gi\n            cpu: 300m", "cpu: 500m", "cpu: 200m").Replace(s.components()), "create -f -")
	s.wantNoWrites(func() {
		plan := s.ctl("", "upgrade", "plan", "--image", image).OK(t)
		wantParts(t, plan, `env[RETIRED]: {"name":"RETIRED","value":"x"} -> (none)`, `limits.memory stays "2Gi"`)
		if strings.Count(plan, "-> (none)") != 1 {
			t.Errorf("the plan removes more than the variable:\n%s", plan)
		}
	})
	s.init().OK(t)
	if limits := s.container().Resources.Limits; limits.Memory().String() != "2Gi" || limits.Cpu().String() != "300m" {
		t.Errorf("the limits are %v", limits)
	}
}
