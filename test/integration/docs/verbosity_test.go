package docs_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

const verbosityPage = "docs/tasks/raise-verbosity.md"

// The test gives one Cluster five faults, lets two replicas settle, and then runs the page's commands as they are written.
func TestTheVerbosityRecipeExplainsFiveFaults(t *testing.T) {
	hub := harness.StartHub(t) // The page names its namespaces, so the hub cannot be shared.
	hub.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "stores"}})
	leader := hub.NewManager(t, manifests.Namespace, "stores")
	leader.Edit(t, func(c *harness.Config) {
		c.Webhook.Enabled = false
		c.Plugins = map[string]configv1.Plugin{"cluster-info": {Enabled: true, Config: runtime.RawExtension{Raw: []byte("{}")}}}
	})
	leader.Start(t)
	leader.AwaitControllers(t)

	// The two labels become the same key in the plugin's ConfigMap, which makes it fail.
	cluster := build.Cluster("stores", "store-0042", "till-count=1", "till.count=2", "ring=stable")
	cluster.Spec.InfrastructureRef = &fleetv1.ProviderRef{APIGroup: "infrastructure.example.com", Kind: "RackCluster", Name: "rack"}
	hub.MustCreate(t, cluster, build.Cluster("stores", "store-0043"),
		build.SyncedObject("stores", "canary", build.ConfigMaps("1", "canary"), build.Selecting("ring=canary")),
		build.SyncedObject("stores", "pos", build.ConfigMaps("${cluster.values.storeID}", "pos"), build.Substituting))
	edge := hub.JoinSimulated(t, "stores", cluster.Name)
	hub.WaitCondition(t, cluster, fleetv1.InfrastructureReadyCondition, metav1.ConditionFalse, fleetv1.CRDMissingReason)
	hub.WaitCondition(t, cluster, fleetv1.PluginsReadyCondition, metav1.ConditionFalse, fleetv1.PluginFailedReason)
	hub.WaitCondition(t, cluster, fleetv1.AppliedCondition, metav1.ConditionFalse, fleetv1.HeldReason)
	serveLogs(t, hub, leader, leader.Replica(t))

	raise, read, _ := strings.Cut(readPage(t, verbosityPage).blocks[0].text, "\n")
	shell(t, hub, raise).OK(t)
	explains := func(parts ...string) {
		t.Helper()
		parts = append(parts, leader.Name, `"v":2`)
		harness.Eventually(t, func() error {
			out := shell(t, hub, read)
			for line := range strings.Lines(out.Stdout) {
				if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
					return nil
				}
			}
			return fmt.Errorf("no line has all of %q:\n%s%s", parts, out.Stdout, out.Stderr)
		})
	}
	explains("A release is held", `"release":"pos"`, "storeID")

	const forged = "forged-by-a-stranger"
	impostor := simulated.Join(edge.Credentials)
	impostor.Password = "1." + forged
	for _, impostor.Username = range []string{edge.Username, edge.Username + "\n" + forged, forged + "/" + forged} {
		_, err := impostor.Request(http.MethodGet, "/v2/"+edge.Username+"/manifests/"+forged)
		harness.Must(t, err)
	}
	_, err := impostor.Post(edge.EventsURL(), simulated.Failed(forged, forged, forged))
	harness.Must(t, err)
	harness.Eventually(t, func() error {
		if err := edge.Poll(); err != nil || edge.Settled() {
			return err
		}
		return errors.New("the edge's index is about to change")
	})
	for _, event := range []*state.Event{simulated.Progressed("", edge.Index), simulated.Succeeded("", edge.Index)} {
		_, err := edge.Post(edge.EventsURL(), event)
		harness.Must(t, err)
	}

	explains("Refused a pull", "the token is wrong")
	explains("A SyncedObject does not select the cluster", `"syncedObject":"canary"`, "requires ring=canary, but the Cluster has the label ring=stable")
	explains("A condition is not met", "no CRD for RackCluster")
	explains("Called a plugin", `"plugin":"cluster-info"`, "would both be LABEL_TILL_COUNT")
	explains("Refused an event", "wrong or revoked")
	explains("Served a pull", `"reference":"latest"`)
	explains("Ignored an event", "no outcome")
	explains("Recorded an event", "Kustomization/tender")

	for line := range strings.Lines(leader.Log()) {
		otherCluster := strings.Contains(line, `"level":"debug"`) && strings.Contains(line, `"cluster":"stores/store-0043"`)
		if otherCluster || strings.Contains(line, forged) || strings.Contains(line, edge.Password) {
			t.Errorf("the log has a line about another Cluster, with a stranger's text, or with a token: %s", line)
		}
	}
}

// shell runs a command line with kubectl and tenderctl on the PATH, as the hub's administrator.
func shell(t *testing.T, hub *harness.APIServer, line string) harness.Output {
	t.Helper()
	bin := t.TempDir()
	harness.Must(t, os.Symlink(harness.Binary(t, "tenderctl"), filepath.Join(bin, "tenderctl")))
	harness.Must(t, os.Symlink(harness.Tool(t, "kubernetes", "kubectl"), filepath.Join(bin, "kubectl")))
	env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "KUBECONFIG=" + hub.Kubeconfig, "KUBECACHEDIR=" + t.TempDir()}
	return harness.Run(t, env, "", "sh", "-c", line)
}

// serveLogs gives each manager a pod, and stands in for the kubelet that `kubectl logs` reads from.
// It sends what has been logged so far and then ends the stream, so that a command with --follow returns.
func serveLogs(t *testing.T, hub *harness.APIServer, managers ...*harness.Manager) {
	mux := http.NewServeMux()
	_, certificate := harness.LoopbackCertificate(t)
	address, _ := harness.ServeTLS(t, certificate, mux).Listener.Addr().(*net.TCPAddr)
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "logs"}, Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
	}}
	hub.MustCreate(t, node)
	for _, m := range managers {
		hub.MustCreate(t, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: m.Name, Labels: map[string]string{manifests.NameLabel: manifests.Deployment}},
			Spec: corev1.PodSpec{
				NodeName: node.Name, ServiceAccountName: manifests.ServiceAccount,
				Containers: []corev1.Container{{Name: manifests.Container, Image: manifests.PlaceholderRepository, SecurityContext: &corev1.SecurityContext{
					RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
					SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
				}}},
			},
		})
		mux.HandleFunc("/containerLogs/"+m.Namespace+"/"+m.Name+"/", func(w http.ResponseWriter, request *http.Request) {
			lines := slices.Collect(strings.Lines(m.Log()))
			if tail, err := strconv.Atoi(request.FormValue("tailLines")); err == nil {
				lines = lines[max(len(lines)-tail, 0):]
			}
			_, _ = io.WriteString(w, strings.Join(lines, ""))
		})
	}
}
