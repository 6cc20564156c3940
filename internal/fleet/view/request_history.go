package view

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// RequestsOf picks those about a SyncedObject's rollouts and its release's ramp out of the requests of its namespace, oldest first.
func RequestsOf(so *fleetv1.SyncedObject, all []fleetv1.RolloutRequest) []fleetv1.RolloutRequest {
	return pickRequests(all, func(request *fleetv1.RolloutRequest) bool {
		owner := metav1.GetControllerOfNoCopy(request)
		return request.Spec.Release == so.ReleaseName() || request.Spec.SyncedObject == so.Name && (owner == nil || owner.UID == so.UID)
	})
}

// RampRequestsOf is RequestsOf for a release's ramp alone.
func RampRequestsOf(release string, all []fleetv1.RolloutRequest) []fleetv1.RolloutRequest {
	return pickRequests(all, func(request *fleetv1.RolloutRequest) bool { return request.Spec.Release == release })
}

func pickRequests(all []fleetv1.RolloutRequest, wanted func(*fleetv1.RolloutRequest) bool) []fleetv1.RolloutRequest {
	picked := slices.DeleteFunc(slices.Clone(all), func(request fleetv1.RolloutRequest) bool { return !wanted(&request) })
	rollout.SortRequests(picked)
	return picked
}
