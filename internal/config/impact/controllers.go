package impact

import (
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/gke"
	"github.com/tenderfleet/tender/internal/config"
)

const (
	gkeField = "controllers.cluster.gke"
	// Below these, a timeout and a certificate's validity get a warning.
	shortTimeout  = 5 * time.Second
	shortValidity = 24 * time.Hour
)

func isPaused(cluster *fleetv1.Cluster) bool { return cluster.Spec.Paused }

// reconciled returns the Clusters that the cluster controller changes after the edit.
func (a *analysis) reconciled() clusterList {
	if !a.After.Controllers.Cluster.Enabled {
		return nil
	}
	return a.watchedAfter().where(not(isPaused))
}

// selection returns a test for the Clusters that a feature applies to.
func selection(enabled bool, selector metav1.LabelSelector) func(*fleetv1.Cluster) bool {
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	return func(cluster *fleetv1.Cluster) bool {
		return enabled && err == nil && parsed.Matches(labels.Set(cluster.Labels))
	}
}

func (a *analysis) warnIfNoneMatches(selected func(*fleetv1.Cluster) bool, field string) {
	if clusters := a.watchedAfter(); len(clusters) > 0 && !slices.ContainsFunc(clusters, selected) {
		a.add(Risk, field, "it matches no Cluster: check its labels")
	}
}

func (a *analysis) clusterController() {
	const field = "controllers.cluster.enabled"
	if a.After.Controllers.Cluster.Enabled {
		a.addRamp(a.reconciled(), field, "their infrastructure, Fluent Bit configuration and plugins are brought up to date")
		return
	}
	a.addFor(a.kept, LeftBehind, field, "their infrastructure, Fluent Bit configuration, plugins and Ready condition are no longer kept current, "+
		"and deleting one that has a finalizer waits")
}

func (a *analysis) gkeDefaults() {
	before, after := a.Before.Controllers.Cluster.GKE, a.After.Controllers.Cluster.GKE
	var provisioned, planned clusterList
	held := map[string]clusterList{}
	for _, cluster := range a.reconciled().where(func(cluster *fleetv1.Cluster) bool { return cluster.Spec.GKE != nil }) {
		previous, previousErr := gke.NewPlan(cluster, nil, nil, before)
		switch next, err := gke.NewPlan(cluster, nil, nil, after); {
		case err != nil && previousErr == nil:
			held[err.Error()] = append(held[err.Error()], cluster)
		case err != nil:
		case previous.GKEStatus != next.GKEStatus:
			planned = append(planned, cluster)
		default:
			provisioned = append(provisioned, cluster)
		}
	}
	a.addHeld(held, gkeField, "they cannot be created")
	a.addFor(planned, Changed, gkeField, "they are not provisioned yet, and will be created with the new defaults")
	if before.ReleaseChannel != after.ReleaseChannel {
		a.addFor(provisioned, Risk, gkeField+".releaseChannel", "they move to the channel %s, and Google may upgrade their control planes and nodes",
			after.ReleaseChannel)
	} else {
		a.add(Note, gkeField, "a new default never moves or resizes a cluster that exists")
	}
}

func (a *analysis) plugins() {
	for _, name := range slices.Sorted(maps.Keys(a.After.Plugins)) {
		field, before, after := "plugins."+name, a.Before.Plugins[name], a.After.Plugins[name]
		selectedBefore, selectedAfter := selection(before.Enabled, before.ClusterSelector), selection(after.Enabled, after.ClusterSelector)
		ranOn := a.reconciled().where(selectedBefore)
		a.addFor(ranOn.where(not(selectedAfter)), LeftBehind, field,
			"the plugin no longer runs on them; what it made stays, on the hub and on the clusters, and is no longer kept current")
		a.addFor(a.reconciled().where(selectedAfter).where(not(selectedBefore)), Changed, field, "the plugin starts to run on them")
		if a.changed(field + ".config") {
			a.addRamp(ranOn.where(selectedAfter), field+".config",
				"the plugin runs on them again with the new settings, which may change what it delivers")
		}
		switch {
		case !a.changed(field):
		case !after.Enabled && !before.Enabled:
			a.add(Note, field, "the plugin is not enabled")
		case after.Enabled && !a.After.Controllers.Cluster.Enabled:
			a.add(Risk, field, "no plugin runs while controllers.cluster.enabled is false")
		case after.Enabled && a.changed(field+".enabled", field+".clusterSelector"):
			a.warnIfNoneMatches(selectedAfter, field+".clusterSelector")
		}
	}
}

func (a *analysis) pluginTimeout() {
	before, after := a.Before.Controllers.Cluster.PluginTimeout.Duration, a.After.Controllers.Cluster.PluginTimeout.Duration
	if after > before || after >= shortTimeout {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(a.After.Plugins)) {
		plugin := a.After.Plugins[name]
		a.addFor(a.reconciled().where(selection(plugin.Enabled, plugin.ClusterSelector)), Risk, "controllers.cluster.pluginTimeout",
			"they are not Ready whenever the plugin %s takes longer than %s", name, config.FormatDuration(after))
	}
}

func (a *analysis) kubeconfigs() {
	const field = "controllers.kubeconfig"
	before, after := a.Before.Controllers.Kubeconfig, a.After.Controllers.Kubeconfig
	renewed := a.kept.where(func(cluster *fleetv1.Cluster) bool { return !cluster.Status.Kubeconfig.RenewAt.IsZero() })
	switch validity := after.Validity.Duration; {
	case before.Enabled && !after.Enabled && len(renewed) > 0:
		first := slices.MinFunc(renewed, func(x, y *fleetv1.Cluster) int {
			return x.Status.Kubeconfig.ExpiresAt.Compare(y.Status.Kubeconfig.ExpiresAt.Time)
		})
		a.addFor(renewed, LeftBehind, field+".enabled", "their kubeconfigs are no longer renewed, and the first expires at %s",
			first.Status.Kubeconfig.ExpiresAt.UTC().Format(time.RFC3339))
	case before.Enabled && !after.Enabled:
		a.add(Note, field+".enabled", "kubeconfigs are no longer generated or checked")
	case !after.Enabled:
	case !before.Enabled:
		a.add(Note, field+".enabled", "kubeconfigs are generated and checked again, and a Cluster whose kubeconfig is unusable is not Ready")
	case validity > before.Validity.Duration:
		a.addFor(renewed, Note, field+".validity", "their kubeconfigs get the new validity at their next renewal")
	case validity < shortValidity:
		a.addFor(renewed, Risk, field+".validity", "their kubeconfigs are renewed every %s, so a copy stops working soon", config.FormatDuration(validity/2))
	default:
		a.addFor(renewed, Changed, field+".validity", "each kubeconfig that is older than %s is renewed at once", config.FormatDuration(validity/2))
	}
}

func (a *analysis) syncedObjectController() {
	if !a.After.Controllers.SyncedObject.Enabled {
		a.add(Risk, "controllers.syncedObject.enabled", "releases without a RolloutStrategy are still delivered, but no staged rollout advances, "+
			"no revision is recorded and no SyncedObject's status is updated, "+
			"so `tenderctl sync --wait` does not end, and neither does the deletion of a SyncedObject whose deletionPolicy is Delete")
	}
}
