package impact

import (
	"cmp"
	"maps"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/internal/kube/message"
)

const (
	fluentBitField = "controllers.cluster.fluentBit"
	// maxCauses bounds the effects of one rule. An error may quote a cluster's own value, and so differ for each cluster.
	maxCauses = 5
)

// fluentBit builds each cluster's Fluent Bit configuration from the settings before and after the edit, and compares the two.
func (a *analysis) fluentBit() {
	before, after := a.Before.Controllers.Cluster.FluentBit, a.After.Controllers.Cluster.FluentBit
	selectedBefore, selectedAfter := selection(before.Enabled, before.ClusterSelector), selection(after.Enabled, after.ClusterSelector)
	candidates := a.reconciled().where(func(cluster *fleetv1.Cluster) bool { return cluster.Spec.GKE == nil })

	var gained, changed, released, stillHeld clusterList
	held := map[string]clusterList{}
	for _, cluster := range candidates.where(selectedAfter) {
		next, err := fluentbit.Build(cluster, after)
		previous, previousErr := fluentbit.Build(cluster, before)
		switch wasHeld := selectedBefore(cluster) && previousErr != nil; {
		case err != nil && wasHeld:
			stillHeld = append(stillHeld, cluster)
		case err != nil:
			held[err.Error()] = append(held[err.Error()], cluster)
		case wasHeld:
			released = append(released, cluster)
		case !selectedBefore(cluster):
			gained = append(gained, cluster)
		case !previous.Equal(next):
			changed = append(changed, cluster)
		}
	}
	a.addHeld(held, fluentBitField, "they keep the Fluent Bit configuration that they have, and are not Ready")
	a.addFor(candidates.where(selectedBefore).where(not(selectedAfter)), LeftBehind, fluentBitField,
		"their Fluent Bit configuration and its SyncedObject stay, and are no longer kept current")
	a.addRamp(changed, fluentBitField, "they get a new Fluent Bit configuration, and Fluent Bit reloads")
	a.addFor(gained, Changed, fluentBitField, "the hub starts to generate their Fluent Bit configuration")
	a.addRamp(released, fluentBitField, "their Fluent Bit configuration can be generated again")
	a.addFor(stillHeld, Note, fluentBitField, "their Fluent Bit configuration cannot be generated, before or after this edit")
	if after.Enabled && a.changed(fluentBitField+".enabled", fluentBitField+".clusterSelector") {
		a.warnIfNoneMatches(selectedAfter, fluentBitField+".clusterSelector")
	}
}

// addHeld records an effect for each of the most common causes, and one for all the others.
func (a *analysis) addHeld(byCause map[string]clusterList, field, consequence string) {
	causes := slices.SortedFunc(maps.Keys(byCause), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(byCause[y]), len(byCause[x])), cmp.Compare(x, y))
	})
	var others clusterList
	for i, cause := range causes {
		if i < maxCauses {
			a.addFor(byCause[cause], Held, field, "%s: %s", consequence, message.Printable(cause))
		} else {
			others = append(others, byCause[cause]...)
		}
	}
	a.addFor(others, Held, field, "%s, for other causes of the same kind", consequence)
}
