package webhook

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/version"
	"github.com/tenderfleet/tender/manifests"
)

// configValidator refuses a configuration that the manager would reject.
type configValidator struct {
	namespace string
	review    func([]byte) ([]string, error)
}

func (v configValidator) ValidateCreate(_ context.Context, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	return v.validate(&corev1.ConfigMap{}, configMap)
}

func (v configValidator) ValidateUpdate(_ context.Context, old, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	before, _ := configstatus.Text(old)
	if after, _ := configstatus.Text(configMap); bytes.Equal(before, after) {
		return nil, nil // A text that is already invalid must not block changes to labels or annotations.
	}
	return v.validate(old, configMap)
}

func (configValidator) ValidateDelete(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (v configValidator) validate(old, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	if configMap.Namespace != v.namespace || configMap.Name != manifests.ConfigMap {
		return nil, nil
	}
	text, ok := configstatus.Text(configMap)
	if !ok {
		return nil, fmt.Errorf("the configuration must be under the key %s", manifests.ConfigKey)
	}
	warnings, err := v.review(text)
	if err == nil {
		return warnings, nil
	}
	// An upgrade writes the next release's configuration while this release still runs.
	release := configMap.Annotations[configstatus.ReleaseAnnotation]
	if release != "" && release != version.String() && release != old.Annotations[configstatus.ReleaseAnnotation] {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return admission.Warnings{fmt.Sprintf("this configuration is for release %s; the running release %s keeps its last good one: %s",
			release, version.String(), first)}, nil
	}
	return nil, err
}

// syncedObjectValidator refuses a SyncedObject that its controller would find invalid.
type syncedObjectValidator struct{}

func (syncedObjectValidator) ValidateCreate(_ context.Context, obj *fleetv1.SyncedObject) (admission.Warnings, error) {
	return nil, render.Validate(obj)
}

func (syncedObjectValidator) ValidateUpdate(_ context.Context, old, obj *fleetv1.SyncedObject) (admission.Warnings, error) {
	// An object that is already invalid can still be paused, get another deletion policy, and lose its finalizer.
	before := old.Spec
	before.Paused, before.DeletionPolicy = obj.Spec.Paused, obj.Spec.DeletionPolicy
	if equality.Semantic.DeepEqual(before, obj.Spec) {
		return nil, nil
	}
	return nil, render.Validate(obj)
}

func (syncedObjectValidator) ValidateDelete(context.Context, *fleetv1.SyncedObject) (admission.Warnings, error) {
	return nil, nil
}
