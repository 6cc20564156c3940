package webhook

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/config/preview"
	"github.com/tenderfleet/tender/internal/version"
	"github.com/tenderfleet/tender/manifests"
)

// previewTimeout bounds the reads for a preview. The API server waits 5 s for the webhook, and then admits the edit with no warnings at all.
const previewTimeout = 3 * time.Second

// configValidator refuses a configuration that the manager would reject, and warns of what a valid one would do.
type configValidator struct {
	Options
	previewer *preview.Previewer
}

// validate also reports who made each edit that it admits. Nothing else knows the user's name.
func (v configValidator) validate(ctx context.Context, old, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	if configMap.Namespace != v.Namespace || configMap.Name != manifests.ConfigMap {
		return nil, nil
	}
	created := old == nil
	old = cmp.Or(old, &corev1.ConfigMap{})
	file := configstatus.FileDigest(configMap)
	edited := created || file != configstatus.FileDigest(old)

	var warnings admission.Warnings
	var err error
	// A text that is already invalid must not block changes to labels or annotations. An edit of another key was probably meant for it.
	if edited {
		warnings, err = v.review(ctx, old, configMap)
	} else if !maps.Equal(old.Data, configMap.Data) || !maps.EqualFunc(old.BinaryData, configMap.BinaryData, bytes.Equal) {
		warnings = preview.StrayKeys(configMap)
	}

	// Accepting an edit that was undone puts it in force, so that counts as an edit too.
	accepted := configstatus.IsAccepted(configMap) && !configstatus.IsAccepted(old)
	request, _ := admission.RequestFromContext(ctx) // controller-runtime always adds it.
	if err == nil && (edited || accepted) && !ptr.Deref(request.DryRun, false) {
		v.Admitted(configstatus.Admission{File: file, User: request.UserInfo.Username, Time: time.Now().UTC()})
	}
	return warnings, err
}

// review returns the error or the warnings that reloading a new text would give.
func (v configValidator) review(ctx context.Context, old, configMap *corev1.ConfigMap) (admission.Warnings, error) {
	text, ok := configstatus.Text(configMap)
	if !ok {
		return nil, fmt.Errorf("the configuration must be under the key %s", manifests.ConfigKey)
	}
	loaded, err := v.Load(text)
	if err == nil {
		changes := config.Diff(v.InForce(), loaded.Config)
		return slices.Concat(v.effects(ctx, old, loaded.Config), loaded.Warnings,
			impact.LeaseWarnings(changes), preview.PendingRestart(changes), preview.StrayKeys(configMap)), nil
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

// effects warns of what a valid edit would do to the fleet.
func (v configValidator) effects(ctx context.Context, old *corev1.ConfigMap, after *configv1.ControllerManagerConfiguration) []string {
	before := v.InForce()
	// A field that is already waiting for a restart got its warning when it was edited.
	oldText, _ := configstatus.Text(old)
	if stored, err := v.Load(oldText); err == nil {
		before = config.KeepRestartFields(stored.Config, before)
	}
	ctx, cancel := context.WithTimeout(ctx, previewTimeout)
	defer cancel()
	result := v.previewer.Preview(ctx, before, after)
	if result.Incomplete != "" {
		return append(result.Warnings(), "the webhook could not check every cluster, which `tenderctl config plan` does: "+result.Incomplete)
	}
	return result.Warnings()
}
