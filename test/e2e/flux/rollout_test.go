package flux_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/internal/delivery/join"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// wreckCRD defines a kind that Flux can apply, and whose health check then fails at once.
const wreckCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: wrecks.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Wreck, plural: wrecks}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            default: {conditions: [{type: Stalled, status: "True", reason: Broken, message: it never works}]}
`

// stagedFleet has north in the first stage of a strategy and south in the second.
// It delivers two releases, each with a note of its own name, and app depends on schema.
type stagedFleet struct {
	*fleet
	app, schema string
	// joinFlags are set if the edges pull from a registry.
	joinFlags []string
}

func TestARolloutGoesThroughItsStagesOrIsRolledBack(t *testing.T) {
	for _, publisher := range []string{"hub", "registry"} {
		t.Run("from the "+publisher, func(t *testing.T) {
			f := startStagedFleet(t, publisher)
			f.deliverFirstRevisions(t)
			f.stopBeforeTheSecondStage(t)
			f.checkWaitingClusterIsRepaired(t)
			f.checkReplacedMachines(t)
			f.finishTheSecondStage(t)
			f.checkBadRevisionIsRolledBack(t)
		})
	}
}

func startStagedFleet(t *testing.T, publisher string) *stagedFleet {
	// The edges keep what earlier tests delivered, so the releases are named after the publisher.
	f := &stagedFleet{fleet: ownFleet(t, world.hub), app: publisher + "-app", schema: publisher + "-schema"}
	f.south = f.register(t, "south", world.south())
	if publisher == "registry" {
		registry := harness.StartRegistry(t, harness.Passwords)
		f.PublishTo(t, registry)
		f.joinFlags = []string{"--pull-secret", harness.WriteFile(t, t.TempDir(), "config.json", registry.PullLogin)}
	}
	for _, s := range f.sites() {
		s.label(t, "site="+s.name)
		s.waitCredentials(t, func(c join.Credentials) bool { return (c.Registry != "") == f.throughRegistry() })
		s.join(t, f.joinFlags...)
		s.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied)
	}
	f.setStrategy(t, "approval: false", "")
	return f
}

func (f *stagedFleet) deliverFirstRevisions(t *testing.T) {
	t.Log("The first revisions of a release and of its dependency go through both stages with no help.")
	staged := func(so *fleetv1.SyncedObject) { so.Spec.RolloutStrategy = "sites" }
	f.Hub.MustCreate(t,
		build.SyncedObject(f.Fleet, f.schema, note(f.schema, "one"), staged),
		build.SyncedObject(f.Fleet, f.app, note(f.app, "one"), staged, build.DependingOn(f.schema)))
	f.waitPhase(t, f.schema, 1, fleetv1.RolloutComplete)
	f.waitPhase(t, f.app, 1, fleetv1.RolloutComplete)
	f.mustRun(t, f.north, "one")
	f.mustRun(t, f.south, "one")
}

func (f *stagedFleet) stopBeforeTheSecondStage(t *testing.T) {
	t.Log("The second revisions reach the first stage only, because the second needs approval.")
	f.setStrategy(t, "approval: true", "")
	for _, release := range []string{f.schema, f.app} {
		f.sync(t, release, note(release, "two"))
	}
	for _, release := range []string{f.schema, f.app} {
		f.waitPhase(t, release, 2, fleetv1.RolloutAwaitingApproval)
		f.north.waitState(t, release, fleetv1.ReleaseApplied)
		f.south.waitState(t, release, fleetv1.ReleaseWaiting, "second")
	}
	f.south.catchUp(t, f.schema, f.app)
	f.mustRun(t, f.north, "two")
	f.mustRun(t, f.south, "one")
}

func (f *stagedFleet) checkWaitingClusterIsRepaired(t *testing.T) {
	t.Log("Flux repairs drift on the cluster that waits.")
	f.south.mustRepair(t, f.app, f.app, "one")

	t.Log("It still does once a restarted manager, unsure of what the cluster runs, has made the entries IfNotPresent.")
	f.Kill()
	f.Start(t)
	f.south.waitCreateOnly(t, f.schema)
	f.south.catchUp(t, f.schema, f.app)
	f.south.mustRepair(t, f.app, f.app, "one")
	f.south.mustRepair(t, f.schema, f.schema, "one")
}

func (f *stagedFleet) checkReplacedMachines(t *testing.T) {
	t.Log("A machine that is replaced while it waits gets the revisions that it ran.")
	f.replaceMachine(t, f.south)
	f.mustRun(t, f.south, "one")

	t.Log("While the releases are paused, each replaced machine gets its own revisions, whether or not they are the stable ones.")
	for _, release := range []string{f.schema, f.app} {
		f.tenderctl(t, "", "sync", release, "--paused").OK(t)
	}
	for s, text := range map[*site]string{f.north: "two", f.south: "one"} {
		s.waitState(t, f.schema, fleetv1.ReleaseHeld, "paused")
		s.waitState(t, f.app, fleetv1.ReleaseHeld, "paused")
		f.replaceMachine(t, s)
		f.mustRun(t, s, text)
	}
	for _, release := range []string{f.schema, f.app} {
		f.tenderctl(t, "", "sync", release, "--paused=false").OK(t)
	}
}

func (f *stagedFleet) finishTheSecondStage(t *testing.T) {
	t.Log("An approved release waits for its dependency, and follows once that is approved too.")
	f.approve(t, f.app, 2)
	f.south.waitState(t, f.app, fleetv1.ReleaseWaiting, "dependency "+f.schema)
	f.south.catchUp(t, f.schema, f.app)
	f.mustRun(t, f.south, "one")
	f.approve(t, f.schema, 2)
	f.waitPhase(t, f.schema, 2, fleetv1.RolloutComplete)
	f.waitPhase(t, f.app, 2, fleetv1.RolloutComplete)
	f.mustRun(t, f.south, "two")
}

func (f *stagedFleet) checkBadRevisionIsRolledBack(t *testing.T) {
	t.Log("A revision that is applied and is not healthy halts in the first stage.")
	f.setStrategy(t, "approval: false", "")
	f.north.InstallCRDs(t, harness.WriteFile(t, t.TempDir(), "crd.yaml", []byte(wreckCRD)))
	f.south.catchUp(t, f.schema, f.app)
	source := ociRepository(flux.ReleasePrefix + f.app)
	harness.Must(t, f.south.Get(t.Context(), client.ObjectKeyFromObject(source), source))
	pinned, uid := source.GetGeneration(), f.north.waitNote(t, f.app, "two")

	synced := f.sync(t, f.app, note(f.app, "three")+"---\n{apiVersion: example.com/v1, kind: Wreck, metadata: {name: wreck}}")
	f.Hub.WaitCondition(t, synced, fleetv1.RolledOutCondition, metav1.ConditionFalse, string(fleetv1.RolloutHalted), "north: ", "Wreck/wreck")
	f.south.waitState(t, f.app, fleetv1.ReleaseWaiting)
	f.north.mustKeep(t, f.app, "three", uid)

	t.Log("The rollback restores the objects of the stable revision, and prunes the one that it lacks.")
	f.setStrategy(t, "approval: false", "rollbackAfter: 1s")
	f.Hub.WaitCondition(t, synced, fleetv1.RolledOutCondition, metav1.ConditionFalse, string(fleetv1.RolloutRolledBack), "revision 2")
	f.north.waitNote(t, f.app, "two")
	f.north.waitGone(t, object("example.com/v1", "Wreck", "", "wreck"))
	f.north.waitState(t, f.app, fleetv1.ReleaseApplied)
	f.north.mustKeep(t, f.app, "two", uid)

	f.south.catchUp(t, f.schema, f.app)
	f.mustRun(t, f.south, "two")
	harness.Must(t, f.south.Get(t.Context(), client.ObjectKeyFromObject(source), source))
	if source.GetGeneration() != pinned {
		t.Errorf("the second stage's OCIRepository was edited: its generation went from %d to %d", pinned, source.GetGeneration())
	}
}

func (f *stagedFleet) sites() []*site { return []*site{f.north, f.south} }

func (f *stagedFleet) throughRegistry() bool { return f.joinFlags != nil }

// setStrategy creates or replaces the strategy. The arguments are further fields of its second stage and of its spec.
func (f *stagedFleet) setStrategy(t *testing.T, ofSecondStage, ofSpec string) {
	t.Helper()
	f.Hub.Kubectl(t, fmt.Sprintf(`
