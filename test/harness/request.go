package harness

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// Steer creates a RolloutRequest about the rollout that a SyncedObject was last seen to have. It does not wait for the answer.
func (s *APIServer) Steer(t T, so *fleetv1.SyncedObject, action fleetv1.RolloutAction) *fleetv1.RolloutRequest {
	t.Helper()
	return s.Request(t, so.Namespace, fleetv1.RolloutRequestSpec{
		SyncedObject: so.Name, Action: action, Revision: so.Status.Rollout.Revision, Strategy: view.StrategyName(so),
	})
}

// Request creates a RolloutRequest in the administrator's name. It does not wait for the answer.
func (s *APIServer) Request(t T, namespace string, spec fleetv1.RolloutRequestSpec) *fleetv1.RolloutRequest {
	t.Helper()
	caller := &authenticationv1.SelfSubjectReview{}
	Must(t, s.Create(context.Background(), caller))
	spec.User = caller.Status.UserInfo.Username
	request := &fleetv1.RolloutRequest{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "request-"}, Spec: spec}
	Must(t, s.Create(context.Background(), request))
	return request
}
