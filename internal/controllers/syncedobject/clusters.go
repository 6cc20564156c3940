package syncedobject

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// cachedCluster points at the cache's own copy of a Cluster, which must not be changed, and lacks its releases and history.
// The other fields are computed once for each version of the Cluster, because every count reads them for every cluster.
type cachedCluster struct {
	*fleetv1.Cluster
	key               types.NamespacedName
	uid               types.UID
	hash              view.ClusterHash
	connectionProblem string
}

// clusterIndex has the Clusters that this manager looks after, by namespace and name.
// Listing the cache instead would copy the whole fleet for each SyncedObject, in each second of a rollout.
type clusterIndex struct {
	mu          sync.RWMutex
	byNamespace map[string]map[string]*cachedCluster
}

// put replaces a Cluster, or removes it if cluster is nil.
func (i *clusterIndex) put(key types.NamespacedName, cluster *cachedCluster) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if cluster == nil {
		if delete(i.byNamespace[key.Namespace], key.Name); len(i.byNamespace[key.Namespace]) == 0 {
			delete(i.byNamespace, key.Namespace)
		}
		return
	}
	if i.byNamespace[key.Namespace] == nil {
		i.byNamespace[key.Namespace] = map[string]*cachedCluster{}
	}
	i.byNamespace[key.Namespace][key.Name] = cluster
}

// get returns a Cluster, or nil.
func (i *clusterIndex) get(key types.NamespacedName) *cachedCluster {
	i.mu.RLock()
	defer i.mu.RUnlock()
	return i.byNamespace[key.Namespace][key.Name]
}

// len counts the Clusters of all namespaces.
func (i *clusterIndex) len() (count int) {
	i.mu.RLock()
	defer i.mu.RUnlock()
	for _, clusters := range i.byNamespace {
		count += len(clusters)
	}
	return count
}

// list returns a namespace's Clusters, in no order.
func (i *clusterIndex) list(namespace string) []*cachedCluster {
	i.mu.RLock()
	defer i.mu.RUnlock()
	clusters := i.byNamespace[namespace]
	return slices.AppendSeq(make([]*cachedCluster, 0, len(clusters)), maps.Values(clusters))
}
