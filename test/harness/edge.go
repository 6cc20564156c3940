package harness

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// FluxNamespace is where `flux install` puts Flux.
const FluxNamespace = "flux-system"

// Edge is a cluster as `flux install` leaves it: an API server, and Flux's four real controllers.
// It has no kubelet, so no pod runs.
type Edge struct {
	*APIServer
	// Source, Kustomize, Helm and Notification are Flux's controllers.
	Source, Kustomize, Helm, Notification *Process

	// events is the address at which notification-controller takes the other controllers' events.
	events string
	// storage is where source-controller serves its artifacts. Like its Service's name, it outlasts a restart.
	storage        string
	kustomizeFlags []string
}

// StartEdge starts a cluster that has not joined any hub. Its kustomize-controller gets kustomizeFlags.
func StartEdge(t T, kustomizeFlags ...string) *Edge {
	t.Helper()
	e := &Edge{APIServer: StartAPIServer(t, APIServerOptions{}), events: Address(t), storage: Address(t), kustomizeFlags: kustomizeFlags}
	e.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: FluxNamespace}})
	e.InstallCRDs(t, fluxCRDs(t))
	e.startNotification(t)
	e.Helm = e.startReconciler(t, "helm-controller")
	e.startSourceAndKustomize(t)
	return e
}

func fluxCRDs(t T) string {
	return filepath.Join(Tool(t, "flux", "source-controller"), "..", "..", "crds")
}

// StartSourceController gives a hub Flux's CRDs, and its real source-controller.
func (s *APIServer) StartSourceController(t T) *Process {
	t.Helper()
	s.InstallCRDs(t, fluxCRDs(t))
	storage := Address(t)
	return (&Edge{APIServer: s}).startController(t, "source-controller",
		"--storage-path="+t.TempDir(), "--storage-addr="+storage, "--storage-adv-addr="+storage)
}

// RestartFlux replaces source-controller and kustomize-controller as new pods would, so they lose the artifacts that
// they had fetched.
func (e *Edge) RestartFlux(t T) {
	t.Helper()
	e.Source.Kill()
	e.Kustomize.Kill()
	e.startSourceAndKustomize(t)
}

// Join applies what `tenderctl cluster join` prints on the hub for the given arguments.
func (e *Edge) Join(t T, hub *APIServer, args ...string) {
	t.Helper()
	objects := hub.Tenderctl(t, "", append([]string{"cluster", "join"}, args...)...).OK(t)
	e.Kubectl(t, objects, "apply", "-f", "-").OK(t)
}

// Describe logs the state of Flux's objects, and what its controllers last did.
func (e *Edge) Describe(t T) {
	t.Helper()
	objects := e.Kubectl(t, "", "get", "ocirepository,kustomization,helmrelease", "--all-namespaces")
	t.Logf("Flux's objects:\n%s", objects.Stdout)
	t.Logf("the end of source-controller's log:\n%s", e.Source.Tail(8))
	t.Logf("the end of kustomize-controller's log:\n%s", e.Kustomize.Tail(8))
	t.Logf("the end of helm-controller's log:\n%s", e.Helm.Tail(4))
	t.Logf("the end of notification-controller's log:\n%s", e.Notification.Tail(20))
}

// startNotification leaves the rate limit as it is, so an event that repeats one of the last five minutes is dropped.
func (e *Edge) startNotification(t T) {
	t.Helper()
	e.Notification = e.startController(t, "notification-controller",
		"--events-addr="+e.events, "--receiverAddr="+Address(e.owner))
	// Its readiness probe does not cover this listener.
	Eventually(t, func() error {
		conn, err := net.Dial("tcp", e.events)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (e *Edge) startSourceAndKustomize(t T) {
	t.Helper()
	e.Source = e.startReconciler(t, "source-controller",
		"--storage-path="+e.owner.TempDir(), "--storage-addr="+e.storage, "--storage-adv-addr="+e.storage)
	e.Kustomize = e.startReconciler(t, "kustomize-controller", e.kustomizeFlags...)
}

// startReconciler starts one of the controllers that send events.
func (e *Edge) startReconciler(t T, name string, flags ...string) *Process {
	t.Helper()
	return e.startController(t, name, slices.Concat(flags, []string{
		"--events-addr=http://" + e.events,
		// Stock Flux waits 30 seconds for a dependency, and up to 15 minutes after failures.
		"--requeue-dependency=1s", "--min-retry-delay=500ms", "--max-retry-delay=2s", "--interval-jitter-percentage=0",
	})...)
}

// startController starts a controller, and waits until it is ready. Each of Flux's listeners is on all interfaces by
// default, so flags must give an address to every one but those for health and metrics.
func (e *Edge) startController(t T, name string, flags ...string) *Process {
	t.Helper()
	health := Address(e.owner)
	env := []string{"KUBECONFIG=" + e.Kubeconfig, "RUNTIME_NAMESPACE=" + FluxNamespace, "TMPDIR=" + e.owner.TempDir()}
	controller := Start(e.owner, env, Tool(t, "flux", name), append(flags, "--health-addr="+health, "--metrics-addr=0")...)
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
