// Package inventory is an example of a Tender plugin. It connects a fleet to an asset management system.
//
// The plugin keeps a record of each Cluster in a ConfigMap on the hub. The asset management system adds an asset tag to the record,
// and the plugin delivers that tag to the cluster. When the Cluster is deleted, the plugin marks the record as retired.
package inventory

import (
	"context"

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

// Summary is the comment above the plugin's key in the configuration.
const Summary = "Keeps an inventory record of each cluster, and delivers the cluster's asset tag to it."

const name = "inventory"

// Settings are what users write under plugins.inventory.config.
type Settings struct {
	Department      string `json:"department" default:"retail" enum:"retail,logistics" description:"The department that owns the clusters."`
	TargetNamespace string `json:"targetNamespace" default:"kube-public" description:"The namespace on each cluster that gets the asset tag."`
}

// Validate checks the rules that tags cannot express.
func (s Settings) Validate(path *field.Path) (errs field.ErrorList) {
	for _, problem := range validation.IsDNS1123Label(s.TargetNamespace) {
		errs = append(errs, field.Invalid(path.Child("targetNamespace"), s.TargetNamespace, problem))
	}
	return errs
}

// Plugin is the inventory plugin.
type Plugin struct{ settings Settings }

// The optional interfaces are found at run time, so let the compiler check that the methods match.
var (
	_ plugin.Watcher = (*Plugin)(nil)
	_ plugin.Cleaner = (*Plugin)(nil)
)

// New returns the plugin.
func New(settings Settings) *Plugin { return &Plugin{settings: settings} }

// Component returns the plugin's name.
func (*Plugin) Component() string { return name }

// Watches makes the plugin run again when a record gets its asset tag, or when someone edits the plugin's SyncedObject.
func (*Plugin) Watches() []schema.GroupKind {
	return []schema.GroupKind{{Kind: "ConfigMap"}, {Group: fleetv1.Group, Kind: fleetv1.SyncedObjectKind}}
}

// Reconcile keeps the Cluster's record up to date, and delivers its asset tag.
func (p *Plugin) Reconcile(ctx context.Context, c client.Client, log logr.Logger, cluster *fleetv1.Cluster) (reconcile.Result, error) {
	owner, record := plugin.Owner{Cluster: cluster, Component: name}, recordOf(cluster)
	if _, err := owner.Ensure(ctx, c, record, func() error {
		record.Data = map[string]string{"department": p.settings.Department, "state": "active", "assetTag": record.Data["assetTag"]}
		return nil
	}); err != nil {
		return reconcile.Result{}, err
	}

	tag := record.Data["assetTag"]
	if tag == "" {
		return reconcile.Result{}, plugin.Waiting("waiting for an assetTag in ConfigMap " + record.Name)
	}
	log.V(3).Info("Found the asset tag", "assetTag", tag)
	return reconcile.Result{}, owner.Deliver(ctx, c, plugin.Delivery{Name: name, Objects: []client.Object{&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.settings.TargetNamespace, Name: name},
		Data:       map[string]string{"assetTag": tag},
	}}})
}

// CleanUp marks the record as retired. The record has no owner reference, so it outlives the Cluster.
func (*Plugin) CleanUp(ctx context.Context, c client.Client, _ logr.Logger, cluster *fleetv1.Cluster) error {
	owner, record := plugin.Owner{Cluster: cluster, Component: name}, recordOf(cluster)
	if err := c.Get(ctx, client.ObjectKeyFromObject(record), record); err != nil || !owner.Owns(record) {
		return client.IgnoreNotFound(err)
	}
	record.Data = map[string]string{"department": record.Data["department"], "state": "retired", "assetTag": record.Data["assetTag"]}
	return c.Update(ctx, record)
}

func recordOf(cluster *fleetv1.Cluster) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name + "-" + name}}
}
