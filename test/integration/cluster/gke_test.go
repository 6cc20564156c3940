package cluster_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/test/harness"
)

// This test is not parallel, so it runs before any other has installed the CRDs.
func TestConfigConnectorMayBeInstalledAfterTender(t *testing.T) {
	f := sharedFleet(t)
	cluster := f.register("early", onGKE, selectedBy(agentMonitoring))
	f.condition(cluster, fleetv1.InfrastructureReadyCondition, isFalse, fleetv1.CRDMissingReason, "ContainerCluster", "install Config Connector")
	f.condition(cluster, fleetv1.PluginsReadyCondition, isFalse, fleetv1.PluginWaitingReason, "install Config Connector")
	equal(t, "the phase", cluster.Status.Phase, fleetv1.ClusterPending)

	installConfigConnectorCRDs(t)
	f.gkeObjects(cluster)
	f.condition(cluster, fleetv1.InfrastructureReadyCondition, isFalse, fleetv1.ProvisioningReason)
	serviceAccount := f.accountOf(cluster).account
	f.await(serviceAccount)
	equal(t, "the account's project", configconnector.Project(serviceAccount), "acme-cloud")
}

func gkeFleet(t *testing.T) fleet {
	t.Parallel()
	installConfigConnectorCRDs(t)
	return sharedFleet(t)
}

func TestGKEIsProvisionedAndItsStateIsReported(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("mirrored", onGKE)
	containerCluster, nodePool := f.gkeObjects(cluster)
	// These are read back from the API server, which drops what the real schemas do not know.
	name := fleetv1.ExternalName(f.namespace, cluster.Name, 40)
	equal(t, "the cluster's spec", field(containerCluster, "spec"),
		"map[initialNodeCount:1 location:europe-west1 releaseChannel:map[channel:REGULAR] resourceID:"+name+"]")
	equal(t, "the pool's spec", field(nodePool, "spec"),
		"map[clusterRef:map[name:mirrored] location:europe-west1 nodeConfig:map[diskSizeGb:100 machineType:e2-standard-4] nodeCount:1 resourceID:tender]")
	for _, obj := range []*unstructured.Unstructured{containerCluster, nodePool} {
		equal(t, "the project", configconnector.Project(obj), "acme-cloud")
		equal(t, "the protection", configconnector.Protected(obj), true)
		equal(t, "the label", obj.GetLabels()[fleetv1.ClusterLabel], cluster.Name)
		equal(t, "the number of owners", len(obj.GetOwnerReferences()), 0)
	}
	f.notReady(cluster, fleetv1.ProvisioningReason, "waiting for Config Connector")
	equal(t, "the phase", cluster.Status.Phase, fleetv1.ClusterProvisioning)

	f.report(nodePool, "DependencyNotReady", "reference ContainerCluster is not ready")
	f.report(containerCluster, "UpdateFailed", "Insufficient regional quota")
	f.notReady(cluster, fleetv1.ProvisioningFailedReason, "Insufficient regional quota")
	equal(t, "the phase", cluster.Status.Phase, fleetv1.ClusterFailed)
	equal(t, "the failure's reason", cluster.Status.FailureReason, "UpdateFailed")
	f.awaitEvent(cluster, "Warning ProvisioningFailed")

	f.provisionGKE(cluster)
	f.ready(cluster)
	equal(t, "the phase", cluster.Status.Phase, fleetv1.ClusterProvisioned)
	equal(t, "the failure", cluster.Status.FailureReason+cluster.Status.FailureMessage, "")
	equal(t, "the endpoint", cluster.Status.ControlPlaneEndpoint, fleetv1.Endpoint{Host: "192.0.2.7", Port: 443})
	f.awaitEvent(cluster, "Normal Ready")
	f.mustBeAbsent(f.release(cluster.Name, fleetv1.FluentBitRelease))

	kubeconfig, err := clientcmd.Load(f.kubeconfig(cluster))
	harness.Must(t, err)
	harness.Must(t, clientcmd.Validate(*kubeconfig))
	equal(t, "the server", kubeconfig.Clusters[cluster.Name].Server, "https://192.0.2.7:443")
	equal(t, "the authority", string(kubeconfig.Clusters[cluster.Name].CertificateAuthorityData), string(f.hub.CA.CertPEM))
	equal(t, "the program", kubeconfig.AuthInfos["mirrored-admin"].Exec.Command, "gke-gcloud-auth-plugin")

	// Config Connector's status applies only to the generation that it observed.
	f.patch(cluster, `{"spec":{"gke":{"nodePool":{"nodeCount":3}}}}`)
	f.condition(cluster, fleetv1.InfrastructureReadyCondition, isFalse, fleetv1.ProvisioningReason, "ContainerNodePool")
}

func TestGKENodePoolChangesInPlace(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("resized", onGKE)
	_, nodePool := f.gkeObjects(cluster)
	uid := nodePool.GetUID()
	for _, step := range []struct{ edit, count, autoscaling string }{
		{`{"nodeCount":5}`, "5", ""},
		{`{"autoscaling":{"maxNodeCount":9}}`, "", "map[maxNodeCount:9 minNodeCount:0]"},
		{`{"autoscaling":null,"nodeCount":0}`, "0", "map[maxNodeCount:0 minNodeCount:0]"},
	} {
		f.patch(cluster, `{"spec":{"gke":{"nodePool":%s}}}`, step.edit)
		f.await(nodePool, func() bool {
			return field(nodePool, "spec.nodeCount") == step.count && field(nodePool, "spec.autoscaling") == step.autoscaling
		})
		equal(t, "the immutable initial count", field(nodePool, "spec.initialNodeCount"), "")
	}
	equal(t, "the pool's UID", nodePool.GetUID(), uid)
}

