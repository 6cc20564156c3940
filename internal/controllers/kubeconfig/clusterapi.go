package kubeconfig

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/contract"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
)

// Cluster API writes a cluster's CA first, and its kubeconfig later, but only if that name is still free. So Tender leaves it free.

// +kubebuilder:rbac:groups=cluster.x-k8s.io,resources=clusters,verbs=get;list;watch

// hasClusterAPICluster reports whether Cluster API has a Cluster of the same name, and so the same Secrets.
func (s *reconcileScope) hasClusterAPICluster(ctx context.Context) (bool, error) {
	kind := schema.GroupKind{Group: contract.Group, Kind: "Cluster"}
	definition, err := s.client.Definition(ctx, kind)
	if meta.IsNoMatchError(err) || err == nil && len(definition.Versions) == 0 {
		return false, nil
	} else if err != nil {
		return false, err
	}
	// The newest version needs no conversion webhook.
	version := slices.MaxFunc(definition.Versions, kubeversion.CompareKubeAwareVersionStrings)
	key := s.client.Key(s.cluster.Name)
	err = s.client.Get(ctx, key, clusterclient.Object(kind.WithVersion(version), key))
	return err == nil, client.IgnoreNotFound(err)
}

// isClusterAPIs reports whether Cluster API looks after the cluster that has a CA. Its Cluster may not be in the cache yet, so the CA's
// owner counts too, unless Tender's Cluster has providers of its own.
func (s *reconcileScope) isClusterAPIs(ca *corev1.Secret) bool {
	hasProvider := s.cluster.Spec.InfrastructureRef != nil || s.cluster.Spec.ControlPlaneRef != nil
	return s.inputs.clusterAPI || !hasProvider && slices.ContainsFunc(ca.OwnerReferences, func(owner metav1.OwnerReference) bool {
		group, _, _ := strings.Cut(owner.APIVersion, "/")
		return strings.HasSuffix("."+group, "."+contract.Group)
	})
}

func awaitingClusterAPI() *finding {
	return &finding{fleetv1.KubeconfigPendingReason, "Cluster API looks after this cluster, and has not written its kubeconfig yet"}
}

// handOver gives up a kubeconfig that Tender generated for a cluster of Cluster API, so that it is not deleted with Tender's Cluster.
func (s *reconcileScope) handOver(ctx context.Context, secret *corev1.Secret) error {
	for label := range s.owner.Labels() {
		delete(secret.Labels, label)
	}
	secret.OwnerReferences = slices.DeleteFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.APIVersion == fleetv1.GroupVersion.String()
	})
	if err := s.client.Update(ctx, secret); err != nil {
		return fmt.Errorf("handing Secret %s over to Cluster API: %w", secret.Name, err)
	}
	s.inputs.kubeconfig = secret.ResourceVersion
	return nil
}
