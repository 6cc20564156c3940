package reconciler

import (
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
