package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/test/harness"
)

func namedAtGoogle(c *fleetv1.Cluster) { c.Spec.GKE.Name = "back-office" }

func autoscaled(c *fleetv1.Cluster) {
	c.Spec.GKE.NodePool.Autoscaling = &fleetv1.Autoscaling{MinNodeCount: 2, MaxNodeCount: 9}
}

// createAsFirstRelease creates one of Config Connector's objects as Tender's first release did.
func (f fleet) createAsFirstRelease(obj *unstructured.Unstructured, cluster, component, project, spec string) {
	f.Helper()
	withSpec := &unstructured.Unstructured{}
	harness.Must(f, withSpec.UnmarshalJSON(fmt.Appendf(nil, `{"kind":"Spec","spec":%s}`, spec)))
	obj.Object["spec"] = withSpec.Object["spec"]
	obj.SetLabels(map[string]string{fleetv1.ClusterLabel: cluster, fleetv1.ComponentLabel: component})
	if obj.GetKind() != "IAMPolicyMember" {
		configconnector.SetProject(obj, project)
	}
	if obj.GetKind() != "IAMServiceAccountKey" {
		configconnector.Protect(obj)
	}
	if obj.GetKind() == "ContainerCluster" {
		configconnector.Annotate(obj, configconnector.RemoveDefaultNodePoolAnnotation, "true")
	}
	f.hub.MustCreate(f, obj)
}

// firstReleaseGKEObjects creates the objects of a cluster named back-office, whose pool has the given size fields.
func (f fleet) firstReleaseGKEObjects(cluster, size string) (containerCluster, nodePool *unstructured.Unstructured) {
	f.Helper()
	containerCluster, nodePool = f.google("ContainerCluster", cluster), f.google("ContainerNodePool", cluster)
	f.createAsFirstRelease(containerCluster, cluster, "cluster", "acme-cloud",
		`{"resourceID":"back-office","location":"europe-west1","initialNodeCount":1,"releaseChannel":{"channel":"REGULAR"}}`)
	f.createAsFirstRelease(nodePool, cluster, "cluster", "acme-cloud", fmt.Sprintf(
		`{"resourceID":"tender","location":"europe-west1","clusterRef":{"name":%q},"nodeConfig":{"machineType":"e2-standard-4","diskSizeGb":100},%s}`,
		cluster, size))
	return containerCluster, nodePool
}

func (f fleet) mustHaveNoWarning(cluster *fleetv1.Cluster) {
	f.Helper()
	if events := f.events(cluster); slices.ContainsFunc(events, func(event string) bool { return strings.HasPrefix(event, "Warning") }) {
		f.Fatalf("the Cluster has a warning: %q", events)
	}
}

// awaitFixedSize waits until Google's pool has that size and no autoscaling, and the object asks for nothing more.
func (c *fakeConnector) awaitFixedSize(cluster *fleetv1.Cluster, nodes int64) {
	c.Helper()
	nodePool := c.google("ContainerNodePool", cluster.Name)
	c.runUntil(
		func() bool { return c.nodePool != nil && c.nodePool.maxNodeCount == 0 && c.nodePool.nodeCount == nodes },
		// Config Connector would treat limits of 0 as a difference, and update the cluster at every reconcile.
		func() bool {
			return c.get(nodePool) == nil && field(nodePool, "spec.autoscaling") == "" && configconnector.ReadinessOf(nodePool).Ready
		},
		c.isReady(cluster))
}

func TestGKEAutoscalingIsDisabledWhenItIsRemovedFromTheSpec(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("descaled", onGKE, autoscaled)
	connector := f.newConnector(cluster.Name)
	connector.runUntil(f.isReady(cluster))
	pool := connector.nodePool
	for nodes := range int64(2) {
		equal(t, "the most nodes", pool.maxNodeCount, 9)
		f.patch(cluster, `{"spec":{"gke":{"nodePool":{"autoscaling":null,"nodeCount":%d}}}}`, nodes)
		connector.awaitFixedSize(cluster, nodes)
		f.patch(cluster, `{"spec":{"gke":{"nodePool":{"autoscaling":{"maxNodeCount":9}}}}}`)
		connector.runUntil(f.isReady(cluster))
	}
	equal(t, "the pool at Google", connector.nodePool, pool)
}

