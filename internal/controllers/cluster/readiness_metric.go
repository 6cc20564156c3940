package cluster

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// cacheSyncWait limits how long a scrape waits for a cache that is still being filled.
const cacheSyncWait = 2 * time.Second

// ReadinessMetric counts the manager's Clusters by their Ready condition. It reads them from the cache on each scrape.
type ReadinessMetric struct {
	cache       client.Reader
	options     reconciler.Options
	perCluster  func() bool
	description *prometheus.Desc
}

// NewReadinessMetric returns the metric, which is to be added to a manager. No label names a Cluster unless perCluster returns true.
func NewReadinessMetric(cache client.Reader, options reconciler.Options, perCluster func() bool) *ReadinessMetric {
	return &ReadinessMetric{cache: cache, options: options, perCluster: perCluster, description: prometheus.NewDesc("tender_clusters",
		"Clusters by the status and reason of their Ready condition.", []string{"namespace", "cluster", "ready", "reason"}, nil)}
}

// Start registers the metric until the manager stops. So only the leader exports it, and only for the Clusters that it now watches.
func (m *ReadinessMetric) Start(ctx context.Context) error {
	if err := metrics.Registry.Register(m); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(m)
	<-ctx.Done()
	return nil
}

// Describe implements prometheus.Collector.
func (m *ReadinessMetric) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.description
}

// Collect implements prometheus.Collector.
func (m *ReadinessMetric) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheSyncWait)
	defer cancel()
	var clusters fleetv1.ClusterList
	if m.cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy) != nil {
		return // Reporting an error would fail the whole scrape. The alerts notice if the metric stays absent.
	}
	type labels struct{ namespace, cluster, ready, reason string }
	counts, perCluster := map[labels]float64{}, m.perCluster()
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		if !m.options.Watches(cluster) {
			continue
		}
		key := labels{namespace: cluster.Namespace, ready: string(metav1.ConditionUnknown), reason: "NotReconciled"}
		if ready := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition); ready != nil {
			key.ready, key.reason = string(ready.Status), ready.Reason
		}
		if perCluster {
			key.cluster = cluster.Name
		}
		counts[key]++
	}
	for key, count := range counts {
		samples <- prometheus.MustNewConstMetric(m.description, prometheus.GaugeValue, count, key.namespace, key.cluster, key.ready, key.reason)
	}
}
