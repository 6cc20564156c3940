// Package clusterinfo is the plugin that tells a cluster who it is, in a ConfigMap for Flux's substituteFrom.
package clusterinfo

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/owned"
	"github.com/tenderfleet/tender/internal/plugins"
)

// Settings configure the plugin.
type Settings struct {
	// The ConfigMap's namespace on each cluster, which is that of the Kustomizations that read it.
	Namespace string `json:"namespace" default:"flux-system"`
	// The ConfigMap's name.
	Name string `json:"name" default:"cluster-info"`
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

var _ plugins.Watcher = (*Plugin)(nil)

// New returns the plugin.
func New(settings Settings) *Plugin { return &Plugin{settings: settings} }

// Component names the plugin, and its release.
func (*Plugin) Component() string { return "cluster-info" }

// Watches has an edit of the SyncedObject undone.
func (*Plugin) Watches() []schema.GroupKind {
	return []schema.GroupKind{clusterclient.SyncedObjectKind()}
}

// Reconcile keeps the Cluster's SyncedObject.
func (p *Plugin) Reconcile(ctx context.Context, cl client.Client, _ logr.Logger, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	data, err := variables(cluster)
	if err != nil {
		return ctrl.Result{}, err
	}
	configMap := owned.ConfigMap(p.settings.Namespace, p.settings.Name, data)
	// With this label, Flux applies a change at once rather than at the next interval.
	configMap.Labels = map[string]string{"reconcile.fluxcd.io/watch": "Enabled"}
	owner := owned.Owner{Cluster: cluster, Component: p.Component()}
	return ctrl.Result{}, owner.Deliver(ctx, cl, owned.Delivery{Name: p.Component(), Objects: []client.Object{configMap}})
}

func variables(cluster *fleetv1.Cluster) (map[string]string, error) {
	data := map[string]string{"CLUSTER_NAME": cluster.Name, "CLUSTER_NAMESPACE": cluster.Namespace, "CLUSTER_TYPE": cluster.Spec.Type}
	if err := add(data, "label", cluster.Labels); err != nil {
		return nil, err
	}
	return data, add(data, "value", cluster.Spec.Values)
}

func add(data map[string]string, what string, entries map[string]string) error {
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

// variableName keeps to the letters, digits and underscores that Flux allows.
func variableName(key string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
}
