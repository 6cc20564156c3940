package probation

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
)

// HealthConditions are the conditions whose loss harms a Cluster. Their order is part of the stored baseline.
var HealthConditions = [...]string{fleetv1.ReadyCondition, fleetv1.PublishedCondition, fleetv1.ConnectedCondition}

// conditionSet has one bit for each of HealthConditions.
type conditionSet uint8

const connectedBit conditionSet = 1 << 2

// health is the state of one Cluster before an edit.
type health struct {
	// True are the conditions that were true.
	True conditionSet `json:"true,omitempty"`
	// Recovering are those that an undone edit had broken, and that were not true again yet. They have until the deadline to become so.
	Recovering conditionSet `json:"recovering,omitempty"`
	// Failing are the generated releases that had failed already.
	Failing []string `json:"failing,omitempty"`
	// Healing are those of them that an undone edit had broken. They have until the deadline to work again.
	Healing []string `json:"healing,omitempty"`
}

func (h health) wasConnected() bool { return (h.True|h.Recovering)&connectedBit != 0 }

// baseline holds the Clusters that had some health to lose before an edit, by namespace/name.
type baseline map[string]health

func nameOf(cluster *fleetv1.Cluster) string { return cluster.Namespace + "/" + cluster.Name }

// newBaseline records the health of the Clusters that a configuration watches.
//
// undone is the baseline of an edit that was undone a moment ago, or nil. Without it, a second harmful edit would pass just because the
// fleet had not yet recovered from the first.
func newBaseline(cfg *configuration, clusters iter.Seq[*fleetv1.Cluster], undone baseline) baseline {
	b := baseline{}
	for cluster := range clusters {
		if !impact.Watched(cfg, cluster) || cluster.DeletionTimestamp != nil {
			continue
		}
		var now health
		for bit, conditionType := range HealthConditions {
			if meta.IsStatusConditionTrue(cluster.Status.Conditions, conditionType) {
				now.True |= 1 << bit
			}
		}
		earlier, known := undone[nameOf(cluster)]
		for _, release := range cluster.Status.Delivery.Releases {
			if release.State != fleetv1.ReleaseFailed && !release.StopsRamp {
				continue
			}
			now.Failing = append(now.Failing, release.Name)
			// A first delivery is not taken back, so it does not heal.
			if known && release.StopsRamp && (!slices.Contains(earlier.Failing, release.Name) || slices.Contains(earlier.Healing, release.Name)) {
				now.Healing = append(now.Healing, release.Name)
			}
		}
		now.Recovering = (earlier.True | earlier.Recovering) &^ now.True
		if now.True|now.Recovering != 0 {
			b[nameOf(cluster)] = now
		}
	}
	return b
}

// extendedBy returns the baseline for a second edit, which must not harm what has become healthy since the first either.
func (b baseline) extendedBy(later baseline) baseline {
	extended := maps.Clone(later)
	for name, was := range b {
		was.True |= later[name].True
		extended[name] = was
	}
	return extended
}

func (b baseline) hasConnectedCluster() bool {
	for _, was := range b {
		if was.wasConnected() {
			return true
		}
	}
	return false
}
