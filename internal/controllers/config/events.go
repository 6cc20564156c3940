package config

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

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
	// OnProbationReason says that an edit will be undone if it harms the fleet before a deadline.
	OnProbationReason = "OnProbation"
	// ProbationPassedReason says that an edit did not harm the fleet, and is now the last good configuration.
	ProbationPassedReason = "ProbationPassed"
	// UndoneReason says that an edit harmed the fleet, and that the configuration before it is in force.
	UndoneReason = "Undone"
	// RestartPendingReason says that some fields wait for a restart.
	RestartPendingReason = "RestartPending"
	// MountBehindReason says that the pod's file does not follow the ConfigMap.
	MountBehindReason = "MountBehind"
)

type event struct{ eventType, reason, message string }

// eventsSince returns the Events for what has changed since the last ones were recorded.
func eventsSince(before configstatus.Replica, state State) []event {
	var all []event
	newlyRejected := state.State == configstatus.Rejected && (state.Rejection != before.Rejection || state.File != before.File)
	switch {
	case newlyRejected && state.Verdict() == configstatus.Undone && state.Probation.File == state.File:
		all = append(all, event{corev1.EventTypeWarning, UndoneReason, "runs on the last good configuration: " + state.Rejection})
	case newlyRejected:
		all = append(all, event{corev1.EventTypeWarning, RejectedReason, "runs on the last good configuration: " + state.Rejection})
	case state.State == configstatus.Applied && (state.Hash != before.Hash || before.Rejection != ""):
		all = append(all, event{corev1.EventTypeNormal, ReloadedReason,
			fmt.Sprintf("has %s in force; changed: [%s]", state.Hash, strings.Join(state.Changed, ", "))})
	}
	if state.Leader {
		all = append(all, probationEvents(before, state.Replica)...)
	}
	if len(state.Pending) > 0 && !slices.Equal(state.Pending, before.Pending) {
		all = append(all, event{corev1.EventTypeWarning, RestartPendingReason, "must restart for " + strings.Join(state.Pending, ", ")})
	}
	if state.InPod && state.Behind != "" && state.Behind != before.Behind {
		all = append(all, event{corev1.EventTypeWarning, MountBehindReason, "finds that " + state.Behind})
	}
	return all
}

// probationEvents returns the Event for a probation that has just begun or passed.
func probationEvents(before, now configstatus.Replica) []event {
	if now.Probation == nil || now.Verdict() == before.Verdict() && now.Probation.Deadline.Equal(before.Probation.Deadline) {
		return nil
	}
	fields := strings.Join(now.Probation.Changed, ", ")
	switch now.Verdict() {
	case configstatus.Pending:
		return []event{{corev1.EventTypeNormal, OnProbationReason,
			fmt.Sprintf("will undo the edit of %s if it harms the fleet before %s", fields, now.Probation.Deadline.Format(time.RFC3339))}}
	case configstatus.Passed:
		return []event{{corev1.EventTypeNormal, ProbationPassedReason, fmt.Sprintf("keeps the edit of %s, which has passed its probation", fields)}}
	}
	return nil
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
