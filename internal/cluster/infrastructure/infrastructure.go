// Package infrastructure reads the state of what a cluster runs on, from Config Connector's objects or a provider's. It writes nothing.
// The cluster and kubeconfig controllers both use it, so that neither has to wait for the other's status.
package infrastructure

import (
	"cmp"
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
)

// Part is the state of a cluster's infrastructure or of its control plane.
type Part struct {
	// Reason and Message go into the part's condition.
	Reason, Message string
	// FailureReason and FailureMessage are copied from the provider.
	FailureReason, FailureMessage string
	// Object is nil unless it exists and belongs to the Cluster, so that Tender may change and delete it.
	Object *unstructured.Unstructured
	// Err is the error of a failed request that should be retried.
	Err error

	endpoint fleetv1.Endpoint
}

// Ready reports whether the part is provisioned, or is not managed by Tender.
func (p Part) Ready() bool {
	return p.Reason == fleetv1.ProvisionedReason || p.Reason == fleetv1.NotManagedReason
}

// Unknown reports whether the part's object may exist although it could not be read.
func (p Part) Unknown() bool {
	return p.Reason == fleetv1.RequestFailedReason || p.Reason == fleetv1.ForbiddenReason
}

// State is what was observed. For GKE, the node pool is the infrastructure and the cluster is the control plane.
type State struct {
	Infrastructure, ControlPlane Part
	// Endpoint comes from the first that has one: the Cluster's spec, the infrastructure, the control plane.
	Endpoint fleetv1.Endpoint
	// CertificateAuthority is the CA certificate of a GKE cluster, in PEM.
	CertificateAuthority []byte
}

// Err joins the parts' errors.
func (s State) Err() error { return errors.Join(s.Infrastructure.Err, s.ControlPlane.Err) }

// Observe reads a Cluster's objects from the caches.
func Observe(ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster) State {
	var state State
	if cluster.Spec.GKE != nil {
		state = observeGKE(ctx, c, cluster)
	} else {
		state = observeProviders(ctx, c, cluster)
	}
	state.Endpoint = cmp.Or(cluster.Spec.ControlPlaneEndpoint, state.Infrastructure.endpoint, state.ControlPlane.endpoint)
	return state
}

// PartFromError returns the state of a part whose object could not be read or written.
func PartFromError(err error) Part {
	if _, taken := errors.AsType[*plugin.NameTakenError](err); taken {
		return Part{Reason: fleetv1.NameTakenReason, Message: err.Error()}
	}
	if _, missing := errors.AsType[*clusterclient.MissingCRDError](err); missing {
		return Part{Reason: fleetv1.CRDMissingReason, Message: err.Error()}
	}
	return Part{Reason: fleetv1.RequestFailedReason, Message: err.Error(), Err: err}
}
