package plugins

import (
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Selection holds the cluster selector of each enabled plugin, by the plugin's name.
type Selection map[string]labels.Selector

// NewSelection reads the plugins section of a configuration.
func NewSelection(configured map[string]configv1.Plugin) (Selection, error) {
	selection := Selection{}
	for name, plugin := range configured {
		if !plugin.Enabled {
			continue
		}
		selector, err := metav1.LabelSelectorAsSelector(&plugin.ClusterSelector)
		if err != nil {
			return nil, fmt.Errorf("reading plugins.%s.clusterSelector: %w", name, err)
		}
		selection[name] = selector
	}
	return selection, nil
}

// Selects reports whether a plugin is enabled and its selector matches a Cluster.
func (s Selection) Selects(plugin string, cluster *fleetv1.Cluster) bool {
	selector, enabled := s[plugin]
	return enabled && selector.Matches(labels.Set(cluster.Labels))
}

// For returns the sorted names of the plugins that select a Cluster.
func (s Selection) For(cluster *fleetv1.Cluster) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s)), func(plugin string) bool { return !s.Selects(plugin, cluster) })
}
