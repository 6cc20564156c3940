package install

import (
	"context"
	"fmt"
	"slices"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// findOverlappingManagers returns a message for each other manager that would watch some of the same namespaces as one with these cache
// settings.
func (i *Installer) findOverlappingManagers(ctx context.Context, ours configv1.Cache, all records) ([]string, error) {
	var found []string
	for _, other := range all {
		if other.provider != "" || other.namespace == i.Namespace {
			continue
		}
		stored, err := i.readConfig(ctx, other)
		if err != nil {
			return nil, err
		}
		loaded, err := i.Distribution.Loader.Load([]byte(stored.text))
		if err != nil {
			continue // A configuration that is missing, invalid or for another release cannot be compared.
		}
		if what := overlap(ours, loaded.Config.Cache); what != "" {
			found = append(found, fmt.Sprintf("%s looks after %s too: give each manager its own cache.namespaces", other, what))
		}
	}
	return found, nil
}

// overlap names the namespaces that two managers both watch. It is empty if there are none.
// Watch filters make no difference, because they divide only the Clusters, and a SyncedObject has one status and one rollout.
func overlap(a, b configv1.Cache) string {
	both := slices.DeleteFunc(slices.Clone(a.Namespaces), func(name string) bool { return !slices.Contains(b.Namespaces, name) })
	switch {
	case len(a.Namespaces) == 0 && len(b.Namespaces) == 0:
		return "every namespace"
	case len(a.Namespaces) == 0 || len(b.Namespaces) == 0:
		return joinFirstFew(slices.Concat(a.Namespaces, b.Namespaces))
	}
	return joinFirstFew(both)
}
