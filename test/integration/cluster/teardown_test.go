package cluster_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/build"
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
	m := suite.HubWithControllerManager(t).StartManager(t, func(c *harness.Config) { c.Logging.Verbosity = 2 })
	f, lag := fleetOf(t, m), m.RestartWithLag(t, "clusters")
	f.createCASecret("restored-ca", f.hub.CA)
	cluster := f.register("restored", at(f.hub))
	f.ready(cluster)
	file := f.kubeconfig(cluster)
	owned := []client.Object{
		f.secret("restored-kubeconfig"), f.secret(fleetv1.DeliverySecretName(cluster.Name)), f.release(cluster.Name, fleetv1.FluentBitRelease),
	}
	uids := func() (all []types.UID) {
		for _, obj := range owned {
			f.await(obj, func() bool { return metav1.IsControlledBy(obj, cluster) })
			all = append(all, obj.GetUID())
		}
		return all
	}
	before := uids()
	f.awaitGarbageCollector()

	t.Log("As backup tools do, this leaves the objects without their owners. The manager sees that before it sees the deletion.")
	lag(func() {
		f.hub.Kubectl(t, "", "delete", "tcl", "-n", f.namespace, cluster.Name, "--cascade=orphan").OK(t)
		harness.Eventually(t, func() error {
			if log := m.Log(); strings.Count(log, "it has been deleted") < 10 {
				return errors.New("the manager has yet to try to adopt them")
			}
			return nil
		})
	})

	cluster = f.register("restored", at(f.hub))
	if after := uids(); !slices.Equal(after, before) {
		t.Errorf("the objects went from %s to %s", before, after)
	}
	equal(t, "the kubeconfig", string(f.kubeconfig(cluster)), string(file))
}

// awaitGarbageCollector waits until that has seen the Secrets and SyncedObjects that exist. It cannot orphan one that it has not seen.
func (f fleet) awaitGarbageCollector() {
	f.Helper()
	unselected := build.SyncedObject(f.namespace, "garbage", build.ConfigMaps("1", "a"), build.Selecting("a=b"))
	for _, garbage := range []client.Object{f.secret("garbage"), unselected} {
		garbage.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent"}})
		f.hub.MustCreate(f, garbage)
		f.awaitGone(garbage)
	}
}
