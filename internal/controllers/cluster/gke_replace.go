package cluster

import (
	"context"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
	"github.com/tenderfleet/tender/internal/cluster/gke"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
)

// replaceRefusedGKEObjects deletes a GKE object that Google refused because it tried to create what exists, or to adopt
// what does not. provisionGKE then creates the object again, with the right origin.
func (s *reconcileScope) replaceRefusedGKEObjects(ctx context.Context) {
	if s.cluster.Spec.GKE == nil || s.gke.Name == "" {
		return
	}
	s.replaceIfRefused(ctx, &s.state.ControlPlane, &s.gke.ClusterOrigin)
	s.replaceIfRefused(ctx, &s.state.Infrastructure, &s.gke.NodePoolOrigin)
}

// replaceIfRefused takes two reconciles. The first records the right origin in the status, where it outlives both the object
// and a restart of the manager. The second deletes the object, which is protected, so nothing is deleted at Google.
func (s *reconcileScope) replaceIfRefused(ctx context.Context, part *infrastructure.Part, recorded *fleetv1.GKEOrigin) {
	obj := part.Object
	if obj == nil || obj.GetDeletionTimestamp() != nil || !configconnector.Protected(obj) {
		return
	}
	origin := gke.CorrectedOrigin(obj)
	if origin == "" {
		return
	}
	why := " with one that creates it at Google, where it does not exist yet"
	if origin == fleetv1.GKEOriginAdopted {
		why = " with one that adopts what exists at Google"
	}
	message := "replacing " + describe(obj) + why
	*part = infrastructure.Part{Reason: fleetv1.ProvisioningReason, Message: message, Object: obj}
	if *recorded != origin {
		*recorded = origin
		s.requeue(clusterclient.CacheRetryInterval)
		return
	}
	s.deleteIfUnchanged(ctx, obj, message)
}
