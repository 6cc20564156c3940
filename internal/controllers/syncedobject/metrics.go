package syncedobject

import (
	"context"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// rolloutMetrics exports the rollouts that follow a strategy and the ramps that have stopped, from the statuses.
// No label names a cluster or a revision, so the number of series grows with neither the fleet nor the edits.
type rolloutMetrics struct {
	informers cache.Informers
	// withRollout has the cache's own copies of the SyncedObjects that have a rollout. Most of a large fleet's are generated, and have none.
	withRollout reconciler.ObjectMap[*fleetv1.SyncedObject]
	// stoppedRamps has the release of each SyncedObject whose clusters wait for a ramp that has stopped.
	stoppedRamps                 reconciler.ObjectMap[string]
	phase, clusters, rampStopped *prometheus.Desc
}

func newRolloutMetrics(informers cache.Informers) *rolloutMetrics {
	return &rolloutMetrics{
		informers: informers,
		phase: prometheus.NewDesc("tender_rollout_phase",
			"1 for each SyncedObject that follows a RolloutStrategy, with its rollout's phase and the reason of its RolledOut condition.",
			[]string{"namespace", "synced_object", "phase", "reason"}, nil),
		clusters: prometheus.NewDesc("tender_rollout_clusters",
			"Clusters of each unfinished rollout, by stage and state.", []string{"namespace", "synced_object", "stage", "state"}, nil),
		rampStopped: prometheus.NewDesc("tender_ramp_stopped",
			"1 for each release whose ramp has stopped, and keeps a change from some clusters.", []string{"namespace", "release"}, nil),
	}
}

// Start registers the metrics until the manager stops, so that only the leader exports them.
func (m *rolloutMetrics) Start(ctx context.Context) error {
	if err := reconciler.Follow(ctx, m.informers, &fleetv1.SyncedObject{}, m.put); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return fmt.Errorf("exporting the rollouts' metrics: %w", err)
	}
	return reconciler.Export(ctx, m)
}

func (m *rolloutMetrics) put(so *fleetv1.SyncedObject, deleted bool) {
	key := client.ObjectKeyFromObject(so)
	if deleted || so.Status.Rollout == nil {
		m.withRollout.Forget(key)
	} else {
		m.withRollout.Set(key, so)
	}
	applied := meta.FindStatusCondition(so.Status.Conditions, fleetv1.AppliedCondition)
	if deleted || applied == nil || applied.Reason != fleetv1.RampStoppedReason {
		m.stoppedRamps.Forget(key)
	} else {
		m.stoppedRamps.Set(key, so.ReleaseName())
	}
}

// Describe implements prometheus.Collector.
func (m *rolloutMetrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.phase
	descriptions <- m.clusters
	descriptions <- m.rampStopped
}

// Collect implements prometheus.Collector.
func (m *rolloutMetrics) Collect(samples chan<- prometheus.Metric) {
	m.withRollout.Each(func(_ types.NamespacedName, so *fleetv1.SyncedObject) { m.collectRollout(samples, so) })
	releases := map[types.NamespacedName]bool{}
	m.stoppedRamps.Each(func(key types.NamespacedName, release string) {
		releases[types.NamespacedName{Namespace: key.Namespace, Name: release}] = true
	})
	for release := range releases {
		samples <- prometheus.MustNewConstMetric(m.rampStopped, prometheus.GaugeValue, 1, release.Namespace, release.Name)
	}
}

func (m *rolloutMetrics) collectRollout(samples chan<- prometheus.Metric, so *fleetv1.SyncedObject) {
	status, rolledOut := so.Status.Rollout, meta.FindStatusCondition(so.Status.Conditions, fleetv1.RolledOutCondition)
	if rolledOut == nil {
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
