package cluster_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestDeletingTheNamespaceKeepsTheClusterAndTheAccountAtGoogle(t *testing.T) {
	t.Parallel()
	installConfigConnectorCRDs(t)
	f := fleetOf(t, suite.HubWithControllerManager(t).StartManager(t, withPlugins, withoutDelivery))
	cluster := f.register("doomed", onGKE, deleting, selectedBy(agentMonitoring))
	f.provisionGKE(cluster)
	a := f.accountOf(cluster)
	f.provisionAccount(a)
	f.issueKey(a)
	f.ready(cluster)
	f.patch(cluster, `{"spec":{"paused":true}}`)
	containerCluster, nodePool := f.gkeObjects(cluster)
	kept := []*unstructured.Unstructured{containerCluster, nodePool, a.account}
	for _, obj := range kept {
		f.patch(obj, addFinalizer)
	}

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}
	f.delete(namespace)
	f.awaitGone(cluster)
	for _, obj := range kept {
		f.await(obj, func() bool { return obj.GetDeletionTimestamp() != nil })
		equal(t, "the protection of "+obj.GetKind(), configconnector.Protected(obj), true)
		f.patch(obj, removeFinalizer)
	}
	equal(t, "the stored key's existence", google().edit(f.storedAt(cluster, "acme-cloud")).exists, true)
	f.awaitGone(namespace)
}

func TestDeletingTheCRDDeletesNothingAtGoogle(t *testing.T) {
	t.Parallel()
	// The second API server has no other use for Tender's CRDs.
	crds, hub := harness.SharedData(t, "config-connector"), k3s()
	hub.Install(t, manifests.Namespace)
	hub.InstallCRDs(t, crds)
	f := fleetOf(t, hub.StartManager(t, withoutDelivery))
	containerCluster, nodePool := f.gkeObjects(f.register("doomed", onGKE, deleting))

	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: fleetv1.ClusterCRD}}
	f.delete(crd)
	f.awaitGone(crd)
	f.mustBeUntouched(containerCluster)
	f.mustBeUntouched(nodePool)
}

func TestARestoredClusterAdoptsItsObjects(t *testing.T) {
	t.Parallel()
	f := fleetOf(t, sharedManager())
	suite.HubWithControllerManager(t)
	f.createCASecret("restored-ca", f.hub.CA)
	cluster := f.register("restored", at(f.hub))
	f.ready(cluster)
	file := f.kubeconfig(cluster)
	// As backup tools do, this leaves the objects without their owner references.
	f.hub.Kubectl(t, "", "delete", "tcl", "-n", f.namespace, cluster.Name, "--cascade=orphan").OK(t)

	cluster = f.register("restored", at(f.hub))
	secret, synced := f.secret("restored-kubeconfig"), f.release(cluster.Name, fleetv1.FluentBitRelease)
	f.await(secret, func() bool { return metav1.IsControlledBy(secret, cluster) })
	f.await(synced, func() bool { return metav1.IsControlledBy(synced, cluster) })
	equal(t, "the kubeconfig", string(secret.Data[fleetv1.KubeconfigKey]), string(file))
}
