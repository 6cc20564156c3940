package config

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenderfleet/tender/internal/config/configstatus"
)

// leaveTimeout limits how long a shutdown waits for the status to be updated.
const leaveTimeout = 10 * time.Second

// writeStatus writes this replica's report to the status ConfigMap, and removes the reports of replicas that have ended.
func (r *Reconciler) writeStatus(ctx context.Context, state State, now time.Time) error {
	configMap, err := configstatus.Get(ctx, r.client, r.Namespace, configstatus.ConfigMap)
	if err != nil {
		return err
	}
	status := configstatus.Of(configMap)
	if err := status.SetReplica(state.Replica); err != nil {
		return err
	}
	for _, replica := range status.Replicas() {
		if why := r.whyStale(ctx, state.Replica, replica, now); why != "" {
			log.FromContext(ctx).V(1).Info("Dropping a replica's report", "replica", replica.Name, "why", why)
			status.RemoveReplica(replica.Name)
		}
	}
	// Without leader election every replica is a leader. Only the first writes, or they would keep overwriting each other.
	if state.LastGood != nil && firstLeader(status, state.Release) == state.Name {
		if err := r.storeConfigurations(status, state); err != nil {
			return err
		}
	}

	if maps.Equal(status, configMap.Data) {
		log.FromContext(ctx).V(4).Info("The status is current")
	} else {
		log.FromContext(ctx).V(2).Info("Writing the status", "state", state.State, "hash", state.Hash)
		if written, err := r.writeConfigMap(ctx, configMap, status); !written {
			return err
		}
	}
	r.prunedAsLeader = state.Leader
	return nil
}

// storeConfigurations puts the leader's last good configuration in the status, and the one that is on probation.
func (r *Reconciler) storeConfigurations(status configstatus.Status, state State) error {
	lastGood, err := r.Loader.Marshal(state.LastGood)
	if err != nil {
		return fmt.Errorf("encoding the last good configuration: %w", err)
	}
	var onProbation []byte
	if state.OnProbation != nil {
		if onProbation, err = r.Loader.Marshal(state.OnProbation); err != nil {
			return fmt.Errorf("encoding the configuration on probation: %w", err)
		}
	}
	status.SetLastGood(state.Release, string(lastGood))
	status.SetOnProbation(state.Release, string(onProbation))
	return nil
}

func firstLeader(status configstatus.Status, release string) string {
	for _, replica := range status.Replicas() {
		if replica.Leader && replica.Release == release {
			return replica.Name
		}
	}
	return ""
}

// whyStale says why a report no longer belongs to a running replica, or returns an empty string if it does.
//
// There is no heartbeat, because an idle hub must not write. A replica in a pod is alive while its pod is. The report of any other replica is
// removed when in doubt: if that replica is alive, it writes the report again.
func (r *Reconciler) whyStale(ctx context.Context, self, other configstatus.Replica, now time.Time) string {
	if other.InPod {
		var pod corev1.Pod
		err := r.client.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: other.Name}, &pod)
		if apierrors.IsNotFound(err) || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded {
			return "its pod has ended"
		}
	}
	switch {
	case !self.Leader || other.Name == self.Name:
		return ""
	case !r.prunedAsLeader && (other.Leader || !other.InPod):
		return "it may have ended before this replica took the lease"
	case !other.InPod && other.ConfigMap != self.ConfigMap && !r.lastEdit.isRecent(now):
		return "it has not seen the last edit"
	}
	return ""
}

// Leave removes this replica's report from the status. Call it after the controller has stopped.
func (r *Reconciler) Leave(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
	defer cancel()
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var configMap corev1.ConfigMap
		if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: configstatus.ConfigMap}, &configMap); err != nil {
			return err
		}
		configstatus.Status(configMap.Data).RemoveReplica(r.State().Name)
		return r.client.Update(ctx, &configMap)
	})
	if client.IgnoreNotFound(err) != nil {
		log.FromContext(ctx).Error(err, "Cannot remove this replica's report from the status; the next leader will remove it")
	}
}
