package delivery

import "github.com/prometheus/client_golang/prometheus"

// Metrics count published indexes and failed attempts. They keep their values when a change of configuration rebuilds the
// controllers.
type Metrics struct {
	indexes, failures prometheus.Counter
	lastIndex         prometheus.Gauge
}

// NewMetrics returns Metrics at zero.
func NewMetrics() *Metrics {
	return &Metrics{
		indexes: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "tender_delivery_indexes_published_total", Help: "Indexes that differed from the cluster's last, and can be pulled.",
		}),
		lastIndex: prometheus.NewGauge(prometheus.GaugeOpts{
			Name: "tender_delivery_last_index_published_timestamp_seconds", Help: "When a cluster last got an index that differed from its last, or 0.",
		}),
		failures: prometheus.NewCounter(prometheus.CounterOpts{
			Name: "tender_delivery_publish_failures_total", Help: "Attempts to publish an index that failed.",
		}),
	}
}

// Collectors returns the metrics, to be registered with Prometheus.
func (m *Metrics) Collectors() []prometheus.Collector {
	return []prometheus.Collector{m.indexes, m.lastIndex, m.failures}
}
