package reconciler

import (
	"context"
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// RegisterOnce registers a collector. If a controller registered an equal one before it was rebuilt, it returns that one instead.
// Like MustRegister, it panics if the collector is invalid.
func RegisterOnce[C prometheus.Collector](collector C) C {
	err := metrics.Registry.Register(collector)
	if earlier, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		return earlier.ExistingCollector.(C)
	}
	if err != nil {
		panic(err)
	}
	return collector
}

// Export registers a collector until ctx ends. Run by a manager, it exports the metrics only while that leads and has not been rebuilt.
func Export(ctx context.Context, collector prometheus.Collector) error {
	if err := metrics.Registry.Register(collector); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(collector)
	<-ctx.Done()
	return nil
}

// Gauge is a collector that works out its samples at each scrape.
type Gauge struct {
	Description *prometheus.Desc
	// Samples calls add for each sample, with the values of its labels.
	Samples func(add func(value float64, labels ...string))
}

// Describe implements prometheus.Collector.
func (g Gauge) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- g.Description }

// Collect implements prometheus.Collector.
func (g Gauge) Collect(samples chan<- prometheus.Metric) {
	g.Samples(func(value float64, labels ...string) {
		samples <- prometheus.MustNewConstMetric(g.Description, prometheus.GaugeValue, value, labels...)
	})
}
