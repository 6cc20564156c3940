package probation

import (
	"iter"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// stopSettleTime is how long the statuses must show a stop before it counts. They are written one by one,
// so for a moment a failure within maxFailed, or a stop that has just ended, looks the same.
const stopSettleTime = 5 * time.Second

// ramp is what the statuses of one namespace say about the ramp of a generated release.
type ramp struct {
	// harm has the Clusters that fail on a change, and did not before the edit.
	harm Harm
	// moves says that a connected Cluster tries a change, or is due to.
	stopped, moves bool
	// succeeded says that a Cluster has applied a change since the probation began.
	succeeded bool
}

// ramps returns the ramp of each generated release, in order of namespace and name.
func (c comparison) ramps(clusters iter.Seq[*fleetv1.Cluster], stopped sets.Set[types.NamespacedName], began time.Time) (ramps []*ramp) {
	byName := map[[2]string]*ramp{}
	for cluster := range clusters {
		for _, release := range cluster.Status.Delivery.Releases {
			key := [2]string{cluster.Namespace, release.Name}
			if byName[key] == nil {
				byName[key] = &ramp{harm: Harm{Ramp: release.Name}}
				byName[key].stopped = stopped.Has(types.NamespacedName{Namespace: cluster.Namespace, Name: release.Name})
			}
			r, reason := byName[key], release.Obstacle()
			due := reason == fleetv1.ReleaseAwaitingTurn || release.State == fleetv1.ReleasePending && release.NotReportedSince == nil
			r.moves = r.moves || due && release.ChangedInput != "" && isConnected(cluster)
			r.succeeded = r.succeeded || release.AppliedAt.After(began)
			if release.StopsRamp && !c.failedBefore(c.baseline[nameOf(cluster)], release.Name) {
				r.harm.add(cluster, failureOf(release))
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(byName), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		ramps = append(ramps, byName[key])
	}
	return ramps
}

// stoppedByEdit reports whether new failures have stopped the ramp.
func (r *ramp) stoppedByEdit() bool { return r.harm.Harmed > 0 && r.stopped }

// awaitsFirstResult reports whether nothing shows yet how the change goes, and a Cluster could show it.
func (r *ramp) awaitsFirstResult() bool { return r.moves && !r.stopped && !r.succeeded }
