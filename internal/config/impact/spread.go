package impact

import (
	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
)

// Spread is how a change reaches its clusters.
type Spread string

// A change of a release that Tender generates ramps up. Any other change, and a first delivery, goes to all its clusters at once.
const (
	AtOnce Spread = "AtOnce"
	ByRamp Spread = "Ramp"
)

// NeedsStrategies reports whether the edit may start a ramp, which follows the default RolloutStrategy of its namespace.
func (e Edit) NeedsStrategies() bool {
	return e.changed(fluentBitField, "plugins", "controllers.cluster.enabled")
}

// addRamp records a change of what Tender generates for some clusters. Each namespace has a ramp of its own.
func (a *analysis) addRamp(clusters clusterList, field, message string) {
	if len(clusters) == 0 {
		return
	}
	a.addFor(clusters, Changed, field, "%s", message)
	effect := &a.effects[len(a.effects)-1]
	effect.Spread = ByRamp
	all := a.reconciled().perNamespace()
	connected := clusters.where(func(cluster *fleetv1.Cluster) bool {
		return meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	})
	for namespace, count := range connected.perNamespace() {
		effect.Rounds = max(effect.Rounds, ramp.Rounds(count, all[namespace], a.hub.DefaultStrategies[namespace]))
	}
}

func (l clusterList) perNamespace() map[string]int {
	counts := map[string]int{}
	for _, cluster := range l {
		counts[cluster.Namespace]++
	}
	return counts
}
