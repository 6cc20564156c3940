// Package conditions builds conditions, and logs them and records Events when a Cluster's conditions change.
package conditions

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/message"
)

// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// messageLimit is the most bytes that an Event's note may have.
const messageLimit = 1024

// New returns a condition, with its message shortened if necessary.
func New(conditionType string, isTrue bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: Clip(message)}
}

// Clip shortens a long message by cutting out its middle. It also replaces invalid UTF-8, which the API server would not store unchanged.
func Clip(text string) string {
	return message.Shorten(strings.ToValidUTF8(text, "?"), messageLimit)
}

// Changed reports whether a Cluster lacks a condition, or has it with another status or reason.
func Changed(cluster *fleetv1.Cluster, condition metav1.Condition) bool {
	old := meta.FindStatusCondition(cluster.Status.Conditions, condition.Type)
	return old == nil || old.Status != condition.Status || old.Reason != condition.Reason
}

// LogUnmet logs each of a Cluster's conditions that is false, except Paused, at verbosity 2. Call it on every reconcile, even if the
// conditions have not changed, so that raising the verbosity explains a problem that began earlier.
func LogUnmet(ctx context.Context, conditions ...metav1.Condition) {
	for _, condition := range conditions {
		if condition.Status != metav1.ConditionTrue && condition.Type != fleetv1.PausedCondition {
			log.FromContext(ctx).V(2).Info("A condition is not met", "condition", condition.Type, "reason", condition.Reason, "cause", condition.Message)
		}
	}
}

// RecordEvent logs what happened to a Cluster and records it as an Event, which is a warning if the reason is a failure.
// action is a condition's type, or a verb.
//
// The recorder merges Events that have the same action, reason and resourceVersion of the Cluster, and keeps only the first message.
// So use RecordWriteEvent for something that can happen twice without the Cluster being written in between.
func RecordEvent(ctx context.Context, recorder events.EventRecorder, cluster *fleetv1.Cluster, action, reason, message string) {
	RecordWriteEvent(ctx, recorder, cluster, nil, action, reason, message)
}

// RecordWriteEvent is like RecordEvent, for a write to another object. That object's name and version keep the Event distinct from the next one.
func RecordWriteEvent(
	ctx context.Context, recorder events.EventRecorder, cluster *fleetv1.Cluster, written runtime.Object, action, reason, message string,
) {
	eventType := corev1.EventTypeNormal
	if IsFailure(reason) {
		eventType = corev1.EventTypeWarning
	}
	log.FromContext(ctx).Info(message, "action", action, "reason", reason)
	recorder.Eventf(cluster, written, eventType, reason, action, "%s", Clip(message))
}

// IsFailure reports whether a reason means that something is wrong, rather than in progress or intended.
func IsFailure(reason string) bool {
	switch reason {
	case fleetv1.ProvisioningFailedReason, fleetv1.DegradedReason, fleetv1.CRDMissingReason, fleetv1.NotAProviderReason,
		fleetv1.ObjectMissingReason, fleetv1.ForbiddenReason, fleetv1.SettingMissingReason, fleetv1.NameTakenReason,
		fleetv1.RequestFailedReason, fleetv1.PluginFailedReason, fleetv1.RenewalBlockedReason, fleetv1.InvalidCertificateAuthorityReason,
		fleetv1.MissingValueKeyReason, fleetv1.InvalidKubeconfigReason, fleetv1.CertificateExpiredReason, fleetv1.DisconnectedReason,
		fleetv1.TokenRefusedReason:
		return true
	}
	return false
}
