package harness

import (
	"fmt"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FluxNamespace is where `flux install` puts Flux.
const FluxNamespace = "flux-system"

// Edge is a cluster as `flux install` leaves it: an API server, the real
// source-controller and kustomize-controller, and a Relay for their events. It has
// no kubelet, so no pod runs.
type Edge struct {
	*APIServer
	// Source and Kustomize are Flux's controllers.
	Source, Kustomize *Process

	relay          *Relay
	kustomizeFlags []string
}

// StartEdge starts a cluster that has not joined any hub. Its kustomize-controller gets kustomizeFlags.
func StartEdge(t T, kustomizeFlags ...string) *Edge {
	t.Helper()
	crds := filepath.Join(Tool(t, "flux", "source-controller"), "..", "..", "crds")
	e := &Edge{APIServer: StartAPIServer(t, APIServerOptions{}), kustomizeFlags: kustomizeFlags}
	e.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: FluxNamespace}})
	e.InstallCRDs(t, crds)
	e.relay = e.StartRelay(t)
	e.startFlux(t)
	return e
}

// RestartFlux replaces both controllers as a new pod would, so they lose the artifacts that they had fetched.
func (e *Edge) RestartFlux(t T) {
	t.Helper()
	e.Source.Kill()
	e.Kustomize.Kill()
	e.startFlux(t)
}

// Join applies what `tenderctl cluster join` prints on the hub for the given arguments.
func (e *Edge) Join(t T, hub *APIServer, args ...string) {
	t.Helper()
	objects := hub.Tenderctl(t, "", append([]string{"cluster", "join"}, args...)...).OK(t)
	e.Kubectl(t, objects, "apply", "-f", "-").OK(t)
}

// Describe logs the state of Flux's objects, and what Flux and the relay last did.
func (e *Edge) Describe(t T) {
	t.Helper()
	t.Logf("Flux's objects:\n%s", e.Kubectl(t, "", "get", "ocirepository,kustomization", "--namespace", FluxNamespace).Stdout)
	t.Logf("the end of source-controller's log:\n%s", e.Source.Tail(8))
	t.Logf("the end of kustomize-controller's log:\n%s", e.Kustomize.Tail(8))
	t.Logf("the last events:\n%s", e.relay.tail(20))
}

func (e *Edge) startFlux(t T) {
	t.Helper()
	storage := Address(e.owner)
	e.Source = e.startController(t, "source-controller",
		"--storage-path="+e.owner.TempDir(), "--storage-addr="+storage, "--storage-adv-addr="+storage)
	e.Kustomize = e.startController(t, "kustomize-controller", slices.Clone(e.kustomizeFlags)...)
}

func (e *Edge) startController(t T, name string, flags ...string) *Process {
	t.Helper()
	health := Address(e.owner)
	env := []string{"KUBECONFIG=" + e.Kubeconfig, "RUNTIME_NAMESPACE=" + FluxNamespace, "TMPDIR=" + e.owner.TempDir()}
	controller := Start(e.owner, env, Tool(t, "flux", name), append(flags,
		"--events-addr="+e.relay.URL, "--health-addr="+health, "--metrics-addr=0",
		// Stock Flux waits 30 seconds for a dependency, and up to 15 minutes after failures.
		"--requeue-dependency=1s", "--min-retry-delay=500ms", "--max-retry-delay=2s", "--interval-jitter-percentage=0")...)
	Eventually(t, func() error {
		if controller.Exited() {
			t.Fatalf("%s ended:\n%s", name, controller.Tail(10))
		}
		if _, err := Fetch("http://" + health + "/readyz"); err != nil {
			return fmt.Errorf("%s is not ready: %w", name, err)
		}
		return nil
	})
	return controller
}
