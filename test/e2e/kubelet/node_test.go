//go:build linux

package kubelet_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	nodeName = "node"
	// nodeIP is on the private network namespace's loopback interface. Neither
	// the kubelet nor an EndpointSlice accepts 127.0.0.1.
	nodeIP = "192.0.2.1"
	// containerdRoot is under the work folder, where the outer process finds it.
	containerdRoot = "containerd"
	socket         = "/run/containerd/containerd.sock"
)

const containerdConfig = `version = 2
root = %q
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = %q
  restrict_oom_score_adj = true
  # Containers stay below the test's own cgroup, and within its limits.
  disable_cgroup = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".containerd]
  snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".cni]
  conf_dir = "/run/cni"
[plugins."io.containerd.internal.v1.opt"]
  path = "/run/opt"
`

const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://` + socket + `
volumePluginDir: /run/volume-plugins
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
makeIPTablesUtilChains: false
resolvConf: ""
localStorageCapacityIsolation: false
oomScoreAdj: 0
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
crashLoopBackOff: {maxContainerRestartPeriod: 2s}
featureGates: {KubeletCrashLoopBackOffMax: true}
`

// podPolicy fits every pod to a node that has no CNI and no kube-proxy, so that
// the Deployment stays exactly as it is shipped.
const podPolicy = `apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: host-network}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: |
          [
            JSONPatch{op: "add", path: "/spec/hostNetwork", value: true},
            JSONPatch{op: "add", path: "/spec/tolerations/-", value: {"operator": "Exists"}},
            JSONPatch{op: "add", path: "/spec/containers/0/imagePullPolicy", value: "Never"},
            JSONPatch{op: "add", path: "/spec/containers/0/env/-", value: {"name": "KUBERNETES_SERVICE_HOST", "value": %q}},
            JSONPatch{op: "add", path: "/spec/containers/0/env/-", value: {"name": "KUBERNETES_SERVICE_PORT", "value": %q}}
          ]
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: host-network}
spec: {policyName: host-network}
`

// node is a hub that runs pods.
type node struct {
	*harness.APIServer
	// current is the checkout's release, and next a later one.
	current, next release
	kubelet       *harness.Process
}

func startNode(t harness.T, work string) *node {
	prepareNamespaces(t)
	dir := t.TempDir()
	harness.Start(t, nil, "containerd", "--config="+harness.WriteFile(t, dir, "containerd.toml",
		fmt.Appendf(nil, containerdConfig, filepath.Join(work, containerdRoot), pauseImage)))

	n := &node{current: release{work, currentVersion}, next: release{work, nextVersion}}
	n.APIServer = harness.StartAPIServer(t, harness.APIServerOptions{Flags: []string{
		"--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
		"--kubelet-preferred-address-types=InternalIP",
	}})
	host, port, _ := strings.Cut(n.Address, ":")
	n.Kubectl(t, fmt.Sprintf(podPolicy, host, port), "create", "-f", "-").OK(t)
	n.StartControllerManager(t, "deployment", "replicaset", "serviceaccount", "root-ca-cert-publisher", "endpoint", "endpointslice")
	harness.Start(t, nil, harness.Tool(t, "kubernetes", "kube-scheduler"), "--kubeconfig="+n.Kubeconfig, "--leader-elect=false", "--secure-port=0")

	for _, tarball := range []string{filepath.Join(work, pauseTarball), n.current.tarball(), n.next.tarball()} {
		harness.Run(t, nil, "", "ctr", "--connect-timeout=2m", "-n", "k8s.io", "images", "import", "--snapshotter=native", tarball).OK(t)
	}
	n.kubelet = harness.Start(t, nil, harness.Tool(t, "kubernetes", "kubelet"), "--kubeconfig="+n.Kubeconfig,
		"--config="+harness.WriteFile(t, dir, "kubelet.yaml", []byte(kubeletConfig)), "--hostname-override="+nodeName, "--node-ip="+nodeIP)
	harness.Eventually(t, func() error {
		if n.kubelet.Exited() {
			t.Fatalf("the kubelet ended")
		}
		return n.Get(context.Background(), client.ObjectKey{Name: nodeName}, &corev1.Node{})
	})
	harness.Eventually(t, func() error {
		probe := n.Kubectl(t, "", "run", "probe", "--image=none", "--env=A=b", "--dry-run=server", "-o=jsonpath={.spec.hostNetwork}")
		if probe.Stdout != "true" {
			return fmt.Errorf("the pod policy is not in force: %s", probe.Stderr)
		}
		return nil
	})
	return n
}

// prepareNamespaces gives the kubelet private copies of what it would change on the host.
func prepareNamespaces(t harness.T) {
	// unshare has cut every mount off from the host's; the kubelet wants them shared among its own.
	harness.Must(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SHARED, ""))
	for _, dir := range []string{"/run", "/var/lib", "/var/log"} {
		harness.Must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "mode=755"))
	}
	harness.Must(t, os.Mkdir("/run/sysctl", 0o755))
	for name, value := range map[string]string{
		"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
		"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
	} {
		file := harness.WriteFile(t, "/run/sysctl", filepath.Base(name), []byte(value))
		harness.Must(t, syscall.Mount(file, "/proc/sys/"+name, "", syscall.MS_BIND, ""))
	}
	harness.Run(t, nil, "", "ip", "link", "set", "lo", "up").OK(t)
	harness.Run(t, nil, "", "ip", "address", "add", nodeIP+"/32", "dev", "lo").OK(t)
}

// reset removes what a test installed, as a user would.
func (n *node) reset(t testing.TB) {
	if t.Failed() {
		t.Logf("the pods:\n%s", n.Kubectl(t, "", "-n", manifests.Namespace, "get", "pods,events").Stdout)
		t.Logf("the end of the manager's log:\n%s", n.Kubectl(t, "", "-n", manifests.Namespace, "logs", "deployment/"+manifests.Deployment, "--tail=25").Stdout)
		t.Logf("the end of the kubelet's log:\n%s", n.kubelet.Tail(10))
	}
	n.current.tenderctl(t, n, "delete", "--include-crds", "--include-namespace", "--yes").OK(t)
}
