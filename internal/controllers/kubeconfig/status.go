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
	"github.com/tenderfleet/tender/internal/conditions"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/watched"
)

// verdict is the state of a Cluster's kubeconfig.
type verdict struct {
	finding
	ready              bool
	expiresAt, renewAt time.Time
	inputs             inputs
}

// until is when time alone changes the verdict, or zero if it never does.
func (v verdict) until() time.Time {
	switch {
	case !v.ready:
		return time.Time{}
	case !v.renewAt.IsZero() && v.renewAt.Before(v.expiresAt):
		return v.renewAt
	}
	return v.expiresAt
}

func (v verdict) holds(current inputs, now time.Time) bool {
	return v.inputs == current && (v.until().IsZero() || now.Before(v.until()))
}

// report brings the status and the metric up to a verdict, and asks to be back when it ends.
func (p *pass) report(ctx context.Context, v verdict) (result ctrl.Result, err error) {
	p.expiries.Set(client.ObjectKeyFromObject(p.cluster), v.expiresAt)
	if until := v.until(); !until.IsZero() {
		result.RequeueAfter = max(time.Until(until), time.Millisecond)
	}
	first := meta.FindStatusCondition(p.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition) == nil
	expectsMore := v.reason == fleetv1.NoCertificateAuthorityReason ||
		v.reason == fleetv1.NoEndpointReason && (p.cluster.Spec.InfrastructureRef != nil || p.cluster.Spec.ControlPlaneRef != nil)
	if settling := watched.Settling(p.cluster); first && expectsMore && settling > 0 {
		return ctrl.Result{RequeueAfter: settling}, nil
	}

	condition := conditions.New(fleetv1.KubeconfigReadyCondition, v.ready, v.reason, v.message)
	status := fleetv1.ClusterStatus{
		Conditions: []metav1.Condition{condition},
		Kubeconfig: fleetv1.KubeconfigStatus{ExpiresAt: metav1.NewTime(v.expiresAt), RenewAt: metav1.NewTime(v.renewAt)},
	}
	old := p.cluster.Status
	if !controllers.Stamp(p.cluster, old.Conditions, status.Conditions) &&
		old.Kubeconfig.ExpiresAt.Unix() == v.expiresAt.Unix() && old.Kubeconfig.RenewAt.Unix() == v.renewAt.Unix() {
		return result, nil
	}
	if err := p.client.ApplyStatus(ctx, p.cluster, status); err != nil {
		return ctrl.Result{}, err
	}
	if conditions.Turned(p.cluster, condition) && (!first || conditions.NeedsPerson(v.reason)) {
		conditions.Announce(ctx, p.recorder, p.cluster, condition.Type, condition.Reason, condition.Message)
	}
	return result, nil
}

// reportFailure shows a request that failed. A kubeconfig that was ready stays so until it expires.
func (p *pass) reportFailure(ctx context.Context, cause error) error {
	if watched.Raced(cause) || ctx.Err() != nil {
		return cause
	}
	old := p.cluster.Status
	v := verdict{finding: finding{fleetv1.RequestFailedReason, cause.Error()}, expiresAt: old.Kubeconfig.ExpiresAt.Time, renewAt: old.Kubeconfig.RenewAt.Time}
	if p.inputs.kubeconfig != "" && meta.IsStatusConditionTrue(old.Conditions, fleetv1.KubeconfigReadyCondition) && (v.expiresAt.IsZero() || p.now.Before(v.expiresAt)) {
		v.ready, v.reason = true, fleetv1.RenewalBlockedReason
	}
	_, err := p.report(ctx, v)
	return errors.Join(cause, err)
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