func TestGKEDriftIsRepaired(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("drifting", onGKE)
	containerCluster, nodePool := f.gkeObjects(cluster)
	f.await(cluster, func() bool { return cluster.Status.GKE.NodeCount == 1 })

	f.patch(nodePool, `{"spec":{"nodeCount":7,"autoscaling":{"totalMaxNodeCount":50}}}`)
	f.await(nodePool, func() bool {
		return field(nodePool, "spec.nodeCount") == "1" && field(nodePool, "spec.autoscaling") == "map[maxNodeCount:0 minNodeCount:0 totalMaxNodeCount:0]"
	})
	f.patch(containerCluster, `{"metadata":{"annotations":{%q:null}},"spec":{"releaseChannel":{"channel":"RAPID"},"loggingService":"none"}}`,
		configconnector.DeletionPolicyAnnotation)
	f.await(containerCluster, func() bool {
		return configconnector.Protected(containerCluster) && field(containerCluster, "spec.releaseChannel.channel") == "REGULAR"
	})
	equal(t, "a field that Tender does not set", field(containerCluster, "spec.loggingService"), "none")
	f.awaitEvent(cluster, "Normal Updated: updated ContainerNodePool")
	f.awaitEvent(cluster, "Normal Updated: updated ContainerCluster")

	uid := nodePool.GetUID()
	f.delete(nodePool)
	f.await(nodePool, func() bool { return nodePool.GetUID() != uid })
}

// None of these writes changes the Cluster, and a recorder merges Events that differ only in their message.
func TestEachRenewalOfAnUnchangedClusterHasItsEvent(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("steady", onGKE)
	f.provisionGKE(cluster)
	f.ready(cluster)
	const renewed = "Normal Renewed: generated Secret steady-kubeconfig anew: "
	secret := f.secret("steady-kubeconfig")
	f.delete(secret)
	f.awaitEvent(cluster, renewed+"it was missing")
	f.patch(secret, `{"stringData":{"value":"oops"}}`)
	f.awaitEvent(cluster, renewed+"it was edited")
}

func TestGKEOrphanKeepsTheClusterForANewClusterOfTheSameName(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("orphaned", onGKE)
	containerCluster, nodePool := f.gkeObjects(cluster)
	f.delete(cluster)
	f.awaitGone(cluster)

	stranger := f.register(cluster.Name, onGKE, deleting, func(c *fleetv1.Cluster) { c.Spec.GKE.Location = "us-east1" })
	f.notReady(stranger, fleetv1.NameTakenReason, "europe-west1", "left alone")
	f.delete(stranger)
	f.awaitGone(stranger)

	successor := f.register(cluster.Name, onGKE)
	f.notReady(successor, fleetv1.ProvisioningReason)
	f.mustBeUntouched(containerCluster)
	f.mustBeUntouched(nodePool)
}

func TestGKEDeleteRemovesTheNodePoolBeforeTheCluster(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("deleted", onGKE, deleting)
	containerCluster, nodePool := f.gkeObjects(cluster)
	f.patch(containerCluster, addFinalizer)
	f.patch(nodePool, addFinalizer)

	f.delete(cluster)
	f.await(nodePool, func() bool { return nodePool.GetDeletionTimestamp() != nil })
	equal(t, "the pool's protection", configconnector.Protected(nodePool), false)
	f.report(nodePool, "DeleteFailed", "operation in progress")
	f.notReady(cluster, fleetv1.DeletingReason, "ContainerNodePool deleted", "operation in progress")
	equal(t, "the phase", cluster.Status.Phase, fleetv1.ClusterDeleting)
	f.mustBeUntouched(containerCluster)

	f.patch(nodePool, removeFinalizer)
	f.await(containerCluster, func() bool { return containerCluster.GetDeletionTimestamp() != nil })
	equal(t, "the cluster's protection", configconnector.Protected(containerCluster), false)
	f.patch(containerCluster, removeFinalizer)
	f.awaitGone(cluster)
	f.mustBeAbsent(nodePool)
}

func TestGKEDeleteCanBeCancelled(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("reprieved", onGKE, deleting)
	containerCluster, nodePool := f.gkeObjects(cluster)
	f.patch(nodePool, addFinalizer)
	f.delete(cluster)
	f.notReady(cluster, fleetv1.DeletingReason, "set spec.deletionPolicy to Orphan")

	f.patch(cluster, `{"spec":{"deletionPolicy":"Orphan"}}`)
	f.awaitGone(cluster)
	f.mustBeUntouched(containerCluster)
	f.await(nodePool)
	equal(t, "the pool's protection", configconnector.Protected(nodePool), true)
}

func TestGKEWaitsWhilePaused(t *testing.T) {
	f := gkeFleet(t)
	cluster := f.register("paused-gke", onGKE, paused)
	f.condition(cluster, fleetv1.PausedCondition, isTrue, fleetv1.ClusterPausedReason)
	f.notReady(cluster, fleetv1.ClusterPausedReason)
	f.mustBeAbsent(f.google("ContainerCluster", cluster.Name))
	f.patch(cluster, `{"spec":{"paused":false}}`)
	f.gkeObjects(cluster)
}
