package reconciler

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

// RegisterOnce registers a collector, or returns the one that a controller
// registered before it was rebuilt. Like MustRegister, it panics on a bad one.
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
