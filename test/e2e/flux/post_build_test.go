package flux_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

// The south edge stands in for a hub that Flux manages, and a release for its Git repository.
func TestWhatSyncPrintsForGitSurvivesAFluxWithPostBuild(t *testing.T) {
	f := steadyFleet(t)
	edge := f.south
	edge.InstallCRDs(t, filepath.Join(harness.Root(), "config", "crd", "tenderfleet.io_syncedobjects.yaml"))
	edge.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Fleet}})
	manifests := note("printed", "${cluster.name} ${HOME} ${region} $$")
	printed := f.tenderctl(t, manifests, "sync", "printed", "-f", "-", "--all", "--substitute", "--dry-run", "-o", "yaml").OK(t)
	f.sync(t, "repository", printed, "--cluster", "south", "--health-check=false", "--wait")

	edge.Kubectl(t, fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: post-build, namespace: %s},
  spec: {interval: 1h, prune: false, targetNamespace: default, sourceRef: {kind: OCIRepository, name: %srepository},
    postBuild: {substitute: {region: emea}}}}`, flux.Namespace, flux.ReleasePrefix), "apply", "-f", "-").OK(t)
	var applied fleetv1.SyncedObject
	harness.Eventually(t, func() error {
		return edge.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "printed"}, &applied)
	})
	if strings.TrimSpace(applied.Spec.Manifests) != strings.TrimSpace(manifests) {
		t.Errorf("Flux has applied:\n%s", applied.Spec.Manifests)
	}
	harness.Must(t, edge.Delete(t.Context(), kustomization("post-build")))
	f.unsync(t, "repository")
}
