package cluster_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/test/harness"
)

// clusterAPICRD has the names of Cluster API's. Tender reads nothing but whether such a Cluster exists.
const clusterAPICRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: clusters.cluster.x-k8s.io}
spec:
  group: cluster.x-k8s.io
  scope: Namespaced
  names: {kind: Cluster, plural: clusters}
  versions:
    - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
    - {name: v1beta2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func (f fleet) createClusterAPICluster(name string) {
	f.Helper()
	kind := schema.GroupVersionKind{Group: contract.Group, Version: "v1beta2", Kind: "Cluster"}
	obj := clusterclient.Object(kind, client.ObjectKey{Namespace: f.namespace, Name: name})
	harness.Eventually(f, func() error { return f.hub.Create(f.Context(), obj) })
}

func TestClusterAPIsKubeconfigIsWaitedFor(t *testing.T) {
	t.Parallel()
	f := sharedFleet(t)
	wantWaitedFor := func(name string) {
		t.Helper()
		cluster := f.register(name, at(f.hub))
		f.condition(cluster, fleetv1.KubeconfigReadyCondition, isFalse, fleetv1.KubeconfigPendingReason, "Cluster API")
		f.notReady(cluster, fleetv1.KubeconfigPendingReason)
		// This fails if Tender has taken the name.
		secret := f.secret(fleetv1.KubeconfigSecretName(name))
		secret.Data = map[string][]byte{fleetv1.KubeconfigKey: f.userKubeconfig(time.Hour)}
		f.hub.MustCreate(t, secret)
		f.condition(cluster, fleetv1.KubeconfigReadyCondition, isTrue, fleetv1.KubeconfigProvidedReason)
		f.ready(cluster)
		f.mustBeUntouched(secret)
	}
	createOwnedCA := func(name, apiVersion, kind string) {
		ca := f.secret(fleetv1.CASecretName(name))
		ca.Data = map[string][]byte{corev1.TLSCertKey: f.hub.CA.CertPEM, corev1.TLSPrivateKeyKey: f.hub.CA.KeyPEM}
		ca.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "1", Controller: new(true)}}
		f.hub.MustCreate(t, ca)
	}

	createOwnedCA("by-kubeadm", "controlplane.cluster.x-k8s.io/v1beta2", "KubeadmControlPlane")
	wantWaitedFor("by-kubeadm")

	createOwnedCA("by-vault", "external-secrets.io/v1", "ExternalSecret")
	f.awaitAccepted(f.register("by-vault", at(f.hub)), f.hub.Address, nil)

	// Cluster API also takes a CA that the user supplies, and leaves that without an owner.
	f.hub.Kubectl(t, clusterAPICRD, "apply", "-f", "-").OK(t)
	f.createClusterAPICluster("own-ca")
	f.createCASecret("own-ca-ca", f.hub.CA)

	// A kubeconfig that Tender has generated already is handed over, so that it outlasts Tender's Cluster.
	f.createClusterAPICluster("by-vault")
	harness.Eventually(t, func() error {
		secret := f.secret("by-vault-kubeconfig")
		harness.Must(t, f.get(secret))
		if len(secret.OwnerReferences) > 0 || secret.Labels[fleetv1.ComponentLabel] != "" || secret.Labels[contract.ClusterNameLabel] == "" {
			return fmt.Errorf("the Secret has the owners %v and the labels %v", secret.OwnerReferences, secret.Labels)
		}
		return nil
	})
	wantWaitedFor("own-ca")
}
