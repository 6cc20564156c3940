package state

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Metrics counts the fleet when it is scraped.
type Metrics struct {
	store                           *Store
	perCluster                      func() bool
	clusters, unpublished, releases *prometheus.Desc
}

// NewMetrics returns a collector for a Store. No label names a cluster unless perCluster says so.
func NewMetrics(store *Store, perCluster func() bool) *Metrics {
	return &Metrics{
		store: store, perCluster: perCluster,
		clusters: prometheus.NewDesc("tender_delivery_clusters",
			"Clusters by the reason of their Connected condition.", []string{"namespace", "cluster", "connection"}, nil),
		unpublished: prometheus.NewDesc("tender_delivery_unpublished_clusters",
			"Clusters whose current index could not be published.", nil, nil),
		releases: prometheus.NewDesc("tender_delivery_releases",
			"Clusters by the state of each release on them.", []string{"namespace", "release", "state"}, nil),
	}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.clusters
	descriptions <- m.unpublished
	descriptions <- m.releases
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(metrics chan<- prometheus.Metric) {
	type connection struct{ namespace, cluster, reason string }
	clusters, unpublished := map[connection]float64{}, 0.0
	// The Store is locked only to gather the releases: publishing would wait while they are counted.
	perCluster, gathered := m.perCluster(), map[string][][]*ReleaseRecord{}
	m.store.Each(func(cluster types.NamespacedName, record *Record) {
		if !perCluster {
			cluster.Name = "" // To Prometheus, an empty label is none.
		}
		clusters[connection{cluster.Namespace, cluster.Name, record.Connection}]++
		if record.Fault != (Fault{}) {
			unpublished++
		}
		gathered[cluster.Namespace] = append(gathered[cluster.Namespace], record.Releases)
	})
	metrics <- prometheus.MustNewConstMetric(m.unpublished, prometheus.GaugeValue, unpublished)
	for key, count := range clusters {
		metrics <- prometheus.MustNewConstMetric(m.clusters, prometheus.GaugeValue, count, key.namespace, key.cluster, key.reason)
	}
	for namespace, fleet := range gathered {
		for release, counts := range countStates(fleet) {
			for _, count := range counts {
				metrics <- prometheus.MustNewConstMetric(m.releases, prometheus.GaugeValue, count.clusters, namespace, release, string(count.state))
			}
		}
	}
}

type stateCount struct {
	state    fleetv1.ReleaseState
	clusters float64
}

// countStates takes the releases of each cluster, and returns the states of each release.
func countStates(fleet [][]*ReleaseRecord) map[string][]stateCount {
	states := map[string][]stateCount{}
	for _, releases := range fleet {
		for i := range releases {
			name, state := releases[i].Name, releases[i].outcome().State
			counts := states[name]
			if at := slices.IndexFunc(counts, func(c stateCount) bool { return c.state == state }); at >= 0 {
				counts[at].clusters++
			} else {
				states[name] = append(counts, stateCount{state, 1})
			}
		}
	}
	return states
}
