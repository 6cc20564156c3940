// Package preview tells beforehand what an edit of the configuration would do. It reads what package impact needs from the hub,
// for tenderctl and the admission webhook alike.
package preview

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/manifests"
)

// Preview is what an edit would do.
type Preview struct {
	Changes []config.Change `json:"changes"`
	Effects []impact.Effect `json:"effects"`
	// Incomplete says what could not be read, if anything. Effects may then be missing.
	Incomplete string `json:"incomplete,omitempty"`
}

// Previewer previews edits for one manager.
type Previewer struct {
	namespace string
	hub       client.Reader
}

// New returns a Previewer for the manager in a namespace. Its reads are its own, because an edit may be about Clusters that no
// controller's cache has.
func New(hub *rest.Config, namespace string) (*Previewer, error) {
	hub = rest.CopyConfig(hub)
	hub.QPS = -1 // There is a request for each watched namespace.
	reader, err := client.New(hub, client.Options{Scheme: scheme.New()})
	return &Previewer{namespace: namespace, hub: reader}, err
}

// Preview compares two configurations. It reads only what the changed fields call for, which is often nothing.
// A read that fails or outlasts ctx is not an error: the Preview then has the effects that can be told without it.
func (p *Previewer) Preview(ctx context.Context, before, after *configv1.ControllerManagerConfiguration) Preview {
	edit := impact.NewEdit(before, after)
	facts, err := p.read(ctx, edit)
	preview := Preview{Changes: append([]config.Change{}, edit.Changes...), Effects: append([]impact.Effect{}, edit.Effects(facts)...)}
	if err != nil {
		preview.Incomplete = message.Printable(err.Error())
	}
	return preview
}

// Warnings returns a line for each effect that is a warning.
func (p Preview) Warnings() []string {
	var warnings []string
	for _, effect := range p.Effects {
		if effect.IsWarning() {
			warnings = append(warnings, effect.String())
		}
	}
	return warnings
}

// PendingRestart returns one warning that names the changed fields which wait for a restart, if there are any.
func PendingRestart(changes []config.Change) []string {
	_, pending := config.SplitByRestart(changes)
	if len(pending) == 0 {
		return nil
	}
	return []string{"pending until the manager's pods restart: " + strings.Join(config.Paths(pending), ", ")}
}

// StrayKeys returns a warning for each key of the configuration's ConfigMap that the manager does not read, such as config.yml.
func StrayKeys(configMap *corev1.ConfigMap) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(configMap.Data)), maps.Keys(configMap.BinaryData))
	slices.Sort(keys)
	var warnings []string
	for _, key := range keys {
		if key != manifests.ConfigKey && key != configstatus.PreviousKey {
			warnings = append(warnings, fmt.Sprintf("the ConfigMap's key %s has no effect: the manager reads only %s", key, manifests.ConfigKey))
		}
	}
	return warnings
}
