package webhook

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// validateCluster refuses a time zone that the manager does not know. Its registration has it called only
// when spec.timeZone changes, so a Cluster that already has an unknown one can still be edited and deleted.
func validateCluster(_ context.Context, _, cluster *fleetv1.Cluster) (admission.Warnings, error) {
	_, err := rollout.TimeZone(cluster)
	return nil, err
}