func TestGKEAutoscalingMayBeRemovedBeforeThePoolExists(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("hasty", onGKE, autoscaled)
	_, nodePool := f.gkeObjects(cluster)
	f.patch(cluster, `{"spec":{"gke":{"nodePool":{"autoscaling":null,"nodeCount":3}}}}`)
	f.await(nodePool, func() bool { return field(nodePool, "spec.nodeCount") == "3" })
	f.newConnector(cluster.Name).awaitFixedSize(cluster, 3)
}

func TestGKEAutoscalingThatTheFirstReleaseLeftEnabledIsDisabled(t *testing.T) {
	f := gkeFleet(t)
	_, nodePool := f.firstReleaseGKEObjects("left-on", `"nodeCount":1`)
	connector := f.newConnector("left-on")
	for _, edit := range []string{`{}`, `{"nodeCount":null,"autoscaling":{"minNodeCount":0,"maxNodeCount":9}}`, `{"nodeCount":1,"autoscaling":null}`} {
		f.patch(nodePool, `{"spec":%s}`, edit)
		connector.runUntil()
	}
	equal(t, "the most nodes", connector.nodePool.maxNodeCount, 9)
	connector.awaitFixedSize(f.register("left-on", onGKE, namedAtGoogle), 1)
}

func TestGKENameAdoptsAClusterOfAnyInitialNodeCount(t *testing.T) {
	f := gkeFleet(t)
	for _, count := range []int64{0, 1, 3} {
		cluster := f.register(fmt.Sprint("adopted-", count), onGKE, namedAtGoogle)
		connector, existing := f.newConnector(cluster.Name), &googleCluster{initialNodeCount: count}
		connector.gkeCluster = existing
		connector.runUntil(f.isReady(cluster))
		equal(t, "the cluster at Google", connector.gkeCluster, existing)
		containerCluster, _ := f.gkeObjects(cluster)
		equal(t, "the request to remove its default pool", containerCluster.GetAnnotations()[configconnector.RemoveDefaultNodePoolAnnotation], "")
		f.mustHaveNoWarning(cluster)
	}
}

func TestGKENameCreatesAClusterThatDoesNotExist(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("named", onGKE, namedAtGoogle)
	f.newConnector(cluster.Name).runUntil(f.isReady(cluster))
	containerCluster, _ := f.gkeObjects(cluster)
	equal(t, "the request to remove its default pool", containerCluster.GetAnnotations()[configconnector.RemoveDefaultNodePoolAnnotation], "true")
	f.mustHaveNoWarning(cluster)
}

func TestGKEAdoptionThatFailedUnderTheFirstReleaseCompletes(t *testing.T) {
	f := gkeFleet(t)
	containerCluster, _ := f.firstReleaseGKEObjects("stuck", `"nodeCount":1`)
	connector, existing := f.newConnector("stuck"), &googleCluster{initialNodeCount: 3}
	connector.gkeCluster = existing
	connector.runUntil(func() bool {
		return f.get(containerCluster) == nil && configconnector.ReadinessOf(containerCluster).Failed
	})
	// Replacing the object must not delete the cluster, even if its protection was removed.
	f.patch(containerCluster, `{"metadata":{"annotations":{%q:null}}}`, configconnector.DeletionPolicyAnnotation)

	connector.runUntil(f.isReady(f.register("stuck", onGKE, namedAtGoogle, deleting)))
	equal(t, "the cluster at Google", connector.gkeCluster, existing)
}

func TestGKEObjectsOfTheFirstReleaseAreKeptAsTheyAre(t *testing.T) {
	f := gkeFleet(t)
	containerCluster, nodePool := f.firstReleaseGKEObjects("settled", `"nodeCount":1`)
	connector := f.newConnector("settled")
	connector.runUntil()
	f.await(containerCluster)
	f.await(nodePool)

	connector.runUntil(f.isReady(f.register("settled", onGKE, namedAtGoogle)))
	f.mustBeUntouched(containerCluster)
	f.mustBeUntouched(nodePool)
}

func TestGKEAdoptsANodePoolOfAnotherInitialNodeCount(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("inherited", onGKE, namedAtGoogle, autoscaled)
	connector, existing := f.newConnector(cluster.Name), &googleNodePool{initialNodeCount: 5, nodeCount: 7}
	connector.gkeCluster, connector.nodePool = &googleCluster{initialNodeCount: 1}, existing
	connector.runUntil(f.isReady(cluster))
	equal(t, "the pool at Google", connector.nodePool, existing)
	equal(t, "its size", *existing, googleNodePool{initialNodeCount: 5, nodeCount: 7, maxNodeCount: 9})
}
