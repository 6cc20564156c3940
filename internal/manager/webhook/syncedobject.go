package webhook

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/lint"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// lookupTimeout bounds the search for a SyncedObject that creates a namespace. Without an answer, there is no warning about it.
const lookupTimeout = 2 * time.Second

// syncedObjectValidator refuses a SyncedObject that its controller would find invalid, and warns of what is likely to fail on the clusters.
type syncedObjectValidator struct {
	hub client.Reader
}

func (v syncedObjectValidator) validate(ctx context.Context, old, obj *fleetv1.SyncedObject) (admission.Warnings, error) {
	// An object that is already invalid can still be paused, get another deletion policy, and lose its finalizer.
	if old != nil {
		before := old.Spec
		before.Paused, before.DeletionPolicy = obj.Spec.Paused, obj.Spec.DeletionPolicy
		if equality.Semantic.DeepEqual(before, obj.Spec) {
			return nil, nil
		}
	}
	if err := render.Validate(obj); err != nil || obj.IsGenerated() {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	return lint.ForAdmission(lint.Check(old, obj, lint.CreatedOnHub(ctx, v.hub, obj))), nil
}
