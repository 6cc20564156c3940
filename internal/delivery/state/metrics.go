package state

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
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
	type releaseInState struct{ namespace, release, state string }
	clusters, releases, unpublished := map[connection]float64{}, map[releaseInState]float64{}, 0.0
	perCluster := m.perCluster()
	m.store.Each(func(cluster types.NamespacedName, record *Record) {
		if !perCluster {
			cluster.Name = "" // To Prometheus, an empty label is none.
		}
		clusters[connection{cluster.Namespace, cluster.Name, record.Connection}]++
		for _, release := range record.Releases {
			releases[releaseInState{cluster.Namespace, release.Name, string(release.outcome().State)}]++
		}
		if record.Fault != (Fault{}) {
			unpublished++
		}
	})
	metrics <- prometheus.MustNewConstMetric(m.unpublished, prometheus.GaugeValue, unpublished)
	for key, count := range clusters {
		metrics <- prometheus.MustNewConstMetric(m.clusters, prometheus.GaugeValue, count, key.namespace, key.cluster, key.reason)
	}
	for key, count := range releases {
		metrics <- prometheus.MustNewConstMetric(m.releases, prometheus.GaugeValue, count, key.namespace, key.release, key.state)
	}
}
