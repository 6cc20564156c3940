package install_test

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

const (
	revisionCRD = "syncedobjectrevisions." + fleetv1.Group
	strategyCRD = "rolloutstrategies." + fleetv1.Group
)

func TestDeleteLeavesTheFleet(t *testing.T) {
	s := newSite(t)
	s.init("--config", s.file("config.yaml", header+"logging: {verbosity: 3}\n")).OK(t)
	identity := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "tender-identity"}}
	s.MustCreate(t, identity)
	s.createWhenServed(&fleetv1.Cluster{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: "store"}, Spec: fleetv1.ClusterSpec{Type: "edge"}})

	s.wantNoWrites(func() {
		wantRefusal(t, s.ctl("", "delete", "--provider="), "--provider is empty")
		wantRefusal(t, s.ctl("", "delete", "--include-namespace", "--yes"), "holds Cluster store")
	})
	registration := manifests.ClusterScopedName(manifests.WebhookConfiguration, s.namespace)
	if hook := get[admissionv1.MutatingWebhookConfiguration](s, registration).Webhooks[0]; hook.ClientConfig.Service.Namespace != s.namespace {
		t.Errorf("the author's webhook calls %+v", hook.ClientConfig.Service)
	}
	wantParts(t, s.ctl("", "delete").OK(t), "Kept: CustomResourceDefinition "+fleetv1.ClusterCRD, "the fleet's identity",
		"Kept: CustomResourceDefinition "+revisionCRD, "Kept: CustomResourceDefinition "+strategyCRD,
		"Kept: CustomResourceDefinition "+fleetv1.RolloutRequestCRD)
	if s.has(&admissionv1.MutatingWebhookConfiguration{}, "", registration) {
		t.Error("the author's webhook is still registered")
	}
	if s.has(&appsv1.Deployment{}, s.namespace, manifests.Deployment) || s.has(&rbacv1.ClusterRole{}, "", "tender-manager-"+s.namespace) {
		t.Error("the manager is still there")
	}
	wantParts(t, s.ctl("", "delete").OK(t), "nothing to delete")

	s.init().OK(t)
	wantParts(t, s.configText(), "verbosity: 3")
	if get[corev1.Secret](s, identity.Name).UID != identity.UID || get[fleetv1.Cluster](s, "store").DeletionTimestamp != nil {
		t.Error("the identity or the Cluster did not last")
	}
}

func TestDeleteWithCRDsDeletesNoInfrastructure(t *testing.T) {
	s := newSite(t)
	connector := harness.SharedData(t, "config-connector")
	s.InstallCRDs(t, connector+"/containerclusters.yaml", connector+"/containernodepools.yaml")
	s.init().OK(t)
	// This manager does not run in a pod, so it keeps running while its CRDs are deleted.
	m := s.startManager(s.NewNamespace(t, "fleet"))
	s.Kubectl(t, `apiVersion: tenderfleet.io/v1alpha1
kind: Cluster
metadata: {name: shop}
spec: {type: GKE, deletionPolicy: Delete, gke: {projectID: example-project, location: europe-west1}}
---
apiVersion: tenderfleet.io/v1alpha1
kind: SyncedObject
metadata: {name: pos, finalizers: [example.com/anyone]}
spec: {allClusters: true, deletionPolicy: Delete, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: pos}}]}
`, "create", "-n", m.Fleet, "-f", "-").OK(t)
	atGoogle := object("container.cnrm.cloud.google.com/v1beta1", "ContainerCluster", m.Fleet, "shop")
	harness.Eventually(t, func() error {
		if cluster := (&fleetv1.Cluster{}); !s.has(atGoogle, m.Fleet, "shop") || !s.has(cluster, m.Fleet, "shop") || len(cluster.Finalizers) == 0 {
			return fmt.Errorf("the Cluster has no ContainerCluster, or no finalizer")
		}
		return nil
	})

	for _, answer := range []string{"", "no\n"} {
		wantRefusal(t, s.ctl(answer, "delete", "--include-crds"), "with 1 of kind Cluster: "+m.Fleet+"/shop", "with 1 of kind SyncedObject",
			"nothing was deleted")
	}
	get[appsv1.Deployment](s, manifests.Deployment)
	s.ctl("yes\n", "delete", "--include-crds").OK(t)
	m.Stop()

	for _, name := range []string{fleetv1.ClusterCRD, fleetv1.SyncedObjectCRD, revisionCRD, strategyCRD, fleetv1.RolloutRequestCRD} {
		if s.has(&apiextensionsv1.CustomResourceDefinition{}, "", name) {
			t.Errorf("%s is still there", name)
		}
	}
	// The object must have no owner, or the garbage collector would delete it later.
	if !s.has(atGoogle, m.Fleet, "shop") || len(atGoogle.GetOwnerReferences()) > 0 ||
		atGoogle.GetAnnotations()["cnrm.cloud.google.com/deletion-policy"] != "abandon" {
		t.Errorf("Google would lose the cluster: %v", atGoogle.Object["metadata"])
	}
}
