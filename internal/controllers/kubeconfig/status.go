package kubeconfig

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// kubeconfigState is the result of checking a Cluster's kubeconfig, with the inputs that it was computed from.
type kubeconfigState struct {
	finding
	ready              bool
	expiresAt, renewAt time.Time
	inputs             inputs
}

// validUntil returns when the state changes even if no input does, or zero if it never does.
func (state kubeconfigState) validUntil() time.Time {
	switch {
	case !state.ready:
		return time.Time{}
	case !state.renewAt.IsZero() && state.renewAt.Before(state.expiresAt):
		return state.renewAt
	}
	return state.expiresAt
}

func (state kubeconfigState) isCurrent(current inputs, now time.Time) bool {
	return state.inputs == current && (state.validUntil().IsZero() || now.Before(state.validUntil()))
}

// report writes a state to the Cluster's status and the metric, and requeues the Cluster for when the state ends.
func (s *reconcileScope) report(ctx context.Context, state kubeconfigState) (result ctrl.Result, err error) {
	s.lastStates.Set(client.ObjectKeyFromObject(s.cluster), state)
	if until := state.validUntil(); !until.IsZero() {
		result.RequeueAfter = max(time.Until(until), time.Millisecond)
	}
	first := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition) == nil
	inputsMayArrive := state.reason == fleetv1.NoCertificateAuthorityReason ||
		state.reason == fleetv1.NoEndpointReason && (s.cluster.Spec.InfrastructureRef != nil || s.cluster.Spec.ControlPlaneRef != nil)
	if grace := clusterclient.RemainingGracePeriod(s.cluster); first && inputsMayArrive && grace > 0 {
		return ctrl.Result{RequeueAfter: grace}, nil
	}

	condition := conditions.New(fleetv1.KubeconfigReadyCondition, state.ready, state.reason, state.message)
	conditions.LogUnmet(ctx, condition)
	status := fleetv1.ClusterStatus{
		Conditions: []metav1.Condition{condition},
		Kubeconfig: fleetv1.KubeconfigStatus{ExpiresAt: metav1.NewTime(state.expiresAt), RenewAt: metav1.NewTime(state.renewAt)},
	}
	old := s.cluster.Status
	if !statuswriter.CompleteConditions(s.cluster, old.Conditions, status.Conditions) &&
		old.Kubeconfig.ExpiresAt.Unix() == state.expiresAt.Unix() && old.Kubeconfig.RenewAt.Unix() == state.renewAt.Unix() {
		return result, nil
	}
	if err := s.client.ApplyStatus(ctx, s.cluster, status); err != nil {
		return ctrl.Result{}, err
	}
	if conditions.Changed(s.cluster, condition) && (!first || conditions.IsFailure(state.reason)) {
		conditions.RecordEvent(ctx, s.recorder, s.cluster, condition.Type, condition.Reason, condition.Message)
	}
	return result, nil
}

// reportFailure puts a failed request into the status. A kubeconfig that was ready stays ready until it expires.
func (s *reconcileScope) reportFailure(ctx context.Context, cause error) error {
	if clusterclient.IsTransientConflict(cause) || ctx.Err() != nil {
		return cause
	}
	old := s.cluster.Status
	state := kubeconfigState{
		finding:   finding{fleetv1.RequestFailedReason, cause.Error()},
		expiresAt: old.Kubeconfig.ExpiresAt.Time, renewAt: old.Kubeconfig.RenewAt.Time,
	}
	wasReady := s.inputs.kubeconfig != "" && meta.IsStatusConditionTrue(old.Conditions, fleetv1.KubeconfigReadyCondition)
	if wasReady && (state.expiresAt.IsZero() || s.now.Before(state.expiresAt)) {
		state.ready, state.reason = true, fleetv1.RenewalBlockedReason
	}
	_, err := s.report(ctx, state)
	return errors.Join(cause, err)
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
