package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
)

// managerConfigs are the configurations in force of the managers that are responsible for a namespace.
// There are several if their watch filters differ, and none if the user may not read them.
type managerConfigs []*configv1.ControllerManagerConfiguration

func (f fleet) readManagerConfigs(ctx context.Context) (configs managerConfigs, err error) {
	err = f.eachManager(ctx, func(_ string, config *configv1.ControllerManagerConfiguration) { configs = append(configs, config) })
	return configs, err
}

// findManagerNamespace returns the namespace of a manager that is responsible for the fleet, or "" if it finds none.
func (f fleet) findManagerNamespace(ctx context.Context) (found string) {
	_ = f.eachManager(ctx, func(namespace string, _ *configv1.ControllerManagerConfiguration) { found = cmp.Or(found, namespace) })
	return found
}

// eachManager visits the managers that are responsible for the fleet's namespace, as far as the user may read their statuses.
func (f fleet) eachManager(ctx context.Context, visit func(namespace string, inForce *configv1.ControllerManagerConfiguration)) error {
	// --namespace names the fleet's namespace here, so a manager's own has to be searched for.
	var statuses corev1.ConfigMapList
	byName := client.MatchingFields{metav1.ObjectNameField: configstatus.ConfigMap}
	err := f.List(ctx, &statuses, byName)
	if apierrors.IsForbidden(err) {
		err = f.List(ctx, &statuses, byName, client.InNamespace(manifests.Namespace))
	}
	if err != nil && !apierrors.IsForbidden(err) {
		return fmt.Errorf("reading the manager's configuration: %w", err)
	}
	for i := range statuses.Items {
		config := leaderConfig(configstatus.Of(&statuses.Items[i]))
		if config != nil && (len(config.Cache.Namespaces) == 0 || slices.Contains(config.Cache.Namespaces, f.namespace)) {
			visit(statuses.Items[i].Namespace, config)
		}
	}
	return nil
}

// leaderConfig returns the configuration that a manager's controllers run on, or nil if none run.
func leaderConfig(status configstatus.Status) *configv1.ControllerManagerConfiguration {
	for _, replica := range status.Replicas() {
		// The text has every field written out. It is not read strictly, because the manager may be newer than tenderctl.
		config, text := &configv1.ControllerManagerConfiguration{}, status.InForce(replica.Release)
		if replica.Leader && text != "" && yaml.Unmarshal([]byte(text), config) == nil {
			return config
		}
	}
	return nil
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
		return strings.Contains(release.Message+release.Held, "whoever can read the registry")
	})
}
