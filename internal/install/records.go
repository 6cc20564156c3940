package install

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
)

const (
	// recordLabel marks the ConfigMap that holds a provider's record. Its value is the provider's name.
	recordLabel  = fleetv1.Group + "/provider-record"
	recordPrefix = "tender-provider-"
	// deletedKey marks the record of a deleted provider. Such a record lists only the objects that were kept because they may hold data.
	deletedKey = "deleted"
)

// owner is who installed an object: the manager in a namespace, or one of its providers.
type owner struct{ namespace, provider string }

func (o owner) String() string {
	if o.provider == "" {
		return "the manager in " + o.namespace
	}
	return "provider " + o.provider + " in " + o.namespace
}

// configMap returns the ConfigMap that holds the owner's record.
func (o owner) configMap() Ref {
	if o.provider == "" {
		return coreRef("ConfigMap", o.namespace, manifests.ReleaseConfigMap)
	}
	return coreRef("ConfigMap", o.namespace, recordPrefix+o.provider)
}

// record lists the objects that an owner installed.
type record struct {
	owner
	objects []Ref
	// version and defaults are set only for a manager: its release, and that release's default configuration.
	version, defaults string
	deleted           bool
}

// records holds every record on the hub. Those of other namespaces matter too, because all managers share the CRDs.
type records []record

func (all records) find(o owner) (record, bool) {
	if n := slices.IndexFunc(all, func(r record) bool { return r.owner == o }); n >= 0 {
		return all[n], true
	}
	return record{owner: o}, false
}

// without returns the records of everyone but the owners of some records.
func (all records) without(some ...record) records {
	return slices.DeleteFunc(slices.Clone(all), func(r record) bool {
		_, found := records(some).find(r.owner)
		return found
	})
}

// userOf returns an owner that needs the object to stay.
func (all records) userOf(ref Ref) (owner, bool) {
	for _, r := range all {
		if !r.deleted && (slices.Contains(r.objects, ref) || r.provider == "" && ref.isTenderCRD()) {
			return r.owner, true
		}
	}
	return owner{}, false
}

// providers returns the names of the providers that are installed for the manager in a namespace.
func (all records) providers(namespace string) []string {
	var names []string
	for _, r := range all {
		if r.namespace == namespace && r.provider != "" && !r.deleted {
			names = append(names, r.provider)
		}
	}
	return names
}

func (i *Installer) readRecords(ctx context.Context) (records, error) {
	var all records
	for _, selector := range []client.ListOption{client.MatchingFields{"metadata.name": manifests.ReleaseConfigMap}, client.HasLabels{recordLabel}} {
		var list corev1.ConfigMapList
		if err := i.Client.List(ctx, &list, selector); err != nil {
			return nil, fmt.Errorf("finding what is installed on the hub: %w", err)
		}
		for _, configMap := range list.Items {
			r, err := parseRecord(configMap)
			if err != nil {
				return nil, fmt.Errorf("reading %s of ConfigMap %s/%s: %w", manifests.InventoryKey, configMap.Namespace, configMap.Name, err)
			}
			all = append(all, r)
		}
	}
	return all, nil
}

func parseRecord(configMap corev1.ConfigMap) (record, error) {
	objects, err := parseInventory(configMap.Data[manifests.InventoryKey])
	r := record{
		owner:   owner{configMap.Namespace, configMap.Labels[recordLabel]},
		version: configMap.Data[manifests.VersionKey], defaults: configMap.Data[manifests.DefaultsKey],
		deleted: configMap.Data[deletedKey] == "true",
	}
	// An inventory lists its own ConfigMap. If it does not, a tool such as kustomize moved it to this namespace, and it names another manager's
	// objects.
	if slices.Contains(objects, r.configMap()) {
		r.objects = slices.DeleteFunc(objects, func(ref Ref) bool { return ref == r.configMap() })
	}
	return r, err
}

// configMapOf returns the ConfigMap that stores a record.
func configMapOf(r record) *unstructured.Unstructured {
	inventory := formatInventory(append(slices.Clone(r.objects), r.configMap()))
	if r.provider == "" {
		return newConfigMap(r.configMap(), map[string]any{
			manifests.InventoryKey: inventory, manifests.VersionKey: r.version, manifests.DefaultsKey: r.defaults,
		})
	}
	configMap := newConfigMap(r.configMap(), map[string]any{manifests.InventoryKey: inventory, deletedKey: fmt.Sprint(r.deleted)})
	configMap.SetLabels(labels.Merge(configMap.GetLabels(), labels.Set{recordLabel: r.provider}))
	return configMap
}

// newConfigMap returns a ConfigMap in which the installer stores something for itself.
func newConfigMap(ref Ref, data map[string]any) *unstructured.Unstructured {
	configMap := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": ref.Kind, "data": data}}
	configMap.SetNamespace(ref.Namespace)
	configMap.SetName(ref.Name)
	configMap.SetLabels(map[string]string{manifests.NameLabel: manifests.Deployment})
	return configMap
}

func (i *Installer) writeConfigMap(ctx context.Context, configMap *unstructured.Unstructured) error {
	err := i.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(configMap), client.FieldOwner(fieldManager), client.ForceOwnership)
	if err != nil {
		return fmt.Errorf("writing %s: %w", refOf(configMap), err)
	}
	return nil
}
