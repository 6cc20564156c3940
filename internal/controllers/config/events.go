package config

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/conditions"
	"github.com/tenderfleet/tender/internal/configstatus"
)

// The reasons of the Events on the configuration's ConfigMap.
const (
	// ReloadedReason says that an edit is in force.
	ReloadedReason = "Reloaded"
	// RejectedReason says that none of an edit is.
	RejectedReason = "Rejected"
	// RestartPendingReason says that some fields wait for a restart.
	RestartPendingReason = "RestartPending"
	// MountBehindReason says that the pod's file does not follow the ConfigMap.
	MountBehindReason = "MountBehind"
)

type news struct{ kind, reason, message string }

// newsSince compares the state with what was last announced.
func newsSince(before configstatus.Replica, state State) []news {
	var all []news
	switch {
	case state.State == configstatus.Rejected && (state.Rejection != before.Rejection || state.File != before.File):
		all = append(all, news{corev1.EventTypeWarning, RejectedReason, "runs on the last good configuration: " + state.Rejection})
	case state.State == configstatus.Applied && (state.Hash != before.Hash || before.Rejection != ""):
		all = append(all, news{corev1.EventTypeNormal, ReloadedReason, fmt.Sprintf("has %s in force; changed: [%s]", state.Hash, strings.Join(state.Changed, ", "))})
	}
	if len(state.Pending) > 0 && !slices.Equal(state.Pending, before.Pending) {
		all = append(all, news{corev1.EventTypeWarning, RestartPendingReason, "must restart for " + strings.Join(state.Pending, ", ")})
	}
	if state.InPod && state.Behind != "" && state.Behind != before.Behind {
		all = append(all, news{corev1.EventTypeWarning, MountBehindReason, "finds that " + state.Behind})
	}
	return all
}

// announce records Events on the ConfigMap. A recorder would fold the second
// reload into the first, whose message names other fields, so they are created here.
func (r *Reconciler) announce(ctx context.Context, configMap *corev1.ConfigMap, state State) error {
	if state.State == configstatus.Starting {
		return nil
	}
	for _, item := range newsSince(r.announced, state) {
		now, message := metav1.Now(), state.Name+" "+item.message
		if err := r.client.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, GenerateName: configMap.Name + "-"},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: "v1", Kind: "ConfigMap", Namespace: r.Namespace, Name: configMap.Name, UID: configMap.UID,
			},
			Type: item.kind, Reason: item.reason, Message: conditions.Clip(message),
			Source: corev1.EventSource{Component: "tender"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}); err != nil {
			return fmt.Errorf("recording the Event %s: %w", item.reason, err)
		}
	}
	r.announced = state.Replica
	return nil
}
