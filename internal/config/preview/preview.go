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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/manifests"
)

// Preview is what an edit would do.
type Preview struct {
	Changes []config.Change `json:"changes"`
	Effects []impact.Effect `json:"effects"`
	// Incomplete says what could not be read, if anything. Effects may then be missing.
	Incomplete string `json:"incomplete,omitempty"`
}

// Of previews an edit for the manager in a namespace. It reads only what the changed fields call for, which is often nothing.
// A read that fails or outlasts ctx is not an error: the Preview then has the effects that can be told without it.
func Of(ctx context.Context, hub client.Reader, namespace string, before, after *configv1.ControllerManagerConfiguration) Preview {
	edit := impact.NewEdit(before, after)
	facts, err := read(ctx, hub, namespace, edit)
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

// PendingRestart returns a warning that names the changed fields which wait for a restart. It is empty if there are none.
func PendingRestart(changes []config.Change) string {
	var paths []string
	for _, change := range changes {
		if change.Class == configv1.Restart {
			paths = append(paths, change.Path)
		}
	}
	if len(paths) == 0 {
		return ""
	}
	return "pending until the manager's pods restart: " + strings.Join(paths, ", ")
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

// read returns as much as it could read, even with an error.
func read(ctx context.Context, reader client.Reader, namespace string, edit impact.Edit) (hub impact.Hub, err error) {
	for _, name := range edit.NeedsSecrets() {
		// Any other error is ignored, because many who may edit the configuration may not read Secrets.
		secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
		if apierrors.IsNotFound(reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret)) {
			hub.MissingSecrets = append(hub.MissingSecrets, name)
		}
	}
	if edit.NeedsClusters() {
		if hub.Clusters, err = list[fleetv1.Cluster, fleetv1.ClusterList](ctx, reader, namespacesOf(edit)); err != nil {
			return hub, fmt.Errorf("listing Clusters: %w", err)
		}
		hub.ClustersKnown = true
	}
	if edit.NeedsSyncedObjects() {
		if hub.SyncedObjects, err = list[fleetv1.SyncedObject, fleetv1.SyncedObjectList](ctx, reader, namespacesOf(edit)); err != nil {
			return hub, fmt.Errorf("listing SyncedObjects: %w", err)
		}
	}
	return hub, nil
}

// namespacesOf returns the namespaces that either configuration watches.
func namespacesOf(edit impact.Edit) []string {
	before, after := edit.Before.Cache.Namespaces, edit.After.Cache.Namespaces
	if len(before) == 0 || len(after) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after))))
}

// list reads the objects of one kind in pages, and drops their managed fields to save memory.
func list[Object, List any, ObjectPointer interface {
	*Object
	client.Object
}, ListPointer interface {
	*List
	client.ObjectList
}](ctx context.Context, reader client.Reader, namespaces []string) ([]Object, error) {
	var objects []Object
	for _, namespace := range namespaces {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page := ListPointer(new(List))
			return page, reader.List(ctx, page, client.InNamespace(namespace), client.Limit(options.Limit), client.Continue(options.Continue))
		})
		if err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			object := item.(ObjectPointer)
			object.SetManagedFields(nil)
			objects = append(objects, *object)
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
