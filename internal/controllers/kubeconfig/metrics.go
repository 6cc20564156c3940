package kubeconfig

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// exportExpiries registers the metric until the controller stops.
// After a configuration change, the next controller may watch other Clusters.
func (r *Reconciler) exportExpiries(ctx context.Context) error {
	description := prometheus.NewDesc("tender_kubeconfig_expiry_timestamp_seconds",
		"When the first certificate expires among the kubeconfigs of a namespace, or of a Cluster.",
		[]string{"namespace", "cluster"}, nil)
	return reconciler.Export(ctx, reconciler.Gauge{Description: description, Samples: r.firstExpiries})
}

func (r *Reconciler) firstExpiries(add func(float64, ...string)) {
	first, perCluster := map[types.NamespacedName]time.Time{}, r.PerCluster()
	r.lastStates.Each(func(key types.NamespacedName, state kubeconfigState) {
		if !perCluster {
			key.Name = "" // Prometheus treats an empty label as absent.
		}
		if earlier, ok := first[key]; !state.expiresAt.IsZero() && (!ok || state.expiresAt.Before(earlier)) {
			first[key] = state.expiresAt
		}
	})
	for key, expiry := range first {
		add(float64(expiry.Unix()), key.Namespace, key.Name)
	}
}
