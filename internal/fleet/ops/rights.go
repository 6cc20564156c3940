package ops

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Right is a verb on one of Tender's resources. Name is empty if it is not about one object.
type Right struct{ Verb, Resource, Name string }

// Lacks reports whether the hub says that the user does not have a right in the namespace. It is false if the hub does not say.
func (f Fleet) Lacks(ctx context.Context, right Right) bool {
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Namespace: f.Namespace, Group: fleetv1.Group, Resource: right.Resource, Verb: right.Verb, Name: right.Name,
	}
	return f.Create(ctx, review) == nil && !review.Status.Allowed
}
