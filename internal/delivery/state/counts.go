package state

import "k8s.io/apimachinery/pkg/types"

// supplyCounts has, for each SyncedObject that supplies any, the number of records with a release from it.
// With it, a change of one cluster's own SyncedObject need not look at the whole fleet.
type supplyCounts map[types.NamespacedName]int

// replace follows the replacement of a record's releases.
func (c supplyCounts) replace(namespace string, before, after []*ReleaseRecord) {
	if len(before) == len(after) && (len(after) == 0 || &before[0] == &after[0]) {
		return
	}
	for _, release := range after {
		c[types.NamespacedName{Namespace: namespace, Name: release.SyncedObject}]++
	}
	for _, release := range before {
		key := types.NamespacedName{Namespace: namespace, Name: release.SyncedObject}
		c[key]--
		if c[key] == 0 {
			delete(c, key)
		}
	}
}
