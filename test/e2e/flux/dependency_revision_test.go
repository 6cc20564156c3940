package flux_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/test/harness"
)

// fleetWithOwnEdge makes a test parallel, and gives it a manager and a north edge that it may change as it likes.
// The edge has not joined yet.
func fleetWithOwnEdge(t *testing.T, kustomizeFlags ...string) *fleet {
	harness.Tool(t, "kubernetes", "kube-controller-manager")
	t.Parallel()
	f := &fleet{Manager: world.hub().StartManager(t, quickPolls)}
	f.north = f.register(t, "north", harness.StartEdge(t, kustomizeFlags...))
	return f
}

// migrationCRD defines a kind that Flux takes for healthy only once the test calls finishMigration.
const migrationCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: migrations.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Migration, plural: migrations}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {version: {type: integer}}}
          status: {type: object, default: {observedGeneration: 1}, properties: {observedGeneration: {type: integer}}}
`

// migration is the manifest of a Migration. The first version is finished as soon as it is created.
func migration(version int) string {
	return fmt.Sprintf("{apiVersion: example.com/v1, kind: Migration, metadata: {name: schema}, spec: {version: %d}}", version)
}

// waitMigration waits until the edge has that version of the Migration, and returns its generation.
func (s *site) waitMigration(t *testing.T, version int) string {
	t.Helper()
	s.Kubectl(t, "", "wait", "migration/schema", fmt.Sprintf("--for=jsonpath={.spec.version}=%d", version), "--timeout", harness.Patience.String()).OK(t)
	return s.Kubectl(t, "", "get", "migration/schema", "-o", "jsonpath={.metadata.generation}").OK(t)
}

func (s *site) finishMigration(t *testing.T, version int) {
	t.Helper()
	status := fmt.Sprintf(`{"status": {"observedGeneration": %s}}`, s.waitMigration(t, version))
	s.Kubectl(t, "", "patch", "migration/schema", "--subresource=status", "--type=merge", "-p", status).OK(t)
}

// setSuspended suspends or resumes one of the edge's OCIRepositories, which then fetches nothing.
func (s *site) setSuspended(t *testing.T, name string, suspended bool) {
	t.Helper()
	s.MergePatch(t, ociRepository(name), fmt.Sprintf(`{"spec": {"suspend": %t}}`, suspended))
}

// offeredRevision returns the digest of a release in the hub's status.
func (s *site) offeredRevision(t *testing.T, release string) string {
	t.Helper()
	cluster := s.cluster()
	harness.Must(t, s.fleet.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
	for _, status := range cluster.Status.Delivery.Releases {
		if status.Name == release {
			return status.Revision
		}
	}
	return ""
}

// mustBeWaiting fails unless the edge fetches the release's update, considers applying it, and keeps the release's note as it was.
func (s *site) mustBeWaiting(t *testing.T, release, oldText string, uid types.UID) {
	t.Helper()
	s.waitState(t, release, fleetv1.ReleasePending)
	name := flux.ReleasePrefix + release
	s.Kubectl(t, "", "wait", "-n", flux.Namespace, "ocirepository/"+name,
		"--for=jsonpath={.status.artifact.revision}="+s.offeredRevision(t, release), "--timeout", harness.Patience.String()).OK(t)
	request := s.requestReconcile(t, kustomization(name))
	harness.Eventually(t, func() error {
		s.mustKeep(t, release, oldText, uid)
		applier, err := s.flux(t.Context(), kustomization(name))
		ready := meta.FindStatusCondition(applier.Status.Conditions, "Ready")
		if err != nil || applier.Status.LastHandledReconcileAt != request || ready == nil || ready.Reason != "DependencyNotReady" {
			return fmt.Errorf("%s is not waiting for a dependency: %+v, %w", name, applier.Status, err)
		}
		return nil
	})
	s.mustKeep(t, release, oldText, uid)
}

// removeReadyExpr takes dependsOn's readyExpr out of the Kustomization CRD, as Flux 2.6 does not have it.
func (s *site) removeReadyExpr(t *testing.T) {
	t.Helper()
	s.Kubectl(t, "", "patch", "crd", "kustomizations.kustomize.toolkit.fluxcd.io", "--type=json", "-p",
		`[{"op": "remove", "path": "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/dependsOn/items/properties/readyExpr"}]`).OK(t)
	harness.Eventually(t, func() error {
		out := s.Kubectl(t, `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: probe, namespace: default},
			spec: {interval: 1h, prune: false, sourceRef: {kind: OCIRepository, name: a}, dependsOn: [{name: a, readyExpr: "true"}]}}`,
			"apply", "--server-side", "--dry-run=server", "-f", "-")
		if out.Code == 0 || !strings.Contains(out.Stderr, "readyExpr") {
			return fmt.Errorf("readyExpr is not refused: %+v", out)
		}
		return nil
	})
}

func TestAnUpdateWaitsForThatRevisionOfItsDependency(t *testing.T) {
	t.Parallel()
	t.Run("from the hub", func(t *testing.T) {
		f := fleetWithOwnEdge(t)
		f.north.join(t)
		checkUpdatesAreOrdered(t, f)
	})
	t.Run("from a registry without readyExpr", func(t *testing.T) {
		f := fleetWithOwnEdge(t)
		f.north.removeReadyExpr(t)
		f.joinThroughRegistry(t, harness.StartRegistry(t, harness.Passwords))
		checkUpdatesAreOrdered(t, f)
	})
}

// checkUpdatesAreOrdered updates a chain in which web depends on app, and app on migrate.
func checkUpdatesAreOrdered(t *testing.T, f *fleet) {
	edge := f.north
	edge.InstallCRDs(t, harness.WriteFile(t, t.TempDir(), "crd.yaml", []byte(migrationCRD)))
	f.sync(t, "migrate", migration(1), "--all")
	f.sync(t, "app", note("app", "one"), "--all", "--depends-on", "migrate")
	f.sync(t, "web", note("web", "one"), "--all", "--depends-on", "app")
	app, web := edge.waitNote(t, "app", "one"), edge.waitNote(t, "web", "one")
	edge.waitState(t, "web", fleetv1.ReleaseApplied)

	t.Log("Two change while the cluster is offline and the hub restarts. The cluster then fetches app first.")
	edge.setSuspended(t, flux.RootName, true)
	edge.setSuspended(t, flux.ReleasePrefix+"migrate", true)
	f.sync(t, "migrate", migration(2))
	f.sync(t, "app", note("app", "two"))
	edge.waitState(t, "app", fleetv1.ReleasePending)
	f.Kill()
	f.Start(t)
	edge.setSuspended(t, flux.RootName, false)
	edge.mustBeWaiting(t, "app", "one", app)

	t.Log("It goes on waiting while the migration runs.")
	edge.setSuspended(t, flux.ReleasePrefix+"migrate", false)
	edge.waitMigration(t, 2)
	edge.mustBeWaiting(t, "app", "one", app)
	edge.finishMigration(t, 2)
	edge.waitNote(t, "app", "two")
	edge.waitState(t, "app", fleetv1.ReleaseApplied)

	t.Log("The end of a chain waits for its start, also when that fails and the middle is unchanged.")
	f.sync(t, "migrate", "{apiVersion: example.com/v1, kind: Migration, metadata: {name: schema}, spec: {version: three}}")
	edge.waitState(t, "migrate", fleetv1.ReleaseFailed)
	f.sync(t, "web", note("web", "two"))
	edge.mustBeWaiting(t, "web", "one", web)
	f.sync(t, "migrate", migration(2))
	edge.waitNote(t, "web", "two")

	t.Log("An update of the dependent alone has nothing to wait for.")
	f.sync(t, "app", note("app", "three"), "--wait")
	edge.mustKeep(t, "app", "three", app)
}

func TestAHeldDependencyHoldsOnlyTheUpdatesThatNeedIt(t *testing.T) {
	f := steadyFleet(t)
	edge := f.north
	f.sync(t, "schema", note("schema", "one"), "--cluster", "north", "--wait")
	f.sync(t, "shop", note("shop", "one"), "--cluster", "north", "--depends-on", "schema", "--wait")
	uid := edge.waitNote(t, "shop", "one")

	t.Log("A dependency that is paused at what the cluster runs lets an update through.")
	f.tenderctl(t, "", "sync", "schema", "--paused").OK(t)
	edge.waitState(t, "schema", fleetv1.ReleaseHeld)
	f.sync(t, "shop", note("shop", "two"), "--wait")

	t.Log("One that is paused with an edit does not.")
	f.sync(t, "schema", note("schema", "two"))
	f.sync(t, "shop", note("shop", "three"))
	edge.waitState(t, "shop", fleetv1.ReleaseHeld, "waits for the release schema", "paused")
	edge.catchUp(t)
	edge.mustKeep(t, "shop", "two", uid)
	f.tenderctl(t, "", "sync", "schema", "--paused=false").OK(t)
	edge.waitNote(t, "shop", "three")
	edge.waitState(t, "shop", fleetv1.ReleaseApplied)

	t.Log("A held dependent is still repaired after its dependency has moved on, and when that is held too.")
	f.tenderctl(t, "", "sync", "shop", "--paused").OK(t)
	edge.waitState(t, "shop", fleetv1.ReleaseHeld)
	f.sync(t, "schema", note("schema", "three"), "--wait")
	edge.mustRepair(t, "shop", "shop", "three")
	f.tenderctl(t, "", "sync", "schema", "--paused").OK(t)
	edge.waitState(t, "schema", fleetv1.ReleaseHeld)
	edge.catchUp(t)
	edge.mustRepair(t, "shop", "shop", "three")
}
