package cluster

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// ReadinessMetric counts the manager's Clusters by their Ready condition.
type ReadinessMetric struct {
	informers   cache.Informers
	options     reconciler.Options
	perCluster  func() bool
	description *prometheus.Desc
	// clusters follows the cache. Listing that would copy the whole fleet for each scrape.
	clusters reconciler.ObjectMap[readiness]
}

type readiness struct {
	status metav1.ConditionStatus
	reason string
}

// NewReadinessMetric returns the metric, which is to be added to a manager. No label names a Cluster unless perCluster returns true.
func NewReadinessMetric(informers cache.Informers, options reconciler.Options, perCluster func() bool) *ReadinessMetric {
	return &ReadinessMetric{informers: informers, options: options, perCluster: perCluster, description: prometheus.NewDesc("tender_clusters",
		"Clusters by the status and reason of their Ready condition.", []string{"namespace", "cluster", "ready", "reason"}, nil)}
}

// Start registers the metric until the manager stops. So only the leader exports it, and only for the Clusters that it now watches.
func (m *ReadinessMetric) Start(ctx context.Context) error {
	if err := reconciler.Follow(ctx, m.informers, &fleetv1.Cluster{}, m.put); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("counting the Clusters that are ready: %w", err)
	}
	return reconciler.Export(ctx, m)
}

func (m *ReadinessMetric) put(cluster *fleetv1.Cluster, deleted bool) {
	switch key, ready := client.ObjectKeyFromObject(cluster), meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition); {
	case deleted || !m.options.Watches(cluster):
		m.clusters.Forget(key)
	case ready == nil:
		m.clusters.Set(key, readiness{metav1.ConditionUnknown, "NotReconciled"})
	default:
		m.clusters.Set(key, readiness{ready.Status, ready.Reason})
	}
}

// Describe implements prometheus.Collector.
func (m *ReadinessMetric) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.description
}

// Collect implements prometheus.Collector.
func (m *ReadinessMetric) Collect(samples chan<- prometheus.Metric) {
	type labels struct {
		types.NamespacedName
		readiness
	}
	counts, perCluster := map[labels]float64{}, m.perCluster()
	m.clusters.Each(func(cluster types.NamespacedName, ready readiness) {
		if !perCluster {
			cluster.Name = ""
		}
		counts[labels{cluster, ready}]++
	})
	for key, count := range counts {
		samples <- prometheus.MustNewConstMetric(m.description, prometheus.GaugeValue, count, key.Namespace, key.Name, string(key.status), key.reason)
	}
}
