package plugins

import (
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Statuses returns a Cluster's status.plugins, for after a call of Reconcile. It lists the plugins that select the Cluster now, and
// those that ran on it earlier. An earlier one is known from the current status, or from its finalizer, which also survives a restore.
func (r *Runner) Statuses(cluster *fleetv1.Cluster) (statuses []fleetv1.PluginStatus) {
	names := r.Selecting(cluster)
	for _, earlier := range cluster.Status.Plugins {
		names = append(names, earlier.Name)
	}
	for _, finalizer := range cluster.Finalizers {
		if name, ok := strings.CutPrefix(finalizer, fleetv1.PluginFinalizerPrefix); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		statuses = append(statuses, fleetv1.PluginStatus{Name: name, State: r.stateOf(name, cluster)})
	}
	return statuses
}

func (r *Runner) stateOf(name string, cluster *fleetv1.Cluster) fleetv1.PluginState {
	switch {
	case !slices.ContainsFunc(r.instances, func(in *instance) bool { return in.name == name }):
		return fleetv1.PluginNotInstalled
	case r.selection[name] == nil:
		return fleetv1.PluginDisabled
	case !r.selection.Selects(name, cluster):
		return fleetv1.PluginNotSelected
	}
	return fleetv1.PluginActive
}
