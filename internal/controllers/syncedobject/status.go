package syncedobject

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

func deliveryDisabled() state.Fault {
	return state.Fault{Reason: fleetv1.DeliveryDisabledReason, Message: "nothing is published: set controllers.delivery.enabled to true"}
}

func (r *Reconciler) statusOf(entry *sourcecache.Entry, count *clusterCount) fleetv1.SyncedObjectStatus {
	fault := count.fault
	switch {
	case entry.AwaitsSource:
		fault = state.Fault{Reason: fleetv1.SourceNotReadyReason, Message: message.Printable(entry.Err.Error())}
	case entry.Err != nil:
		fault = state.Fault{Reason: fleetv1.InvalidReason, Message: message.Printable(entry.Err.Error())}
	case r.States == nil:
		fault = deliveryDisabled()
	case entry.Paused:
		fault = state.Fault{Reason: fleetv1.SyncPausedReason, Message: "its clusters keep what they have: set spec.paused to false to resume"}
	}
	return fleetv1.SyncedObjectStatus{
		ObservedGeneration: entry.Generation,
		ObservedClusters:   fleetv1.ObservedClusters{Hash: count.hash.String(), WatchFilter: r.options.WatchFilter},
		Clusters:           count.Counts,
		Problems:           count.Problems,
		Conditions:         count.Conditions(view.Obstacle{Reason: fault.Reason, Message: fault.Message}),
	}
}

// updateStatus writes the counts and the rollout's decision, which may be nil. It returns how long to wait for what it could not write yet.
func (r *Reconciler) updateStatus(
	ctx context.Context, so *fleetv1.SyncedObject, entry *sourcecache.Entry, count *clusterCount, decision *rollout.Decision,
) (requeueAfter time.Duration, err error) {
	logger, staged := log.FromContext(ctx), decision != nil && entry.Rollout.Strategy != nil
	status := r.statusOf(entry, count)
	statuswriter.CompleteConditions(so, so.Status.Conditions, status.Conditions)
	if count.unbuilt > 0 {
		// The status of this generation must not rest on what clusters reported about the one before. Only a rollout's decision cannot wait.
		logger.V(3).Info("Waiting for delivery to build this generation", "clusters", count.unbuilt)
		status, requeueAfter = *so.Status.DeepCopy(), recountDelay/4
		meta.RemoveStatusCondition(&status.Conditions, fleetv1.RolledOutCondition)
	} else if logger := logger.V(2); logger.Enabled() {
		logger.Info("Counted the clusters", "clusters", status.Clusters, "outranked", count.Outranked, "conditions", status.Conditions)
	}
	if decision != nil {
		addDecision(&status, so, decision)
	}

	if !staged || sameDecision(so.Status.Rollout, status.Rollout) {
		// A staged rollout is decided at each report, and its counts are written no more often than those of any other.
		nextWrite := time.Until(r.lastWrites.Get(client.ObjectKeyFromObject(so)).at.Add(recountDelay))
		if count.unbuilt > 0 {
			return requeueAfter, nil
		} else if staged && nextWrite > 0 {
			return nextWrite, r.checkCacheHasLastWrite(so)
		}
	}
	return requeueAfter, r.writeStatus(ctx, so, status, staged || hasAnswers(status.Rollout))
}

// hasAnswers reports whether a rollout's status, which may be nil, has answers to RolloutRequests.
func hasAnswers(status *fleetv1.RolloutStatus) bool {
	return status != nil && len(status.Handled.Requests) > 0
}

// addDecision adds status.rollout and the RolledOut condition to a status.
func addDecision(status *fleetv1.SyncedObjectStatus, so *fleetv1.SyncedObject, decision *rollout.Decision) {
	if decision.Status.Revision > 0 {
		status.Rollout = &decision.Status
	}
	complete := decision.Reason == string(fleetv1.RolloutComplete)
	rolledOut := []metav1.Condition{conditions.New(fleetv1.RolledOutCondition, complete, decision.Reason, decision.Message)}
	statuswriter.CompleteConditions(so, so.Status.Conditions, rolledOut)
	status.Conditions = append(status.Conditions, rolledOut...)
}

