package impact

import (
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func (a *analysis) watchedClusters() {
	const consequence = "so the hub stops serving them and updating their status; they keep running what they have"
	inNamespaces := func(cfg *configuration) func(*fleetv1.Cluster) bool {
		return func(cluster *fleetv1.Cluster) bool {
			return len(cfg.Cache.Namespaces) == 0 || slices.Contains(cfg.Cache.Namespaces, cluster.Namespace)
		}
	}
	before, after := inNamespaces(a.Before), inNamespaces(a.After)
	a.addFor(a.dropped.where(not(after)), CutOff, "cache.namespaces", "their namespace is not in the list, %s", consequence)
	a.addFor(a.dropped.where(after), CutOff, "cache.watchFilter", "they lack the label %s=%s, %s",
		fleetv1.WatchFilterLabel, a.After.Cache.WatchFilter, consequence)

	const adopted = "this manager starts to look after them; no other manager may watch them too"
	a.addFor(a.added.where(not(before)), Changed, "cache.namespaces", adopted)
	a.addFor(a.added.where(before), Changed, "cache.watchFilter", adopted)

	for _, namespace := range a.After.Cache.Namespaces {
		hasClusters := slices.ContainsFunc(a.hub.Clusters, func(cluster fleetv1.Cluster) bool { return cluster.Namespace == namespace })
		if a.hub.ClustersKnown && !hasClusters && !slices.Contains(a.Before.Cache.Namespaces, namespace) {
			a.add(Risk, "cache.namespaces", "there is no Cluster in namespace %s: check its spelling", namespace)
		}
	}
}

func not(test func(*fleetv1.Cluster) bool) func(*fleetv1.Cluster) bool {
	return func(cluster *fleetv1.Cluster) bool { return !test(cluster) }
}
