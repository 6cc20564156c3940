package install

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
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

// uses reports whether the owner needs the object to stay.
func (r record) uses(ref Ref) bool {
	return !r.deleted && (slices.Contains(r.objects, ref) || r.provider == "" && ref.isTenderCRD())
}

// records holds every record on the hub. Those of other namespaces matter too, because all managers share the CRDs.
type records []record

func (all records) find(o owner) (record, bool) {
	if n := slices.IndexFunc(all, func(r record) bool { return r.owner == o }); n >= 0 {
		return all[n], true
	}
	return record{owner: o}, false
}

// findOtherUser returns the record of an owner that uses the object and is not one of the given owners.
func (all records) findOtherUser(ref Ref, except ...owner) (record, bool) {
	if n := slices.IndexFunc(all, func(r record) bool { return r.uses(ref) && !slices.Contains(except, r.owner) }); n >= 0 {
		return all[n], true
	}
	return record{}, false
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
func configMapOf(r record) *corev1ac.ConfigMapApplyConfiguration {
	ref := r.configMap()
	configMap := corev1ac.ConfigMap(ref.Name, ref.Namespace).
		WithLabels(map[string]string{manifests.NameLabel: manifests.Deployment}).
		WithData(map[string]string{manifests.InventoryKey: formatInventory(append(slices.Clone(r.objects), ref))})
	if r.provider == "" {
		return configMap.WithData(map[string]string{manifests.VersionKey: r.version, manifests.DefaultsKey: r.defaults})
	}
	return configMap.WithLabels(map[string]string{recordLabel: r.provider}).WithData(map[string]string{deletedKey: fmt.Sprint(r.deleted)})
}

func (i *Installer) writeRecord(ctx context.Context, r record) error {
	if err := i.Client.Apply(ctx, configMapOf(r), client.FieldOwner(fieldManager), client.ForceOwnership); err != nil {
		return fmt.Errorf("writing %s: %w", r.configMap(), err)
	}
	return nil
}
