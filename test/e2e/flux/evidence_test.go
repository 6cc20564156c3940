package flux_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

func TestACanaryThatCrashesDuringItsSoakHaltsTheRollout(t *testing.T) {
	f := steadyFleet(t)
	till := f.deliverTill(t, "soaked", "30s", f.north, f.south)
	f.sync(t, till.name, till.manifests(t, 2))
	till.waitRollout(t, fleetv1.RolloutProgressing, "soaks until")

	t.Log("Flux would not look for ten minutes. The soak ends, and the hub asks.")
	till.setAvailable(t, f.north, 0)
	f.setSoak(t, till.name, "1s")
	till.waitRollout(t, fleetv1.RolloutHalted, "north: ", "Deployment/default/soaked")
	f.south.catchUp(t, till.name)
	till.waitImage(t, f.south, 1)

	t.Log("Once the pods are back, the canary soaks again, and its answer passes the stage.")
	till.setAvailable(t, f.north, 1)
	f.north.requestReconcile(t, kustomization(flux.ReleasePrefix+till.name))
	till.waitImage(t, f.south, 2)
}

func TestAnAbortDuringAHealthCheckSaysWhatItWaitsFor(t *testing.T) {
	f := steadyFleet(t)
	till := f.deliverTill(t, "aborted", "10m", f.south)
	till.setAvailable(t, f.south, 0)
	f.sync(t, till.name, till.manifests(t, 2))
	till.waitImage(t, f.south, 2)

	f.tenderctl(t, "", "rollout", "abort", till.name).OK(t)
	f.south.waitState(t, till.name, fleetv1.ReleasePending, "waiting for Flux to end its health check")
	f.south.catchUp(t)
	till.waitImage(t, f.south, 2)

	till.setAvailable(t, f.south, 1)
	till.waitImage(t, f.south, 1)
	f.south.waitState(t, till.name, fleetv1.ReleaseApplied)
}

// till is a Deployment. Its release, its strategy and the label that selects its clusters all have its name.
type till struct {
	*fleet
	name string
}

// deliverTill has some sites run the first version, and then puts it under a strategy in which the first site soaks for an hour.
func (f *fleet) deliverTill(t *testing.T, name, healthTimeout string, sites ...*site) till {
	till, ring := till{f, name}, "canary"
	for _, s := range sites {
		s.label(t, name+"="+ring)
		ring = "shop"
		// An edge runs no pods. With its status in place beforehand, no health check has to wait for the test.
		s.Kubectl(t, till.manifests(t, 1), "apply", "--server-side", "-f", "-").OK(t)
		till.setAvailable(t, s, 1)
	}
	synced := f.sync(t, name, till.manifests(t, 1), "--selector", name, "--health-timeout", healthTimeout, "--wait")
	f.Hub.WaitCondition(t, synced, fleetv1.RolledOutCondition, metav1.ConditionTrue, "")
	f.setSoak(t, name, "1h")
	f.Hub.MergePatch(t, synced, fmt.Sprintf(`{"spec": {"rolloutStrategy": %q}}`, name))
	return till
}

// setSoak creates or replaces a strategy. Its first stage has the clusters on which the label of its name is "canary".
func (f *fleet) setSoak(t *testing.T, strategy, soak string) {
	t.Helper()
	f.Hub.Kubectl(t, fmt.Sprintf(`
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: %[1]s}
spec:
  stages:
    - {name: canary, clusterSelector: {matchLabels: {%[1]s: canary}}, soak: %[2]s}
  maxFailed: 0
`, strategy, soak), "apply", "-n", f.Fleet, "-f", "-").OK(t)
}

func (d till) manifests(t *testing.T, version int) string {
	text, err := os.ReadFile(fmt.Sprintf("testdata/crash-during-soak/v%d.yaml", version))
	harness.Must(t, err)
	return strings.Replace(string(text), "{name: till}", "{name: "+d.name+"}", 1)
}

func (d till) deployment() *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: d.name}}
}

// setAvailable says whether the one pod runs. The status has no observedGeneration, so it holds for every version.
func (d till) setAvailable(t *testing.T, s *site, pods int) {
	t.Helper()
	status := fmt.Appendf(nil, `{"status": {"replicas": 1, "updatedReplicas": 1, "readyReplicas": %[1]d, "availableReplicas": %[1]d, "conditions": [
		{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`, pods)
	harness.Must(t, s.Status().Patch(t.Context(), d.deployment(), client.RawPatch(types.MergePatchType, status)))
}

func (d till) waitImage(t *testing.T, s *site, version int) {
	t.Helper()
	harness.Eventually(t, func() error {
		deployment := d.deployment()
		harness.Must(t, s.Get(t.Context(), client.ObjectKeyFromObject(deployment), deployment))
		if image := deployment.Spec.Template.Spec.Containers[0].Image; !strings.HasSuffix(image, fmt.Sprint(":", version)) {
			return fmt.Errorf("%s runs %s, want version %d", s.name, image, version)
		}
		return nil
	})
}

func (d till) waitRollout(t *testing.T, phase fleetv1.RolloutPhase, parts ...string) {
	t.Helper()
	d.Hub.WaitCondition(t, d.syncedObject(d.name), fleetv1.RolledOutCondition, metav1.ConditionFalse, string(phase), parts...)
}
