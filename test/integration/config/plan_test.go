package config_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const outputThatNeedsASite = `controllers.cluster.fluentBit.outputs=[{name: forward, properties: {host: "logs-${cluster.values.site}"}}]`

// answering runs tenderctl on a terminal, and types an answer. The terminal merges both of its output streams into Stdout.
func (m manager) answering(t *testing.T, answer, args string) harness.Output {
	t.Helper()
	command := fmt.Sprintf("%s --namespace %s %s", harness.Binary(t, "tenderctl"), m.Namespace, args)
	return harness.Run(t, []string{"KUBECONFIG=" + m.Hub.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}, answer, "script", "-qec", command, "/dev/null")
}

func wantExit(t *testing.T, out harness.Output, code int, parts ...string) {
	t.Helper()
	if err := contains(out.Stdout+out.Stderr, parts...); err != nil || out.Code != code {
		t.Fatalf("want exit code %d and %q, got %d:\n%s%s", code, parts, out.Code, out.Stdout, out.Stderr)
	}
}

func TestPlanAndTheWarningsOfAnEdit(t *testing.T) {
	t.Parallel()
	m := start(t)
	mount(t, m)
	withSite, without := build.Cluster(m.Fleet, "with-site", "site=1"), build.Cluster(m.Fleet, "without")
	m.Hub.MustCreate(t, withSite, without)
	m.reconciled(t, withSite)
	m.reconciled(t, without)
	m.RegisterWebhooks(t)
	harness.Eventually(t, func() error {
		return contains(fmt.Sprint(m.tryConfigMap(t, badText, client.DryRunAll)), "denied")
	})
	original := m.text(t)
	cutOff := fmt.Sprintf("cache.namespaces cuts off 2 clusters (%[1]s/with-site, %[1]s/without)", m.Fleet)

	t.Run("plan names the fields and the clusters, and writes nothing", func(t *testing.T) {
		wantExit(t, m.tenderctl(t, "config", "plan", "cache.namespaces=[storse]", "tls.minVersion=VersionTLS13"), 0,
			`-> ["storse"] (rebuild)`, "-> VersionTLS13 (restart)", "cuts off 2 clusters",
			m.Fleet+"/without", "no Cluster in namespace storse", "For 10m after this edit")
		wantExit(t, m.tenderctl(t, "config", "plan", "logging.verbosity=1"), 0, "0 -> 1 (live)", "No cluster would be changed")
		wantExit(t, m.Hub.Tenderctl(t, original, "config", "plan", "-f", "-", "-n", m.Namespace), 0, "No field would change")
		wantExit(t, m.Hub.Tenderctl(t, badText, "config", "plan", "-f", "-", "-n", m.Namespace), 1, badTextFaults()...)
		wantExit(t, m.tenderctl(t, "config", "plan", "delivery.tlsSecretName=absent"), 0, "holds 2 clusters", "there is no Secret absent")
		wantExit(t, m.tenderctl(t, "config", "plan"), 1, "in one way")
		if m.text(t) != original {
			t.Errorf("the text is now:\n%s", m.text(t))
		}
	})

	t.Run("the webhook warns of the harm, and of a stray key", func(t *testing.T) {
		patch := func(key, text string) harness.Output {
			body, err := json.Marshal(corev1.ConfigMap{Data: map[string]string{key: text}})
			harness.Must(t, err)
			return m.Hub.Kubectl(t, "", "patch", "configmap", manifests.ConfigMap, "-n", m.Namespace, "--dry-run=server", "-p", string(body))
		}
		harness.Eventually(t, func() error { // The webhook gives up on a preview that takes seconds.
			out := patch(manifests.ConfigKey, strings.Replace(original, m.Fleet, "storse", 1))
			out.OK(t)
			return contains(out.Stderr, "Warning: "+cutOff)
		})
		wantExit(t, patch("config.yml", original), 0, "Warning: the ConfigMap's key config.yml has no effect")
		if out := patch("config.previous.yaml", original); out.Stderr != "" {
			t.Errorf("an upgrade's copy gets %q", out.Stderr)
		}
	})

	t.Run("a terminal is asked first", func(t *testing.T) {
		wantExit(t, m.answering(t, "n\n", "config set cache.namespaces=storse"), 1, cutOff, "Go ahead? [y/N]", "nothing was changed")
		if m.text(t) != original {
			t.Fatalf("the text is now:\n%s", m.text(t))
		}
		wantExit(t, m.answering(t, "y\n", "config set cache.syncPeriod=59s"), 0, "Go ahead?", "has it in force")
		for _, args := range []string{"cache.syncPeriod=10h", "cache.syncPeriod=58s --yes"} {
			if out := m.answering(t, "", "config set "+args); out.Code != 0 || strings.Contains(out.Stdout, "Go ahead?") {
				t.Errorf("%s: got %+v", args, out)
			}
		}
	})

	t.Run("a script goes ahead, and the plan comes true", func(t *testing.T) {
		var plan preview.Preview
		harness.Must(t, json.Unmarshal([]byte(m.tenderctl(t, "config", "plan", outputThatNeedsASite, "-o", "json").OK(t)), &plan))
		if len(plan.Effects) != 2 || plan.Effects[0].Kind != impact.Held || !slices.Equal(plan.Effects[0].Clusters, []string{m.Fleet + "/without"}) ||
			plan.Effects[1].Kind != impact.Changed || !slices.Equal(plan.Effects[1].Clusters, []string{m.Fleet + "/with-site"}) {
			t.Fatalf("the effects are %+v", plan.Effects)
		}
		out := m.tenderctl(t, "config", "set", outputThatNeedsASite, "--accept")
		if wantExit(t, out, 0, "has it in force"); strings.Count(out.Stderr, plan.Effects[0].String()) != 1 {
			t.Errorf("want the plan's warning once, although the webhook has it too:\n%s", out.Stderr)
		}
		m.Hub.WaitCondition(t, without, fleetv1.ReadyCondition, metav1.ConditionFalse, fleetv1.SettingMissingReason)
		harness.Eventually(t, func() error {
			return contains(m.Hub.Kubectl(t, "", "get", "syncedobject", "with-site-fluent-bit", "-n", m.Fleet, "-o", "yaml").Stdout, "logs-1")
		})
	})

	t.Run("apply stores the file with its comments, and leaves GitOps its file", func(t *testing.T) {
		file := harness.WriteFile(t, t.TempDir(), "config.yaml", []byte("\ufeff# Ours.\r\n"+strings.ReplaceAll(original, "\n", "\r\n")))
		m.Hub.MergePatch(t, m.configMap(t, manifests.ConfigMap), `{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/name":"hub"}}}`)
		wantExit(t, m.tenderctl(t, "config", "apply", "-f", file), 1, "+# Ours.\n", "Flux owns")
		m.Hub.MergePatch(t, m.configMap(t, manifests.ConfigMap), `{"metadata":{"labels":null}}`)
		wantExit(t, m.tenderctl(t, "config", "apply", "-f", file), 0, "has it in force")
		if got := m.text(t); got != "# Ours.\n"+original {
			t.Errorf("the text is:\n%s", got)
		}
		m.reconciled(t, without)
	})

	t.Run("a user who may only read can plan", func(t *testing.T) {
		m.Hub.Kubectl(t, "", "create", "role", "reader", "-n", m.Namespace, "--verb=get", "--resource=configmaps").OK(t)
		m.Hub.Kubectl(t, "", "create", "rolebinding", "reader", "-n", m.Namespace, "--role=reader", "--user=reader").OK(t)
		harness.Eventually(t, func() error {
			return contains(m.tenderctl(t, "config", "plan", "logging.verbosity=4", "--as=reader").Stdout, "-> 4")
		})
	})

	t.Run("a user who may not list Clusters can still set", func(t *testing.T) {
		name := metav1.ObjectMeta{Namespace: m.Namespace, Name: "editor"}
		rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"get", "update"}}
		m.Hub.MustCreate(t, &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{rule}}, &rbacv1.RoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "editor"}},
		})
		harness.Eventually(t, func() error { return contains(m.tenderctl(t, "config", "view", "--as=editor").Stdout, "apiVersion") })
		wantExit(t, m.tenderctl(t, "config", "plan", "delivery.pollInterval=2m", "--as=editor"), 1, "1m -> 2m", "effects that are not shown", "forbidden")
		wantExit(t, m.tenderctl(t, "config", "set", "delivery.pollInterval=2m", "--accept", "--as=editor"), 0, "effects that are not shown", "has it in force")
		if out := m.tenderctl(t, "config", "set", "logging.verbosity=1", "--as=editor"); out.Code != 0 || out.Stderr != "" {
			t.Errorf("got %+v", out)
		}
	})
}
