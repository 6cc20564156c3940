// Package clusterinfo is the plugin that delivers a ConfigMap with the Cluster's name, labels and values, for Flux's substituteFrom.
package clusterinfo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
)

// Settings configure the plugin.
type Settings struct {
	Namespace string `json:"namespace" default:"flux-system" description:"The ConfigMap's namespace, which is that of the Kustomizations that read it."`
	Name      string `json:"name" default:"cluster-info" description:"The ConfigMap's name."`
}

// Validate checks that a ConfigMap can have that namespace and name.
func (s Settings) Validate(path *field.Path) (errs field.ErrorList) {
	for _, problem := range validation.IsDNS1123Label(s.Namespace) {
		errs = append(errs, field.Invalid(path.Child("namespace"), s.Namespace, problem))
	}
	for _, problem := range validation.IsDNS1123Subdomain(s.Name) {
		errs = append(errs, field.Invalid(path.Child("name"), s.Name, problem))
	}
	return errs
}

// Plugin delivers the ConfigMap.
type Plugin struct{ settings Settings }

var _ plugin.Watcher = (*Plugin)(nil)

// New returns the plugin.
func New(settings Settings) *Plugin { return &Plugin{settings: settings} }

// Component returns the name of the plugin, which is also the name of its release.
func (*Plugin) Component() string { return "cluster-info" }

// Watches includes SyncedObjects, which makes the plugin revert a manual edit of its own.
func (*Plugin) Watches() []schema.GroupKind {
	return []schema.GroupKind{{Group: fleetv1.Group, Kind: fleetv1.SyncedObjectKind}}
}

// Reconcile creates or updates the SyncedObject that delivers the ConfigMap.
func (p *Plugin) Reconcile(ctx context.Context, c client.Client, _ logr.Logger, cluster *fleetv1.Cluster) (reconcile.Result, error) {
	data, err := variables(cluster)
	if err != nil {
		return reconcile.Result{}, err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: p.settings.Namespace, Name: p.settings.Name}, Data: data}
	// With this label, Flux applies a change at once rather than at the next interval.
	configMap.Labels = map[string]string{"reconcile.fluxcd.io/watch": "Enabled"}
	owner := plugin.Owner{Cluster: cluster, Component: p.Component()}
	return reconcile.Result{}, owner.Deliver(ctx, c, plugin.Delivery{Name: p.Component(), Objects: []client.Object{configMap}})
}

func variables(cluster *fleetv1.Cluster) (map[string]string, error) {
	data := map[string]string{"CLUSTER_NAME": cluster.Name, "CLUSTER_NAMESPACE": cluster.Namespace, "CLUSTER_TYPE": cluster.Spec.Type}
	if err := addVariables(data, "label", cluster.Labels); err != nil {
		return nil, err
	}
	return data, addVariables(data, "value", cluster.Spec.Values)
}

// addVariables adds a variable for each label or value. what is "label" or "value", and becomes the prefix of the names.
func addVariables(data map[string]string, what string, entries map[string]string) error {
	sources := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		name := variableName(what + "_" + key)
		if other, taken := sources[name]; taken && entries[other] != entries[key] {
			return fmt.Errorf("the %ss %q and %q differ, and would both be %s: rename one", what, other, key, name)
		}
		if len(validation.IsConfigMapKey(name)) > 0 {
			return fmt.Errorf("the key of the %s %.40q… is too long for a ConfigMap: shorten it", what, key)
		}
		sources[name], data[name] = key, entries[key]
	}
	return nil
}

// variableName converts a key to upper case, and replaces each character that Flux does not allow with an underscore.
func variableName(key string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
}
