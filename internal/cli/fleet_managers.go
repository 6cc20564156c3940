package cli

import (
	"context"
	"slices"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// managerConfigs are the configurations in force of the managers that are responsible for a namespace.
// There are none if the user may not read them.
type managerConfigs []*configv1.ControllerManagerConfiguration

func (f fleet) readManagerConfigs(ctx context.Context) (configs managerConfigs, err error) {
	managers, _, err := f.freshness.Managers(ctx)
	for _, manager := range managers {
		if manager.Watches(f.namespace) {
			configs = append(configs, manager.Config)
		}
	}
	return configs, err
}

// findManagerNamespace returns the namespace of a manager that is responsible for the fleet, or "" if it finds none.
func (f fleet) findManagerNamespace(ctx context.Context) string {
	managers, _, _ := f.freshness.Managers(ctx)
	for _, manager := range managers {
		if manager.Watches(f.namespace) {
			return manager.Namespace
		}
	}
	return ""
}

// withholdSecretsFrom reports whether the hub holds the cluster's releases that have a Secret, as it does by default with a registry.
func (configs managerConfigs) withholdSecretsFrom(cluster *fleetv1.Cluster) bool {
	for _, config := range configs {
		if filter := config.Cache.WatchFilter; filter == "" || filter == cluster.Labels[fleetv1.WatchFilterLabel] {
			return config.Delivery.Registry.Repository != "" && !config.Delivery.Registry.AllowSecrets
		}
	}
	// Without the configuration, the only evidence is a release that is held for this reason already.
	return slices.ContainsFunc(cluster.Status.Delivery.Releases, func(release fleetv1.ReleaseStatus) bool {
		return release.Reason == fleetv1.ReleaseSecretWithheld || release.BlockedBy == fleetv1.ReleaseSecretWithheld
	})
}
