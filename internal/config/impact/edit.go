package impact

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

type configuration = configv1.ControllerManagerConfiguration

// Edit is a change from one valid configuration to another.
type Edit struct {
	Before, After *configuration
	Changes       []config.Change
}

// NewEdit compares two configurations.
func NewEdit(before, after *configuration) Edit {
	return Edit{Before: before, After: after, Changes: config.Diff(before, after)}
}

// Hub is what has been read from the hub for an Edit. The Edit's Needs methods say which parts matter.
type Hub struct {
	// Clusters include every Cluster that either configuration watches, if ClustersKnown is true.
	Clusters      []fleetv1.Cluster
	ClustersKnown bool
	SyncedObjects []fleetv1.SyncedObject
	// DefaultStrategies has the default RolloutStrategy of each namespace that has one.
	DefaultStrategies map[string]*rollout.Strategy
	// MissingSecrets are those of NeedsSecrets that do not exist.
	MissingSecrets []string
}

// rule works out the effects of some fields. It runs only if one of them has changed.
type rule struct {
	// fields are paths of settings or of whole sections.
	fields       []string
	usesClusters bool
	apply        func(*analysis)
}

func rules() []rule {
	fleet := func(apply func(*analysis), fields ...string) rule { return rule{fields, true, apply} }
	manager := func(apply func(*analysis), fields ...string) rule { return rule{fields, false, apply} }
	return []rule{
		fleet((*analysis).watchedClusters, "cache.namespaces", "cache.watchFilter"),
		fleet((*analysis).deliveryController, "controllers.delivery.enabled"),
		fleet((*analysis).deliveryListener, "delivery.bindAddress", "delivery.plainHTTP"),
		fleet((*analysis).deliveryNames, "delivery.url", "delivery.extraHostnames"),
		fleet((*analysis).deliveryCertificate, "delivery.tlsSecretName"),
		fleet((*analysis).tlsSettings, "tls"),
		fleet((*analysis).pollInterval, "delivery.pollInterval"),
		fleet((*analysis).longPoll, "delivery.longPoll"),
		fleet((*analysis).registry, "delivery.registry"),
		fleet((*analysis).clusterController, "controllers.cluster.enabled"),
		fleet((*analysis).fluentBit, fluentBitField),
		fleet((*analysis).gkeDefaults, gkeField),
		fleet((*analysis).plugins, "plugins"),
		fleet((*analysis).pluginTimeout, "controllers.cluster.pluginTimeout"),
		fleet((*analysis).kubeconfigs, "controllers.kubeconfig.enabled", "controllers.kubeconfig.validity"),
		fleet((*analysis).requestRate, "clientConnection.qps"),
		fleet((*analysis).perClusterMetrics, "metrics.perCluster"),
		manager((*analysis).syncedObjectController, "controllers.syncedObject.enabled"),
		manager((*analysis).managerListeners, "health", "metrics.bindAddress", "metrics.secure", "webhook"),
		manager((*analysis).leaderElection, "leaderElection"),
		manager((*analysis).timeouts, "cache.syncPeriod", "cache.syncTimeout", "gracefulShutdownTimeout"),
		manager((*analysis).reloadSettings, "reload"),
	}
}

// changed reports whether one of the settings, or any setting in one of the sections, has changed.
func (e Edit) changed(fields ...string) bool {
	return slices.ContainsFunc(e.Changes, func(change config.Change) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return strings.HasPrefix(change.Path+".", field+".") })
	})
}

// NeedsClusters reports whether the edit's effects depend on the Clusters.
func (e Edit) NeedsClusters() bool {
	return slices.ContainsFunc(rules(), func(r rule) bool { return r.usesClusters && e.changed(r.fields...) })
}

// NeedsSyncedObjects reports whether the edit's effects depend on which releases have a Secret.
func (e Edit) NeedsSyncedObjects() bool {
	return secretsPolicyOf(e.Before) != secretsPolicyOf(e.After)
}

// NeedsSecrets returns the Secrets in the manager's namespace that the edit starts to use.
func (e Edit) NeedsSecrets() []string {
	var names []string
	if name := e.After.Delivery.TLSSecretName; name != "" && e.changed("delivery.tlsSecretName") {
		names = append(names, name)
	}
	if registry := e.After.Delivery.Registry; registry.SecretName != "" && registry.Repository != "" && e.changed("delivery.registry") {
		names = append(names, registry.SecretName)
	}
	return names
}

// TrimCluster drops the bulky parts of a Cluster that the edit's effects do not depend on.
func (e Edit) TrimCluster(cluster *fleetv1.Cluster) {
	connected := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	cluster.ManagedFields, cluster.Annotations, cluster.Status.Conditions = nil, nil, nil
	if connected != nil {
		cluster.Status.Conditions = []metav1.Condition{*connected}
	}
	if delivery := &cluster.Status.Delivery; !e.NeedsSyncedObjects() {
		*delivery = fleetv1.DeliveryStatus{PollInterval: delivery.PollInterval, LongPoll: delivery.LongPoll}
	}
}

// Effects returns what the edit would do, with the most serious effect first.
func (e Edit) Effects(hub Hub) []Effect {
	a := &analysis{Edit: e, hub: hub}
	for i := range hub.Clusters {
		switch cluster := &hub.Clusters[i]; {
		case cluster.DeletionTimestamp != nil:
		case Watched(e.Before, cluster) && Watched(e.After, cluster):
			a.kept = append(a.kept, cluster)
		case Watched(e.Before, cluster):
			a.dropped = append(a.dropped, cluster)
		case Watched(e.After, cluster):
			a.added = append(a.added, cluster)
		}
	}
	for _, r := range rules() {
		if e.changed(r.fields...) {
			r.apply(a)
		}
	}
	slices.SortStableFunc(a.effects, func(x, y Effect) int {
		return cmp.Compare(slices.Index(kindsBySeverity(), x.Kind), slices.Index(kindsBySeverity(), y.Kind))
	})
	return a.effects
}

// analysis collects the effects of one edit.
type analysis struct {
	Edit
	hub Hub
	// The Clusters that the manager watches before and after the edit, only before it, and only after it.
	kept, dropped, added clusterList
	effects              []Effect
}

// watchedAfter returns the Clusters that the manager watches after the edit.
func (a *analysis) watchedAfter() clusterList { return slices.Concat(a.kept, a.added) }

// add records an effect that is not about particular clusters.
func (a *analysis) add(kind Kind, field, format string, args ...any) {
	a.effects = append(a.effects, Effect{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...)})
}

// addFor records an effect on some clusters. It records nothing if there are none.
func (a *analysis) addFor(clusters clusterList, kind Kind, field, format string, args ...any) {
	if len(clusters) == 0 {
		return
	}
	names := make([]string, len(clusters))
	for i, cluster := range clusters {
		names[i] = cluster.Namespace + "/" + cluster.Name
	}
	slices.Sort(names)
	effect := Effect{Kind: kind, Field: field, Message: fmt.Sprintf(format, args...), Clusters: names}
	if kind == Changed {
		effect.Spread = AtOnce
	}
	a.effects = append(a.effects, effect)
}

type clusterList []*fleetv1.Cluster

func (l clusterList) where(keep func(*fleetv1.Cluster) bool) clusterList {
	return slices.DeleteFunc(slices.Clone(l), func(cluster *fleetv1.Cluster) bool { return !keep(cluster) })
}
