package config

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/kube/conditions"
)

// The reasons of the Events on the configuration's ConfigMap.
const (
	// ReloadedReason says that an edit is in force.
	ReloadedReason = "Reloaded"
	// RejectedReason says that no part of an edit is in force.
	RejectedReason = "Rejected"
	// RestartPendingReason says that some fields wait for a restart.
	RestartPendingReason = "RestartPending"
	// MountBehindReason says that the pod's file does not follow the ConfigMap.
	MountBehindReason = "MountBehind"
)

type event struct{ eventType, reason, message string }

// eventsSince returns the Events for what has changed since the last ones were recorded.
func eventsSince(before configstatus.Replica, state State) []event {
	var all []event
	switch {
	case state.State == configstatus.Rejected && (state.Rejection != before.Rejection || state.File != before.File):
		all = append(all, event{corev1.EventTypeWarning, RejectedReason, "runs on the last good configuration: " + state.Rejection})
	case state.State == configstatus.Applied && (state.Hash != before.Hash || before.Rejection != ""):
		all = append(all, event{corev1.EventTypeNormal, ReloadedReason,
			fmt.Sprintf("has %s in force; changed: [%s]", state.Hash, strings.Join(state.Changed, ", "))})
	}
	if len(state.Pending) > 0 && !slices.Equal(state.Pending, before.Pending) {
		all = append(all, event{corev1.EventTypeWarning, RestartPendingReason, "must restart for " + strings.Join(state.Pending, ", ")})
	}
	if state.InPod && state.Behind != "" && state.Behind != before.Behind {
		all = append(all, event{corev1.EventTypeWarning, MountBehindReason, "finds that " + state.Behind})
	}
	return all
}

// recordEvents creates Events for the ConfigMap. It does not use an event recorder, which would merge a second reload into the first and lose
// the names of its fields.
func (r *Reconciler) recordEvents(ctx context.Context, configMap *corev1.ConfigMap, state State) error {
	if state.State == configstatus.Starting {
		return nil
	}
	for _, item := range eventsSince(r.lastRecorded, state) {
		now, message := metav1.Now(), state.Name+" "+item.message
		if err := r.client.Create(ctx, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, GenerateName: configMap.Name + "-"},
			InvolvedObject: corev1.ObjectReference{
				APIVersion: "v1", Kind: "ConfigMap", Namespace: r.Namespace, Name: configMap.Name, UID: configMap.UID,
			},
			Type: item.eventType, Reason: item.reason, Message: conditions.Clip(message),
			Source: corev1.EventSource{Component: "tender"}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
		}); err != nil {
			return fmt.Errorf("recording the Event %s: %w", item.reason, err)
		}
	}
	r.lastRecorded = state.Replica
	return nil
}
