package kubeconfig

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// expiries records when each Cluster's kubeconfig expires, or zero if it never does, and exports that as a metric.
type expiries struct {
	reconciler.ObjectMap[time.Time]
	perCluster  func() bool
	description *prometheus.Desc
}

func newExpiries(perCluster func() bool) *expiries {
	return &expiries{perCluster: perCluster, description: prometheus.NewDesc("tender_kubeconfig_expiry_timestamp_seconds",
		"When the first certificate expires among the kubeconfigs of a namespace, or of a Cluster.", []string{"namespace", "cluster"}, nil)}
}

// Start registers the metric until the controller stops. After a configuration change, the next controller may watch other Clusters.
func (e *expiries) Start(ctx context.Context) error {
	return reconciler.Export(ctx, e)
}

func (e *expiries) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- e.description }

func (e *expiries) Collect(samples chan<- prometheus.Metric) {
	first, perCluster := map[types.NamespacedName]time.Time{}, e.perCluster()
	e.Each(func(key types.NamespacedName, expiry time.Time) {
		if !perCluster {
			key.Name = "" // Prometheus treats an empty label as absent.
		}
		if earlier, ok := first[key]; !expiry.IsZero() && (!ok || expiry.Before(earlier)) {
			first[key] = expiry
		}
	})
	for key, expiry := range first {
		samples <- prometheus.MustNewConstMetric(e.description, prometheus.GaugeValue, float64(expiry.Unix()), key.Namespace, key.Name)
	}
}
