package cluster

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// NewReadinessMetric returns a task that exports how many Clusters have each Ready condition, until its manager stops.
// So only the leader exports that, and only for the Clusters that it now watches.
// No label names a Cluster unless perCluster returns true.
func NewReadinessMetric(clusters *index.Index, perCluster func() bool) manager.RunnableFunc {
	description := prometheus.NewDesc("tender_clusters", "Clusters by the status and reason of their Ready condition.",
		[]string{"namespace", "cluster", "ready", "reason"}, nil)
	samples := func(add func(float64, ...string)) {
		for key, count := range countByReadiness(clusters.Watched(""), perCluster()) {
			add(count, key.namespace, key.cluster, key.ready, key.reason)
		}
	}
	return func(ctx context.Context) error {
		select {
		case <-clusters.Synced():
			return reconciler.Export(ctx, reconciler.Gauge{Description: description, Samples: samples})
		case <-ctx.Done():
			return nil
		}
	}
}

// series has the labels of one sample.
type series struct{ namespace, cluster, ready, reason string }

func countByReadiness(clusters []*index.Entry, perCluster bool) map[series]float64 {
	counts := map[series]float64{}
	for _, cluster := range clusters {
		key := series{namespace: cluster.Namespace, ready: string(metav1.ConditionUnknown), reason: "NotReconciled"}
		if ready := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ReadyCondition); ready != nil {
			key.ready, key.reason = string(ready.Status), ready.Reason
		}
		if perCluster {
			key.cluster = cluster.Name
		}
		counts[key]++
	}
	return counts
}
