package plugins

import (
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Selecting returns the sorted names of the plugins that select a Cluster.
func (r *Runner) Selecting(cluster *fleetv1.Cluster) (names []string) {
	for _, in := range r.instances {
		if in.stateFor(cluster) == fleetv1.PluginActive {
			names = append(names, in.name)
		}
	}
	slices.Sort(names)
	return names
}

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
		status := fleetv1.PluginStatus{Name: name, State: fleetv1.PluginNotInstalled}
		if i := slices.IndexFunc(r.instances, func(in *instance) bool { return in.name == name }); i >= 0 {
			status.State = r.instances[i].stateFor(cluster)
		}
		statuses = append(statuses, status)
	}
	return statuses
}
