package webhook

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// clusterValidator refuses a time zone that the manager does not know. Its registration has it called only
// when spec.timeZone changes, so a Cluster that already has an unknown one can still be edited and deleted.
type clusterValidator struct{}

func (clusterValidator) ValidateCreate(_ context.Context, cluster *fleetv1.Cluster) (admission.Warnings, error) {
	_, err := rollout.TimeZone(cluster)
	return nil, err
}

func (v clusterValidator) ValidateUpdate(ctx context.Context, _, cluster *fleetv1.Cluster) (admission.Warnings, error) {
	return v.ValidateCreate(ctx, cluster)
}

func (clusterValidator) ValidateDelete(context.Context, *fleetv1.Cluster) (admission.Warnings, error) {
	return nil, nil
}
