package webhook

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// validator is an [admission.Validator] that admits every deletion. old is nil if the object is being created.
type validator[T runtime.Object] func(ctx context.Context, old, obj T) (admission.Warnings, error)

func validating[T runtime.Object](scheme *runtime.Scheme, validate validator[T]) *admission.Webhook {
	return admission.WithValidator(scheme, validate)
}

func (v validator[T]) ValidateCreate(ctx context.Context, obj T) (admission.Warnings, error) {
	var none T
	return v(ctx, none, obj)
}

func (v validator[T]) ValidateUpdate(ctx context.Context, old, obj T) (admission.Warnings, error) {
	return v(ctx, old, obj)
}

func (validator[T]) ValidateDelete(context.Context, T) (admission.Warnings, error) { return nil, nil }
