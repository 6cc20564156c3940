package syncedobject

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/delivery/state"
	"github.com/tenderfleet/tender/internal/fleetview"
	"github.com/tenderfleet/tender/internal/kube/message"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

func deliveryDisabled() state.Fault {
	return state.Fault{Reason: fleetv1.DeliveryDisabledReason, Message: "nothing is published: set controllers.delivery.enabled to true"}
}

func (r *Reconciler) statusOf(entry *sourcecache.Entry, count *clusterCount) fleetv1.SyncedObjectStatus {
	fault := count.fault
	switch {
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
		Conditions:         count.Conditions(fleetview.Obstacle{Reason: fault.Reason, Message: fault.Message}),
	}
}

// writeStatus writes a status that differs from the one that the object has, and records an Event for each new fault in it.
func (r *Reconciler) writeStatus(ctx context.Context, so *fleetv1.SyncedObject, status fleetv1.SyncedObjectStatus) error {
	key, current := client.ObjectKeyFromObject(so), so.Status
	changed := statuswriter.CompleteConditions(so, current.Conditions, status.Conditions) ||
		current.ObservedGeneration != status.ObservedGeneration || current.ObservedClusters != status.ObservedClusters ||
		current.Clusters != status.Clusters || !slices.Equal(current.Problems, status.Problems)
	switch {
	case !changed:
		log.FromContext(ctx).V(4).Info("The status is current")
		return nil
	case r.replacedVersions.Get(key) == so.ResourceVersion:
		log.FromContext(ctx).V(4).Info("The cache has not seen the last status yet")
		return nil
	}
	version, err := statuswriter.Apply(ctx, r.client, r.options.Name, so, status)
	if err != nil {
		return err
	}
	if version != so.ResourceVersion {
		r.replacedVersions.Set(key, so.ResourceVersion)
	}
	log.FromContext(ctx).V(1).Info("Wrote the status", "clusters", status.Clusters, "conditions", status.Conditions)

	for _, after := range status.Conditions {
		before := meta.FindStatusCondition(current.Conditions, after.Type)
		if deservesEvent(after) && (before == nil || before.Reason != after.Reason || before.ObservedGeneration != after.ObservedGeneration) {
			r.events.Eventf(so, nil, corev1.EventTypeWarning, after.Reason, "Deliver", "%s", after.Message)
		}
	}
	return nil
}

func deservesEvent(condition metav1.Condition) bool {
	return condition.Type == fleetv1.ReadyCondition && condition.Reason == fleetv1.InvalidReason ||
		condition.Type == fleetv1.AppliedCondition && condition.Reason == fleetv1.ApplyFailedReason
}
