package cluster_test

import (
	"regexp"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
	"github.com/tenderfleet/tender/test/harness"
)

func TestDerivedNamesAreValidAndDistinct(t *testing.T) {
	t.Parallel()
	installConfigConnectorCRDs(t)
	second := suite.Hub().NewNamespace(t, "fleet")
	f := fleetOf(t, suite.Hub().StartManager(t, withPlugins, withoutDelivery, func(c *harness.Config) {
		c.Cache.Namespaces = append(c.Cache.Namespaces, second)
	}))
	other := f
	other.namespace = second

	seen := map[string]bool{}
	external := func(name string, pattern string) {
		t.Helper()
		if seen[pattern+name] || !regexp.MustCompile(pattern).MatchString(name) {
			t.Errorf("%q is not new, or does not match %s", name, pattern)
		}
		seen[pattern+name] = true
	}
	stem := strings.Repeat("x", 60)
	for _, c := range []struct {
		fleet
		name string
	}{{f, stem + "aaa"}, {f, stem + "bbb"}, {f, "1.eu.example"}, {f, "1-eu-example"}, {f, "shop"}, {other, "shop"}} {
		// The API server accepts each object only if its name and labels are valid.
		cluster := c.register(c.name, onGKE, selectedBy(agentMonitoring), selectedBy(clusterInfo))
		c.provisionGKE(cluster)
		c.kubeconfig(cluster)
		c.await(c.release(c.name, clusterInfo))
		a := c.accountOf(cluster)
		for _, obj := range a.all() {
			c.await(obj)
		}
		containerCluster, _ := c.gkeObjects(cluster)
		external(field(containerCluster, "spec.resourceID"), `^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$`)
		external(field(a.account, "spec.resourceID"), `^[a-z][-a-z0-9]{4,28}[a-z0-9]$`)
	}
	f.ready(f.register(stem + "c.c"))
	f.await(f.release(stem+"c.c", fleetv1.FluentBitRelease))
}

func TestALateStatusDoesNotStayOnANewClusterOfTheSameName(t *testing.T) {
	t.Parallel()
	f := stoppedFleet(t)
	old := f.register("reused")
	f.delete(old)
	successor := f.register("reused")
	late := fleetv1.ClusterStatus{Phase: fleetv1.ClusterFailed, GKE: fleetv1.GKEStatus{Name: "the-old-one"}}
	_, err := statuswriter.Apply(t.Context(), f.hub, "cluster", old, late)
	harness.Must(t, err)
	f.await(successor)
	if status := successor.Status; status.Phase != "" || status.GKE.Name != "" {
		t.Errorf("the new Cluster has the old one's status: %+v", status)
	}
}

func TestATakenNameIsReportedAndItsObjectIsNotChanged(t *testing.T) {
	f := gkeFleet(t)
	theirs := func(release string) *fleetv1.SyncedObject {
		synced := f.release("squatted", release)
		synced.Spec.ClusterName = "nobody"
		f.hub.MustCreate(t, synced)
		return synced
	}
	fluentBit, info := theirs(fleetv1.FluentBitRelease), theirs(clusterInfo)
	edge := f.register("squatted", selectedBy(clusterInfo))
	f.condition(edge, fleetv1.PluginsReadyCondition, isFalse, fleetv1.PluginFailedReason, "cluster-info: SyncedObject squatted-cluster-info exists")
	f.await(info)
	equal(t, "the generation of their SyncedObject", info.Generation, 1)
	f.delete(info)
	f.notReady(edge, fleetv1.NameTakenReason, "SyncedObject squatted-fluent-bit exists", "delete it")
	f.await(fluentBit)
	equal(t, "their SyncedObject's target", fluentBit.Spec.ClusterName, "nobody")
	f.delete(fluentBit)
	f.ready(edge)

	containerCluster := f.google("ContainerCluster", "squatted-gke")
	containerCluster.Object["spec"] = map[string]any{"location": "us-east1"}
	f.hub.MustCreate(t, containerCluster)
	cloud := f.register("squatted-gke", onGKE, deleting)
	f.notReady(cloud, fleetv1.NameTakenReason, "ContainerCluster squatted-gke exists")
	f.mustBeAbsent(f.google("ContainerNodePool", cloud.Name))
	f.delete(cloud)
	f.awaitGone(cloud)
	f.mustBeUntouched(containerCluster)
}
