package view_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/test/build"
)

// If the two differed for some fleet, `sync --wait` would wait there for a status that never comes.
func TestTheTargetsAreTheClustersThatThePlanSupplies(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ring := func() string { return fmt.Sprint("ring=", random.IntN(3)) }
	for round := range 500 {
		objects := make([]fleetv1.SyncedObject, 4)
		for i := range objects {
			options := []build.Option{build.Release([]string{"pos", "pos", "other"}[random.IntN(3)], random.Int32N(2)), build.Selecting(ring())}
			for _, option := range []build.Option{build.Paused, build.Removing, build.Deleted, build.Substituting} {
				if random.IntN(4) == 0 {
					options = append(options, option)
				}
			}
			manifests := []string{build.ConfigMaps("1", fmt.Sprint("a", i)), "{"}[random.IntN(5)/4]
			objects[i] = *build.SyncedObject("stores", fmt.Sprint("so-", i), manifests, options...)
		}
		so, sources := &objects[0], view.ParseSources(objects)

		var hash view.ClusterSetHash
		clusters := make([]fleetv1.Cluster, 5)
		for i := range clusters {
			cluster, last := &clusters[i], &objects[random.IntN(len(objects))]
			*cluster = *build.Cluster("stores", fmt.Sprint("store-", i), ring())
			cluster.UID, cluster.Spec.Paused = types.UID(cluster.Name), random.IntN(3) == 0
			state := []fleetv1.ReleaseState{fleetv1.ReleaseApplied, fleetv1.ReleaseRemoving}[random.IntN(2)]
			cluster.Status.Delivery.Releases = []fleetv1.ReleaseStatus{{Name: last.ReleaseName(), SyncedObject: last.Name, State: state}}
			planned := plan.Goals(plan.Input{
				Cluster: cluster, Sources: sources.For(cluster), Previous: cluster.Status.Delivery.Releases,
				Secrets: func(string) *corev1.Secret { return nil },
			})
			if slices.ContainsFunc(planned, func(release plan.Goal) bool { return release.SyncedObject == so.Name && !release.Empty }) {
				hash += view.HashCluster(cluster).For(so.Spec.Substitute)
			}
		}
		so.Status.ObservedClusters.Hash = hash.String()
		if targets := view.TargetsOf(so, clusters, objects); !targets.CountedIn(&so.Status) {
			t.Fatalf("round %d: got %+v for the SyncedObjects %+v and the Clusters %+v", round, targets, objects, clusters)
		}
	}
}

// A manager and a tenderctl of different releases have to arrive at the same hash.
func TestTheHashOfAClusterNeverChanges(t *testing.T) {
	cluster := build.Cluster("stores", "store", "b=2", "a=1")
	cluster.UID = "uid"
	hash := view.HashCluster(cluster)
	if got := fmt.Sprint(hash.For(false), " ", hash.For(true)); got != "53961ff0085384a6 2dc7cb769ed2181d" {
		t.Errorf("got %s", got)
	}
}
