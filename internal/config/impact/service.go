// Package impact works out what an edit of the configuration does to the fleet. It reads nothing itself.
package impact

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Watched reports whether a manager with this configuration looks after the Cluster.
func Watched(cfg *configv1.ControllerManagerConfiguration, cluster *fleetv1.Cluster) bool {
	return whyNotWatched(cfg, cluster) == ""
}

func whyNotWatched(cfg *configv1.ControllerManagerConfiguration, cluster *fleetv1.Cluster) string {
	switch cache := cfg.Cache; {
	case len(cache.Namespaces) > 0 && !slices.Contains(cache.Namespaces, cluster.Namespace):
		return "its namespace is not in cache.namespaces"
	case cache.WatchFilter != "" && cluster.Labels[fleetv1.WatchFilterLabel] != cache.WatchFilter:
		return "its labels do not match cache.watchFilter"
	}
	return ""
}

// NoLongerServed says why a Cluster that one configuration serves is not served by the next, and is empty if it still is.
// No condition shows this in time, because a manager writes no status for a Cluster that it does not serve.
func NoLongerServed(before, after *configv1.ControllerManagerConfiguration, cluster *fleetv1.Cluster) string {
	if !Watched(before, cluster) {
		return ""
	}
	if why := whyNotWatched(after, cluster); why != "" {
		return why
	}
	repository := func(cfg *configv1.ControllerManagerConfiguration) string {
		return strings.TrimSuffix(cfg.Delivery.Registry.Repository, "/")
	}
	switch {
	case !before.Controllers.Delivery.Enabled:
		return ""
	case !after.Controllers.Delivery.Enabled:
		return "controllers.delivery.enabled is false"
	case hasJoined(cluster) && repository(before) != repository(after):
		return "delivery.registry.repository changed, and the cluster keeps pulling from where it joined"
	}
	return ""
}

func hasJoined(cluster *fleetv1.Cluster) bool {
	connected := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	return connected != nil && connected.Reason != fleetv1.NeverConnectedReason
}

// ProbationSettings returns the settings that judge an edit. They are those from before it, so that an edit cannot exempt
// itself, or its own if probation was off.
func ProbationSettings(before, after *configv1.ControllerManagerConfiguration) configv1.Reload {
	if before.Reload.Probation.Duration > 0 {
		return before.Reload
	}
	return after.Reload
}
