package cluster

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// ReadinessMetric counts the manager's Clusters by their Ready condition.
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
	// The first list waits for the cache to load, so that no scrape does.
	if _, err := m.count(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("counting the Clusters that are ready: %w", err)
	}
	return reconciler.Export(ctx, m)
}

// series has the labels of one sample.
type series struct{ namespace, cluster, ready, reason string }

func (m *ReadinessMetric) count(ctx context.Context) (map[series]float64, error) {
	var clusters fleetv1.ClusterList
	err := m.cache.List(ctx, &clusters, client.UnsafeDisableDeepCopy)
	counts, perCluster := map[series]float64{}, m.perCluster()
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		key := series{namespace: cluster.Namespace, ready: string(metav1.ConditionUnknown), reason: "NotReconciled"}
		if ready := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition); ready != nil {
			key.ready, key.reason = string(ready.Status), ready.Reason
		}
		if perCluster {
			key.cluster = cluster.Name
		}
		if m.options.Watches(cluster) {
			counts[key]++
		}
	}
	return counts, err
}

// Describe implements prometheus.Collector.
func (m *ReadinessMetric) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.description
}

// Collect implements prometheus.Collector.
func (m *ReadinessMetric) Collect(samples chan<- prometheus.Metric) {
	counts, _ := m.count(context.Background()) // A cache that has loaded does not fail.
	for key, count := range counts {
		samples <- prometheus.MustNewConstMetric(m.description, prometheus.GaugeValue, count, key.namespace, key.cluster, key.ready, key.reason)
	}
}