// sameDecision reports whether two rollouts differ at most in their counts.
func sameDecision(a, b *fleetv1.RolloutStatus) bool {
	withoutCounts := func(status *fleetv1.RolloutStatus) *fleetv1.RolloutStatus {
		status = status.DeepCopy()
		for i := 0; status != nil && i < len(status.Stages); i++ {
			stage := &status.Stages[i]
			stage.Clusters, stage.Applied, stage.Failed, stage.Offline, stage.Leaving = 0, 0, 0, 0, 0
		}
		return status
	}
	return equality.Semantic.DeepEqual(withoutCounts(a), withoutCounts(b))
}

// statusWrite is the last write of a SyncedObject's status.
type statusWrite struct {
	// replacedVersion is the resourceVersion that the object had before. A cache that still shows it is behind.
	replacedVersion string
	at              time.Time
	// uid and generation say what the status was about.
	uid        types.UID
	generation int64
}

// isTakenByAnotherManager reports whether a manager with another watch filter has replaced what this one wrote about the
// current generation. Each counts other Clusters, so they would take turns for ever. A changed filter starts a new Reconciler,
// which has written nothing, and so takes over.
func (r *Reconciler) isTakenByAnotherManager(so *fleetv1.SyncedObject) bool {
	last, status := r.lastWrites.Get(client.ObjectKeyFromObject(so)), &so.Status
	replaced := last.uid == so.UID && last.generation == so.Generation && last.replacedVersion != so.ResourceVersion
	return replaced && status.ObservedGeneration == so.Generation && status.ObservedClusters.WatchFilter != r.options.WatchFilter
}

func (r *Reconciler) checkCacheHasLastWrite(so *fleetv1.SyncedObject) error {
	if r.lastWrites.Get(client.ObjectKeyFromObject(so)).replacedVersion == so.ResourceVersion {
		return sourcecache.ErrBehind
	}
	return nil
}

// writeStatus writes a status that differs from the one that the object has. With ifUnchanged, it fails if the object has changed meanwhile.
func (r *Reconciler) writeStatus(ctx context.Context, so *fleetv1.SyncedObject, status fleetv1.SyncedObjectStatus, ifUnchanged bool) error {
	if err := r.checkCacheHasLastWrite(so); err != nil {
		return err
	}
	current := so.Status
	changed := current.ObservedGeneration != status.ObservedGeneration || current.ObservedClusters != status.ObservedClusters ||
		current.Clusters != status.Clusters || !slices.Equal(current.Problems, status.Problems) ||
		!equality.Semantic.DeepEqual(current.Rollout, status.Rollout) || slices.ContainsFunc(status.Conditions, func(wanted metav1.Condition) bool {
		return !slices.Contains(current.Conditions, wanted)
	})
	if !changed {
		log.FromContext(ctx).V(4).Info("The status is current")
		return nil
	}

	apply := statuswriter.Apply[fleetv1.SyncedObjectStatus]
	if ifUnchanged {
		apply = statuswriter.ApplyIfUnchanged
	}
	status.Source = nil // Another field manager writes that.
	version, err := apply(ctx, r.client, r.options.Name, so, status)
	if err != nil {
		return err
	}
	if version != so.ResourceVersion {
		r.lastWrites.Set(client.ObjectKeyFromObject(so), statusWrite{
			replacedVersion: so.ResourceVersion, at: time.Now(), uid: so.UID, generation: so.Generation,
		})
	}
	log.FromContext(ctx).V(1).Info("Wrote the status", "clusters", status.Clusters, "conditions", status.Conditions)
	r.recordEvents(ctx, so, &status)
	return nil
}