apiVersion: tenderfleet.io/v1alpha1
kind: RolloutStrategy
metadata: {name: sites}
spec:
  stages:
    - {name: first, clusterSelector: {matchLabels: {site: north}}}
    - {name: second, clusterSelector: {matchLabels: {site: south}}, %s}
  %s
`, ofSecondStage, ofSpec), "apply", "-n", f.Fleet, "-f", "-").OK(t)
}

// waitPhase waits until the rollout of a revision is in a phase.
//
// A success counts once the hub has heard from the cluster again. With a registry it sees no polls, so only a later event will do.
// Flux sends one every ten minutes, and this asks it to do so sooner.
func (f *stagedFleet) waitPhase(t *testing.T, release string, revision int32, phase fleetv1.RolloutPhase) {
	t.Helper()
	asked := time.Now()
	harness.Eventually(t, func() error {
		if f.throughRegistry() && time.Since(asked) > 3*time.Second {
			for _, s := range f.sites() {
				s.requestReconcile(t, kustomization(flux.ReleasePrefix+fleetv1.FluentBitRelease))
			}
			asked = time.Now()
		}
		synced := f.syncedObject(release)
		if err := f.Hub.Get(t.Context(), client.ObjectKeyFromObject(synced), synced); err != nil {
			return err
		}
		if got := synced.Status.Rollout; got == nil || got.Revision != revision || got.Phase != phase {
			return fmt.Errorf("%s: want revision %d %s, got %+v with %+v", release, revision, phase, got, synced.Status.Conditions)
		}
		return nil
	})
}

func (f *stagedFleet) approve(t *testing.T, release string, revision int32) {
	t.Helper()
	f.waitPhase(t, release, revision, fleetv1.RolloutAwaitingApproval)
	f.tenderctl(t, "", "rollout", "approve", release).OK(t)
}

// mustRun fails unless the notes of both releases have that text on an edge, right now.
func (f *stagedFleet) mustRun(t *testing.T, s *site, text string) {
	t.Helper()
	for _, release := range []string{f.schema, f.app} {
		if got := noteObject(release); !s.has(t, got) || got.Data["text"] != text {
			t.Fatalf("%s on %s: want %q, got %q", release, s.name, text, got.Data)
		}
	}
}

// replaceMachine leaves an edge with no Flux objects and no notes, joins it again, and waits until it has installed both releases.
func (f *stagedFleet) replaceMachine(t *testing.T, s *site) {
	t.Helper()
	// The index goes first, or it would create the others again.
	s.Kubectl(t, "", "delete", "-n", flux.Namespace, "kustomization", flux.RootName).OK(t)
	s.Kubectl(t, "", "delete", "-n", flux.Namespace, "kustomizations,ocirepositories", "--all").OK(t)
	s.Kubectl(t, "", "delete", "configmap", f.schema, f.app).OK(t)
	s.join(t, f.joinFlags...)
	harness.Eventually(t, func() error {
		return s.Get(t.Context(), client.ObjectKeyFromObject(noteObject(f.app)), noteObject(f.app))
	})
	s.catchUp(t, f.schema, f.app)
}

// waitCreateOnly waits until the edge has fetched an index that only creates a release's objects, and leaves existing ones alone.
func (s *site) waitCreateOnly(t *testing.T, release string) {
	t.Helper()
	harness.Eventually(t, func() error {
		root := ociRepository(flux.RootName)
		if err := s.Get(t.Context(), client.ObjectKeyFromObject(root), root); err != nil {
			return err
		}
		url, _, _ := unstructured.NestedString(root.Object, "status", "artifact", "url")
		archive, err := harness.Fetch(url)
		if err != nil {
			return err
		}
		index := harness.Run(t, nil, archive, "tar", "-xzO").OK(t)
		if !regexp.MustCompile(`name: ` + flux.ReleasePrefix + release + `\n(  .*\n)*  annotations: .*IfNotPresent`).MatchString(index) {
			return fmt.Errorf("%s is not IfNotPresent in the index of %s:\n%s", release, s.name, index)
		}
		return nil
	})
}
