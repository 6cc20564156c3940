package webhook

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/internal/version"
	"github.com/tenderfleet/tender/manifests"
)

// configValidator refuses a configuration that the manager would reject, and warns of what a valid one would do.
type configValidator struct {
	namespace string
	review    func([]byte) ([]string, error)
	previewer previewer
}

func (v configValidator) ValidateCreate(ctx context.Context, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	return v.validate(ctx, &corev1.ConfigMap{}, configMap)
}

func (v configValidator) ValidateUpdate(ctx context.Context, old, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	before, _ := configstatus.Text(old)
	if after, _ := configstatus.Text(configMap); bytes.Equal(before, after) {
		// A text that is already invalid must not block changes to labels or annotations. An edit of another key was probably meant for it.
		if !v.isOurs(configMap) || equality.Semantic.DeepEqual(old.Data, configMap.Data) && equality.Semantic.DeepEqual(old.BinaryData, configMap.BinaryData) {
			return nil, nil
		}
		return preview.StrayKeys(configMap), nil
	}
	return v.validate(ctx, old, configMap)
}

func (configValidator) ValidateDelete(context.Context, *corev1.ConfigMap) (admission.Warnings, error) {
	return nil, nil
}

func (v configValidator) isOurs(configMap *corev1.ConfigMap) bool {
	return configMap.Namespace == v.namespace && configMap.Name == manifests.ConfigMap
}

func (v configValidator) validate(ctx context.Context, old, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	if !v.isOurs(configMap) {
		return nil, nil
	}
	text, ok := configstatus.Text(configMap)
	if !ok {
		return nil, fmt.Errorf("the configuration must be under the key %s", manifests.ConfigKey)
	}
	warnings, err := v.review(text)
	if err == nil {
		return slices.Concat(v.previewer.warnings(ctx, old, configMap), warnings, preview.StrayKeys(configMap)), nil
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
