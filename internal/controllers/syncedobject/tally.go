package syncedobject

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/catalog"
	"github.com/tenderfleet/tender/internal/feedback"
)

const maxProblems = 10

// tally is how one SyncedObject stands on its clusters.
type tally struct {
	fleetv1.ClusterCounts
	// problems are the worst few.
	problems []fleetv1.Problem
	// unbuilt clusters have no index of this generation yet, and outranked ones get the release from another SyncedObject.
	unbuilt, outranked int
	// connected are targeted clusters that the hub hears, and behind are those of them that have not applied it.
	connected, behind int
	// fault is why some cluster's index is not published.
	fault feedback.Fault
}

// clusters returns those that a SyncedObject may have to do with.
func (r *reconciler) clusters(namespace string, entry *catalog.Entry) []*fleetv1.Cluster {
	// One that is invalid, paused or going may still have clusters that it once named.
	if entry.Err != nil || entry.Paused || entry.Deleting {
		return r.roster.in(namespace, "")
	}
	return r.roster.in(namespace, entry.ClusterName)
}

func (r *reconciler) tally(namespace string, entry *catalog.Entry) *tally {
	t := &tally{}
	if r.Ledger == nil {
		return t
	}
	for _, cluster := range r.clusters(namespace, entry) {
		record, _ := r.Ledger.Get(client.ObjectKeyFromObject(cluster))
		release, selected := record.From(entry.Name), entry.Selects(cluster)
		switch built := record.UID == cluster.UID && record.Built.After(entry.Since); {
		case record.Built.IsZero() && entry.Err != nil, !built && (selected || release != nil && !release.Removing):
			t.unbuilt++
		case record.Fault != feedback.Fault{} && selected:
			t.fault = either(t.fault, record.Fault)
			t.count(cluster.Name, &record, fleetv1.ReleaseStatus{State: fleetv1.ReleasePending, Message: record.Fault.Message})
		case release != nil && !release.Removing:
			t.count(cluster.Name, &record, release.Status())
		case selected:
			t.outranked++
		}
	}
	return t
}

func (t *tally) count(cluster string, record *feedback.Record, release fleetv1.ReleaseStatus) {
	t.Targeted++
	if record.Connected() {
		t.connected++
	}
	problem := fleetv1.Problem{Cluster: cluster, State: fleetv1.ProblemState(release.State), Message: release.Message}
	switch {
	case release.State == fleetv1.ReleaseApplied:
		t.Applied++
		return
	case release.State == fleetv1.ReleaseHeld:
		t.Held++
	case !record.Connected():
		t.Offline++
		problem.State, problem.Message = fleetv1.ProblemOffline, "the cluster is not connected, and gets this when it is back"
		if record.Connection == fleetv1.NeverConnectedReason {
			problem.Message = "the cluster has not joined: see `tenderctl cluster join`"
		}
	case release.State == fleetv1.ReleaseFailed:
		t.Failed++
	case record.IndexFailure != "":
		t.Failed++
		problem.State, problem.Message = fleetv1.ProblemState(fleetv1.ReleaseFailed), record.IndexFailure
	default:
		t.Pending++
	}
	if record.Connected() {
		t.behind++
	}
	// A cluster that is only about to report is no problem.
	if problem.Message != "" || problem.State != fleetv1.ProblemState(fleetv1.ReleasePending) {
		at, _ := slices.BinarySearchFunc(t.problems, problem, worstFirst)
		if at < maxProblems {
			t.problems = slices.Insert(t.problems[:min(len(t.problems), maxProblems-1)], at, problem)
		}
	}
}

// either picks one of two faults, whichever order they come in, so that a status does not change for nothing.
func either(a, b feedback.Fault) feedback.Fault {
	if cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message)) < 0 {
		return b
	}
	return a
}

func worstFirst(a, b fleetv1.Problem) int {
	order := []fleetv1.ReleaseState{fleetv1.ReleaseFailed, fleetv1.ReleaseHeld, fleetv1.ReleasePending, fleetv1.ReleaseState(fleetv1.ProblemOffline)}
	rank := func(p fleetv1.Problem) int { return slices.Index(order, fleetv1.ReleaseState(p.State)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Cluster, b.Cluster))
}

// unrecorded counts the Clusters whose status does not yet say what follows from
// the SyncedObject's deletion, and says what keeps them from it, if anything does.
func (r *reconciler) unrecorded(namespace string, entry *catalog.Entry) (count int, fault feedback.Fault) {
	for _, cluster := range r.clusters(namespace, entry) {
		var written fleetv1.ReleaseStatus
		if at := slices.IndexFunc(cluster.Status.Delivery.Releases, func(s fleetv1.ReleaseStatus) bool { return s.Name == entry.Release }); at >= 0 {
			written = cluster.Status.Delivery.Releases[at]
		}
		if written.State == fleetv1.ReleaseRemoving && written.SyncedObject == entry.Name {
			continue
		}
		concerned := entry.Selects(cluster) || written.SyncedObject == entry.Name
		if r.Ledger == nil {
			if concerned {
				count, fault = count+1, deliveryDisabled()
			}
			continue
		}
		record, _ := r.Ledger.Get(client.ObjectKeyFromObject(cluster))
		release := record.From(entry.Name)
		if release != nil && !release.Removed() || concerned && (record.Fault != feedback.Fault{} || !record.Built.After(entry.Since)) {
			count, fault = count+1, either(fault, record.Fault)
		}
	}
	return count, fault
}
