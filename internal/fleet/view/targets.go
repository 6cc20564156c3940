package view

import (
	"maps"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Sources are parsed SyncedObjects of one namespace, indexed by the clusters that they can apply to.
type Sources struct {
	byName map[string]*render.Source
	// byCluster has those that name a cluster under that name, and the rest under "". A large fleet has thousands of the first kind.
	byCluster map[string][]*render.Source
}

// ParseSources parses the SyncedObjects of one namespace.
func ParseSources(objects []fleetv1.SyncedObject) Sources {
	sources := Sources{byName: map[string]*render.Source{}, byCluster: map[string][]*render.Source{}}
	for i := range objects {
		source := render.Parse(&objects[i])
		sources.byName[source.Name] = source
		sources.byCluster[source.ClusterName] = append(sources.byCluster[source.ClusterName], source)
	}
	return sources
}

// Get returns the Source of a SyncedObject, or nil.
func (s Sources) Get(name string) *render.Source { return s.byName[name] }

// With returns a copy in which each of edited takes the place of the Source of its name.
func (s Sources) With(edited ...*render.Source) Sources {
	with := Sources{byName: maps.Clone(s.byName), byCluster: maps.Clone(s.byCluster)}
	for _, source := range edited {
		if old := with.byName[source.Name]; old != nil {
			with.byCluster[old.ClusterName] = slices.DeleteFunc(slices.Clone(with.byCluster[old.ClusterName]), func(s *render.Source) bool { return s == old })
		}
		with.byName[source.Name] = source
		with.byCluster[source.ClusterName] = append(slices.Clip(with.byCluster[source.ClusterName]), source)
	}
	return with
}

// For returns the Sources that a cluster's plan needs: those that may select it, and those that supply its current releases.
func (s Sources) For(cluster *fleetv1.Cluster) []*render.Source {
	sources := slices.Concat(s.byCluster[""], s.byCluster[cluster.Name])
	for _, release := range cluster.Status.Delivery.Releases {
		if source := s.byName[release.SyncedObject]; source != nil && !slices.Contains(sources, source) {
			sources = append(sources, source)
		}
	}
	return sources
}

// Targets divides the Clusters that a SyncedObject selects between it and the other SyncedObjects of its release.
type Targets struct {
	// Targeted get the release from it. Outranked get it from another.
	Targeted, Outranked ClusterGroup
	// Rival is a SyncedObject that outranks it: on a connected cluster, if there is such a cluster.
	Rival string
	// Tied says that some other SyncedObject wins with the same priority, by its name alone.
	Tied bool

	hash ClusterSetHash
}

// ClusterGroup counts some clusters, and those of them that are connected.
type ClusterGroup struct{ Total, Connected int }

func (g *ClusterGroup) add(cluster *fleetv1.Cluster) {
	g.Total++
	if IsConnected(cluster) {
		g.Connected++
	}
}

// TargetsOf works out which clusters the hub counts for a SyncedObject once it has seen these Clusters and SyncedObjects of its namespace.
func TargetsOf(so *fleetv1.SyncedObject, clusters []fleetv1.Cluster, objects []fleetv1.SyncedObject) Targets {
	sameRelease, priorities := []fleetv1.SyncedObject{*so}, map[string]int32{}
	for _, other := range objects {
		if other.Name != so.Name && other.ReleaseName() == so.ReleaseName() {
			sameRelease, priorities[other.Name] = append(sameRelease, other), other.Spec.Priority
		}
	}
	sources, usesValues, watchFilter := ParseSources(sameRelease), render.UsesClusterValues(&so.Spec), so.Status.ObservedClusters.WatchFilter
	own := sources.byName[so.Name]

	var targets Targets
	for i := range clusters {
		cluster := &clusters[i]
		if watchFilter != "" && cluster.Labels[fleetv1.WatchFilterLabel] != watchFilter {
			continue
		}
		switch supplier := plan.Supplier(own.Release, cluster, sources.For(cluster), cluster.Status.Delivery.Releases); {
		case supplier == so.Name:
			targets.Targeted.add(cluster)
			targets.hash += HashCluster(cluster).For(usesValues)
		case supplier != "" && own.Selects(cluster):
			if targets.Outranked.Connected == 0 {
				targets.Rival = supplier
			}
			targets.Outranked.add(cluster)
			targets.Tied = targets.Tied || priorities[supplier] == so.Spec.Priority
		}
	}
	return targets
}

// CountedIn reports whether a status counts exactly the targeted clusters, as they are now.
func (t Targets) CountedIn(status *fleetv1.SyncedObjectStatus) bool {
	if status.ObservedClusters.Hash == "" { // That leaves only the number to go by.
		return int(status.Clusters.Targeted) >= t.Targeted.Total
	}
	return status.ObservedClusters.Hash == t.hash.String()
}
