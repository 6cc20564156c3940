package syncedobject

import (
	"cmp"
	"maps"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/fleet/view"
)

// clusterCount is the state of one SyncedObject on its clusters, counted from the state store.
type clusterCount struct {
	view.Tally
	// hash identifies the clusters that were counted.
	hash view.ClusterSetHash
	// unbuilt is the number of clusters whose index was last built before the SyncedObject, or the Cluster, became what it is now.
	unbuilt int
	// fault is why the index of some targeted cluster is not published.
	fault state.Fault
	// outrankedUnpublished says that the index of some outranked cluster is not published.
	outrankedUnpublished bool
	// running has the revisions that some cluster has applied and does not fail on, and applied those whose state there is Applied.
	running, applied sets.Set[int32]
	// failed says that a cluster fails on what it is offered.
	failed bool
}

// candidateClusters returns the Clusters that a SyncedObject may supply now, or may have supplied before.
func (r *Reconciler) candidateClusters(entry *sourcecache.Entry) []*index.Entry {
	if entry.OnlyCluster == "" || entry.Err != nil || (entry.Paused || entry.Deleting) && r.mayHaveFormerClusters(entry) {
		return r.Clusters.Watched(entry.Key.Namespace)
	}
	if cluster := r.Clusters.Get(types.NamespacedName{Namespace: entry.Key.Namespace, Name: entry.ClusterName}); cluster != nil {
		return []*index.Entry{cluster}
	}
	return nil
}

// mayHaveFormerClusters reports whether a SyncedObject for one cluster may still supply others that it once named.
// The records tell only once every Cluster has one.
func (r *Reconciler) mayHaveFormerClusters(entry *sourcecache.Entry) bool {
	return r.States == nil || r.States.Len() < r.Clusters.Len() || !r.States.SuppliesOnly(entry.Key, entry.OnlyCluster)
}

// countClusters counts the clusters that get their release from the SyncedObject, and those on which it is outranked.
func (r *Reconciler) countClusters(entry *sourcecache.Entry) *clusterCount {
	count := &clusterCount{running: sets.New[int32](), applied: sets.New[int32]()}
	if entry.Rollout.Strategy != nil {
		count.Rollout = entry.Rollout.Phase
	}
	if entry.SpecIsRolledBack {
		count.Rollout = fleetv1.RolloutRolledBack
	}
	if r.States == nil {
		return count
	}
	clusters := r.candidateClusters(entry)
	r.pace.counted(len(clusters))
	for _, cluster := range clusters {
		record, _ := r.States.Get(cluster.Key)
		release := record.From(entry.Name)
		if release != nil {
			count.running.Insert(release.Healthy())
		}
		supplied := release != nil && !release.Removing
		concerned := supplied || entry.Selects(cluster.Cluster)
		switch built := record.UID == cluster.UID && record.Sources >= entry.Edited; {
		case record.Built.IsZero() && entry.Err != nil, !built && concerned:
			count.unbuilt++
		case !concerned:
		case record.Fault != state.Fault{}:
			r.countUnpublished(count, entry, cluster, &record)
		case supplied && entry.UsesClusterValues && (record.Generation < cluster.Generation || !maps.Equal(record.Labels, cluster.Labels)):
			count.unbuilt++
		case supplied:
			count.add(entry, cluster, &record, release.Status())
		default:
			// Some SyncedObject supplies the release to every selected cluster. If the record names none, it is older than the Cluster's labels.
			if winner := record.Release(entry.Release); winner == nil || winner.Removing {
				count.unbuilt++
			} else {
				count.Outranked++
			}
		}
	}
	return count
}

// countUnpublished counts a cluster whose record describes an index before the current one, which may name another supplier.
func (r *Reconciler) countUnpublished(count *clusterCount, entry *sourcecache.Entry, cluster *index.Entry, record *state.Record) {
	last := record.Release(entry.Release)
	var previous []fleetv1.ReleaseStatus
	if last != nil {
		previous = []fleetv1.ReleaseStatus{last.Status()}
	}
	sources := r.Sources.SourcesOfRelease(cluster.Key, entry.Release, previous)
	switch supplier := plan.Supplier(entry.Release, cluster.Cluster, sources, previous); {
	case supplier == entry.Name:
		release := fleetv1.ReleaseStatus{State: fleetv1.ReleasePending}
		if last != nil && last.SyncedObject == entry.Name && !last.Removing {
			release = previous[0]
		}
		count.fault = pickFault(count.fault, record.Fault)
		count.add(entry, cluster, record, release)
	case entry.Selects(cluster.Cluster):
		count.Outranked++
		count.outrankedUnpublished = true
	}
}

func (c *clusterCount) add(entry *sourcecache.Entry, cluster *index.Entry, record *state.Record, release fleetv1.ReleaseStatus) {
	c.hash += cluster.Hash.For(entry.UsesClusterValues)
	if release.State == fleetv1.ReleaseApplied {
		c.applied.Insert(release.Running)
	}
	c.failed = c.failed || release.State == fleetv1.ReleaseFailed && release.BlockedBy == ""
	c.Add(cluster.Name, deliveryOf(cluster, record), release)
}

// deliveryOf is view.DeliveryOf for a record, which is ahead of the Cluster's status.
func deliveryOf(cluster *index.Entry, record *state.Record) view.Delivery {
	delivery := view.Delivery{Offline: !record.Connected(), IndexFailure: record.IndexFailure.Message, PublishFailure: record.Fault.Message}
	switch record.Connection {
	case fleetv1.ConnectedReason:
	case fleetv1.NeverConnectedReason:
		delivery.OfflineMessage = "the cluster has not joined: see `tenderctl cluster join`"
	default:
		delivery.OfflineMessage = cmp.Or(connectionProblem(cluster.Cluster), "the cluster is not connected, and gets this when it is back")
	}
	return delivery
}

// connectionProblem returns the message of the Connected condition if it tells of more than silence, as for a refused token.
func connectionProblem(cluster *fleetv1.Cluster) string {
	connected := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.ConnectedCondition)
	if connected == nil {
		return ""
	}
	switch connected.Reason {
	case fleetv1.ConnectedReason, fleetv1.NeverConnectedReason, fleetv1.DisconnectedReason:
		return ""
	}
	return connected.Message
}

// pickFault returns the same one of two faults whichever order they come in, so that a status does not change for nothing.
func pickFault(a, b state.Fault) state.Fault {
	if cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message)) < 0 {
		return b
	}
	return a
}
