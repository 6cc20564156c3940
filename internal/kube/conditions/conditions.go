// Package conditions builds conditions, and records an Event when one of a Cluster's changes.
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

// messageLimit is that of an Event's note.
const messageLimit = 1024

// New returns a condition.
func New(conditionType string, holds bool, reason, message string) metav1.Condition {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	return metav1.Condition{Type: conditionType, Status: status, Reason: reason, Message: Clip(message)}
}

// Clip shortens a long message to its start and its end, and makes it the valid UTF-8 that the API server would store.
func Clip(text string) string {
	return message.Shorten(strings.ToValidUTF8(text, "?"), messageLimit)
}

// Changed reports whether a condition is new to a Cluster, or has another status or reason there.
func Changed(cluster *fleetv1.Cluster, condition metav1.Condition) bool {
	old := meta.FindStatusCondition(cluster.Status.Conditions, condition.Type)
	return old == nil || old.Status != condition.Status || old.Reason != condition.Reason
}

// RecordEvent logs what happened to a Cluster and records it as an Event, which is a
// warning if the reason is one that calls for a person. action is a condition's type, or a verb.
//
// A recorder keeps only the first message among Events with one action, reason and
// version of the Cluster. So the Cluster must be written between two such; if it may not be, use AnnounceWrite.
func RecordEvent(ctx context.Context, recorder events.EventRecorder, cluster *fleetv1.Cluster, action, reason, message string) {
	RecordWriteEvent(ctx, recorder, cluster, nil, action, reason, message)
}

// RecordWriteEvent is Announce for a write to another object, whose name and version tell its Event from the next.
func RecordWriteEvent(ctx context.Context, recorder events.EventRecorder, cluster *fleetv1.Cluster, written runtime.Object, action, reason, message string) {
	eventType := corev1.EventTypeNormal
	if IsFailure(reason) {
		eventType = corev1.EventTypeWarning
	}
	log.FromContext(ctx).Info(message, "action", action, "reason", reason)
	recorder.Eventf(cluster, written, eventType, reason, action, "%s", Clip(message))
}

// IsFailure reports whether a reason stands for a fault, rather than for progress or a choice.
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
