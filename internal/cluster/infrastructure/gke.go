package infrastructure

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/cluster/gke"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
)

// +kubebuilder:rbac:groups=container.cnrm.cloud.google.com,resources=containerclusters;containernodepools,verbs=get;list;watch

// Owner returns the owner of the objects that the cluster controller creates for a Cluster.
func Owner(cluster *fleetv1.Cluster) plugin.Owner {
	return plugin.Owner{Cluster: cluster, Component: "cluster"}
}

func observeGKE(ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster) State {
	state := State{
		ControlPlane:   observeGKEObject(ctx, c, cluster, gke.ClusterKind()),
		Infrastructure: observeGKEObject(ctx, c, cluster, gke.NodePoolKind()),
	}
	if obj := state.ControlPlane.Object; obj != nil {
		if err := gke.CheckSameCluster(cluster, obj); err != nil {
			other := Part{Reason: fleetv1.NameTakenReason, Message: err.Error()}
			return State{Infrastructure: other, ControlPlane: other}
		}
		state.ControlPlane.endpoint, state.CertificateAuthority = gke.Endpoint(obj), gke.CertificateAuthority(obj)
	}
	return state
}

func observeGKEObject(ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster, kind schema.GroupVersionKind) Part {
	owner := Owner(cluster)
	key := c.Key(cluster.Name)
	obj := clusterclient.Object(kind, key)
	err := c.Get(ctx, key, obj)
	if err == nil && !owner.Owns(obj) {
		err = &plugin.NameTakenError{Kind: kind.Kind, Name: key.Name, Labels: owner.Labels()}
	}
	switch {
	case apierrors.IsNotFound(err):
		return Part{Reason: fleetv1.ObjectMissingReason, Message: kind.Kind + " " + key.Name + " is not created yet"}
	case err != nil:
		return PartFromGKEError(err)
	}
	return GKEPart(obj)
}

// PartFromGKEError is PartFromError for a ContainerCluster or ContainerNodePool, with advice on what to do.
func PartFromGKEError(err error) Part {
	part := PartFromError(err)
	if part.Reason == fleetv1.CRDMissingReason {
		part.Message += ": install Config Connector"
	}
	return part
}

// GKEPart returns the state of a ContainerCluster or ContainerNodePool.
func GKEPart(obj *unstructured.Unstructured) Part {
	readiness := configconnector.ReadinessOf(obj)
	part := Part{Reason: fleetv1.ProvisioningReason, Message: readiness.Message, Object: obj}
	switch {
	case readiness.Failed:
		part.Reason, part.FailureReason, part.FailureMessage = fleetv1.ProvisioningFailedReason, readiness.Reason, readiness.Message
	case readiness.Ready:
		part.Reason = fleetv1.ProvisionedReason
	}
	return part
}
