//go:build linux

package kubelet_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const legacyConfig = `apiVersion: config.tenderfleet.io/v1alpha1
kind: ControllerManagerConfiguration
syncPeriod: 7h
metrics:
  bindAddress: ":8443"
leaderElection:
  leaderElect: true
  resourceName: tender
  retryPeriod: 1s
controller:
  groupKindConcurrency:
    Cluster.tenderfleet.io: 13
`

// legacyValues are legacyConfig's, as /configz has them.
func legacyValues() []string {
	return []string{`"apiVersion":"config.tenderfleet.io/v1beta1"`, `"syncPeriod":"7h`, `"retryPeriod":"1s"`, `"concurrency":13`}
}

// kubectlEdit runs kubectl edit on the configuration, with sed for the user's editor.
func (n *node) kubectlEdit(t *testing.T, from, to string) harness.Output {
	t.Helper()
	editor := harness.WriteFile(t, t.TempDir(), "edit.sed", fmt.Appendf(nil, "0,/%s/s//%s/\n", from, to))
	return harness.Run(t, []string{"KUBECONFIG=" + n.Kubeconfig, "KUBECACHEDIR=" + t.TempDir(), "KUBE_EDITOR=sed -i -f " + editor}, "",
		harness.Tool(t, "kubernetes", "kubectl"), "edit", "configmap", manifests.ConfigMap, "-n", manifests.Namespace)
}

func TestTheConfigMapAloneRunsThePod(t *testing.T) {
	n := sharedNode(t)
	wantParts(t, n.current.tenderctl(t, n, "init").OK(t), "Tender "+currentVersion+" is running")
	generation := n.deployment(t).Generation
	pod, report := n.leader(t, configstatus.Applied)
	if report.Release != currentVersion || pod.Spec.Containers[0].Image != n.current.image() {
		t.Fatalf("%s runs %s", pod.Spec.Containers[0].Image, report.Release)
	}
	cluster := n.register(t, "store")
	wantSamePod := func(t *testing.T, state configstatus.State) configstatus.Replica {
		t.Helper()
		now, report := n.leader(t, state)
		if now.UID != pod.UID {
			t.Errorf("pod %s has replaced %s", now.Name, pod.Name)
		}
		return report
	}
	replacePod := func(t *testing.T, state configstatus.State) (report configstatus.Replica) {
		t.Helper()
		n.Kubectl(t, "", "delete", "pod", pod.Name, "-n", pod.Namespace).OK(t)
		pod, report = n.leader(t, state)
		return report
	}
	// Each step starts from where the one before ended.
	step := func(name string, do func(*testing.T)) {
		if !t.Run(name, do) {
			t.FailNow()
		}
	}

	step("verbosity is live", func(t *testing.T) {
		const requestLine = `"verb":"`
		if strings.Contains(podLog(pod), requestLine) {
			t.Error("API requests are logged at verbosity 0")
		}
		n.kubectlEdit(t, "verbosity: 0", "verbosity: 6").OK(t)
		harness.Eventually(t, func() error {
			return lacks(n.Kubectl(t, "", "logs", pod.Name, "-n", pod.Namespace).OK(t), "logging.verbosity", requestLine)
		})
		n.kubectlEdit(t, "verbosity: 6", "verbosity: 1").OK(t)
		wantSamePod(t, configstatus.Applied)
	})

	step("a plugin is switched on", func(t *testing.T) {
		key := client.ObjectKey{Namespace: cluster.Namespace, Name: fleetv1.SyncedObjectName(cluster.Name, "cluster-info")}
		if n.Get(t.Context(), key, &fleetv1.SyncedObject{}) == nil {
			t.Error("the plugin ran while it was off")
		}
		// The next step needs this to be the last good configuration, which an edit on probation is not.
		wantParts(t, n.current.tenderctl(t, n, "config", "set", "plugins.cluster-info.enabled=true", "--accept").OK(t), pod.Name)
		harness.Eventually(t, func() error { return n.Get(t.Context(), key, &fleetv1.SyncedObject{}) })
		wantSamePod(t, configstatus.Applied)
	})

	step("an invalid edit is refused, and changes nothing if forced", func(t *testing.T) {
		good, hash := n.config(t).Data[manifests.ConfigKey], wantSamePod(t, configstatus.Applied).Hash
		bad := strings.Replace(good, "verbosity:", "verbosty:", 1)
		harness.Eventually(t, func() error { // Until the API server has the webhook's CA and endpoint, it admits everything.
			configMap := n.config(t)
			configMap.Data[manifests.ConfigKey] = bad
			if n.Update(t.Context(), configMap, client.DryRunAll) == nil {
				return errors.New("the webhook admits a typo")
			}
			return nil
		})
		refused := n.kubectlEdit(t, "verbosity:", "verbosty:")
		if wantParts(t, refused.Stderr, "verbosty", "verbosity"); refused.Code == 0 || n.config(t).Data[manifests.ConfigKey] != good {
			t.Fatal("kubectl edit saved it")
		}

		n.Kubectl(t, "", "delete", "validatingwebhookconfiguration", manifests.WebhookConfiguration).OK(t)
		harness.Eventually(t, func() error {
			configMap := n.config(t)
			configMap.Data[manifests.ConfigKey] = bad
			return n.Update(t.Context(), configMap)
		})
		for _, report := range []configstatus.Replica{wantSamePod(t, configstatus.Rejected), replacePod(t, configstatus.Rejected)} {
			if wantParts(t, report.Rejection, "verbosty"); report.Hash != hash {
				t.Errorf("%s has %s in force, and the last good one is %s", report.Name, report.Hash, hash)
			}
		}
		later := n.register(t, "later")
		harness.Eventually(t, func() error {
			return n.Get(t.Context(), client.ObjectKey{Namespace: later.Namespace, Name: fleetv1.SyncedObjectName(later.Name, "cluster-info")},
				&fleetv1.SyncedObject{})
		})
		n.setConfig(t, good)
		n.current.tenderctl(t, n, "init").OK(t)
		wantSamePod(t, configstatus.Applied)
	})

	step("a restart field is pending until the pod is deleted", func(t *testing.T) {
		n.kubectlEdit(t, "secure: true", "secure: false").OK(t)
		if pending := wantSamePod(t, configstatus.Applied).Pending; !slices.Equal(pending, []string{"metrics.secure"}) {
			t.Errorf("pending: %v", pending)
		}
		if _, err := harness.Fetch("http://127.0.0.1:8443/configz"); err == nil {
			t.Error("it is in force already")
		}
		if pending := replacePod(t, configstatus.Applied).Pending; len(pending) > 0 {
			t.Errorf("still pending: %v", pending)
		}
		wantParts(t, inForce(t, "8443"), `"secure":false`)
	})

	step("a pod starts on v1alpha1", func(t *testing.T) {
		n.setConfig(t, legacyConfig)
		replacePod(t, configstatus.Applied)
		wantParts(t, inForce(t, "8443"), legacyValues()...)
		wantParts(t, podLog(pod), "config.tenderfleet.io/v1alpha1")
	})

	if got := n.deployment(t).Generation; got != generation {
		t.Errorf("the Deployment went from generation %d to %d", generation, got)
	}
	harness.Eventually(t, func() error {
		return lacks(n.Kubectl(t, "", "get", "endpointslices", "-n", pod.Namespace, "-l", "kubernetes.io/service-name="+manifests.DeliveryService, "-o",
			"yaml").OK(t), pod.Name, "port: 5443")
	})
}
