package state

import (
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// releaseCounts are totals over the releases of all records. They follow each change, because reading a large fleet's would hold up publishing.
type releaseCounts struct {
	// supplied counts, for each SyncedObject, the records that have a release from it.
	supplied counter[types.NamespacedName]
	states   counter[releaseInState]
}

type releaseInState struct {
	namespace, release string
	state              fleetv1.ReleaseState
}

// counter has no entry for a count of zero.
type counter[K comparable] map[K]int

func (c *counter[K]) add(key K, delta int) {
	if *c == nil {
		*c = counter[K]{}
	}
	if (*c)[key] += delta; (*c)[key] == 0 {
		delete(*c, key)
	}
}

// replace follows the replacement of a record's releases. Most keep their position, and do not change.
func (c *releaseCounts) replace(namespace string, before, after []*ReleaseRecord) {
	for i := range max(len(before), len(after)) {
		if i < min(len(before), len(after)) && (before[i] == after[i] || before[i].standing == after[i].standing) {
			continue
		}
		if i < len(after) {
			c.add(namespace, after[i], 1)
		}
		if i < len(before) {
			c.add(namespace, before[i], -1)
		}
	}
}

func (c *releaseCounts) add(namespace string, release *ReleaseRecord, delta int) {
	c.supplied.add(types.NamespacedName{Namespace: namespace, Name: release.SyncedObject}, delta)
	c.states.add(releaseInState{namespace, release.Name, release.outcome().State}, delta)
}
