package syncedobject

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// cacheSyncWait limits how long a scrape waits for a cache that is still being filled.
const cacheSyncWait = 2 * time.Second

// rolloutMetrics exports the rollouts that follow a strategy. It reads their statuses from the cache on each scrape.
// No label names a cluster or a revision, so the number of series grows with neither the fleet nor the edits.
type rolloutMetrics struct {
	cache           client.Reader
	phase, clusters *prometheus.Desc
}

func newRolloutMetrics(cache client.Reader) *rolloutMetrics {
	return &rolloutMetrics{
		cache: cache,
		phase: prometheus.NewDesc("tender_rollout_phase",
			"1 for each SyncedObject that follows a RolloutStrategy, with its rollout's phase and the reason of its RolledOut condition.",
			[]string{"namespace", "synced_object", "phase", "reason"}, nil),
		clusters: prometheus.NewDesc("tender_rollout_clusters",
			"Clusters of each unfinished rollout, by stage and state.", []string{"namespace", "synced_object", "stage", "state"}, nil),
	}
}

// Start registers the metrics until the manager stops, so that only the leader exports them.
func (m *rolloutMetrics) Start(ctx context.Context) error {
	if err := metrics.Registry.Register(m); err != nil {
		return err
	}
	defer metrics.Registry.Unregister(m)
	<-ctx.Done()
	return nil
}

// Describe implements prometheus.Collector.
func (m *rolloutMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.phase
	descriptions <- m.clusters
}

// Collect implements prometheus.Collector.
func (m *rolloutMetrics) Collect(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), cacheSyncWait)
	defer cancel()
	var list fleetv1.SyncedObjectList
	if m.cache.List(ctx, &list, client.UnsafeDisableDeepCopy) != nil {
		return // Reporting an error would fail the whole scrape.
	}
	for i := range list.Items {
		m.collectRollout(samples, &list.Items[i])
	}
}

func (m *rolloutMetrics) collectRollout(samples chan<- prometheus.Metric, so *fleetv1.SyncedObject) {
	status, rolledOut := so.Status.Rollout, meta.FindStatusCondition(so.Status.Conditions, fleetv1.RolledOutCondition)
	if status == nil || rolledOut == nil {
		return
	}
	// A revision that went everywhere at once records no strategy, but the one that applies to it now may hold it.
	if status.Strategy == "" && rolledOut.Reason != fleetv1.StrategyMissingReason && rolledOut.Reason != fleetv1.StrategyInvalidReason {
		return
	}
	samples <- prometheus.MustNewConstMetric(m.phase, prometheus.GaugeValue, 1, so.Namespace, so.Name, string(status.Phase), rolledOut.Reason)
	if status.Phase == fleetv1.RolloutComplete {
		return // Its stages are no longer counted.
	}
	for _, stage := range status.Stages {
		for state, count := range map[string]int32{
			"applied": stage.Applied, "failed": stage.Failed, "offline": stage.Offline,
			"remaining": stage.Clusters - stage.Applied - stage.Failed - stage.Offline,
		} {
			samples <- prometheus.MustNewConstMetric(m.clusters, prometheus.GaugeValue, float64(count), so.Namespace, so.Name, stage.Name, state)
		}
	}
}
