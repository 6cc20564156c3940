package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
	"github.com/tenderfleet/tender/internal/plugins"
)

// kubeconfigWait is how long a new Cluster's first status is delayed for a kubeconfig that is about to be generated.
const kubeconfigWait = time.Minute

// writeStatus writes the status if it has changed, and returns the result of the whole reconcile.
func (s *reconcileScope) writeStatus(ctx context.Context) (ctrl.Result, error) {
	err := errors.Join(s.state.Err(), s.problem.Err)
	if clusterclient.IsTransientConflict(err) || ctx.Err() != nil {
		return ctrl.Result{}, err
	}
	status := s.status(ctx)
	conditions.LogUnmet(ctx, status.Conditions...)
	if delay := s.firstStatusDelay(status); delay > 0 {
		log.FromContext(ctx).V(2).Info("Delaying the first status, because it is about to change", "atMost", delay)
		s.requeue(delay)
	} else if s.statusChanged(&status) {
		if writeErr := s.client.ApplyStatus(ctx, s.cluster, status); writeErr != nil {
			return ctrl.Result{}, errors.Join(err, writeErr)
		}
		s.recordConditionEvents(ctx, status.Conditions)
	}
	for _, result := range s.pluginResults {
		if result.Err != nil && result.Outcome != plugins.Waiting {
			err = errors.Join(err, fmt.Errorf("plugin %s: %s", result.Plugin, result.Err.Error()))
		}
	}
	return ctrl.Result{RequeueAfter: s.requeueAfter}, err
}

func (s *reconcileScope) status(ctx context.Context) fleetv1.ClusterStatus {
	infra, controlPlane := s.state.Infrastructure, s.state.ControlPlane
	if s.cluster.Spec.GKE != nil && !controlPlane.Ready() && (infra.FailureReason == "" || controlPlane.FailureReason != "") {
		infra = controlPlane // The node pool is only waiting for the cluster, so report the cluster's state for it.
	}
	failed := infra
	if failed.Reason != fleetv1.ProvisioningFailedReason {
		failed = controlPlane
	}
	parts := []metav1.Condition{
		s.partCondition(fleetv1.InfrastructureReadyCondition, infra),
		s.partCondition(fleetv1.ControlPlaneReadyCondition, controlPlane),
		s.pluginsCondition(),
	}
	return fleetv1.ClusterStatus{
		Phase: s.phase(), ControlPlaneEndpoint: s.endpoint(), GKE: s.gke, Plugins: s.pluginStatuses,
		FailureReason: conditions.Clip(failed.FailureReason), FailureMessage: conditions.Clip(failed.FailureMessage),
		Conditions: append(parts, s.pausedCondition(), s.readyCondition(ctx, parts)),
	}
}

// endpoint returns the control plane's endpoint. While the object that reports it cannot be read, that is the last known one.
func (s *reconcileScope) endpoint() fleetv1.Endpoint {
	if s.state.Infrastructure.Unknown() || s.state.ControlPlane.Unknown() {
		return cmp.Or(s.state.Endpoint, s.cluster.Status.ControlPlaneEndpoint)
	}
	return s.state.Endpoint
}

func (s *reconcileScope) phase() fleetv1.ClusterPhase {
	infra, controlPlane := s.state.Infrastructure, s.state.ControlPlane
	either := func(reason string) bool { return infra.Reason == reason || controlPlane.Reason == reason }
	exists := func(part infrastructure.Part) bool { return part.Ready() || part.Reason == fleetv1.DegradedReason }
	switch {
	case s.cluster.DeletionTimestamp != nil:
		return fleetv1.ClusterDeleting
	case either(fleetv1.ProvisioningFailedReason):
		return fleetv1.ClusterFailed
	case exists(infra) && exists(controlPlane):
		return fleetv1.ClusterProvisioned
	case either(fleetv1.ProvisioningReason):
		return fleetv1.ClusterProvisioning
	}
	return fleetv1.ClusterPending
}

func (s *reconcileScope) partCondition(conditionType string, part infrastructure.Part) metav1.Condition {
	if part.Reason == fleetv1.ObjectMissingReason {
		if s.cluster.DeletionTimestamp != nil {
			return conditions.New(conditionType, false, fleetv1.DeletingReason, "its object is gone")
		}
		if s.cluster.Spec.Paused && s.cluster.Spec.GKE != nil {
			return conditions.New(conditionType, false, fleetv1.ClusterPausedReason, part.Message+", since the Cluster is paused")
		}
	}
	return conditions.New(conditionType, part.Ready(), part.Reason, part.Message)
}

func (s *reconcileScope) pausedCondition() metav1.Condition {
	if s.cluster.Spec.Paused {
		return conditions.New(fleetv1.PausedCondition, true, fleetv1.ClusterPausedReason, "nothing is changed until spec.paused is false")
	}
	return conditions.New(fleetv1.PausedCondition, false, fleetv1.NotPausedReason, "changes are carried out")
}

// readyCondition summarizes the other conditions. It repeats the first failure, or if there is none, the first thing that is still in progress.
func (s *reconcileScope) readyCondition(ctx context.Context, parts []metav1.Condition) metav1.Condition {
	if s.cluster.DeletionTimestamp != nil {
		messages := slices.DeleteFunc(append([]string{s.problem.Message}, s.deletionBlockers...), func(message string) bool { return message == "" })
		message := cmp.Or(strings.Join(messages, "; "), "waiting for the finalizers "+strings.Join(s.cluster.Finalizers, ", "))
		return conditions.New(fleetv1.ReadyCondition, false, fleetv1.DeletingReason, message)
	}
	blockers := slices.DeleteFunc(slices.Clone(parts), func(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue })
	if s.problem.Reason != "" {
		blockers = append(blockers, metav1.Condition{Reason: s.problem.Reason, Message: s.problem.Message})
	}
	if blocker := s.kubeconfigBlocker(ctx); blocker != nil {
		blockers = append(blockers, *blocker)
	}
	if len(blockers) == 0 {
		return conditions.New(fleetv1.ReadyCondition, true, fleetv1.ReadyReason, "the hub has done its part")
	}
	first := blockers[max(0, slices.IndexFunc(blockers, func(c metav1.Condition) bool { return conditions.IsFailure(c.Reason) }))]
	return conditions.New(fleetv1.ReadyCondition, false, first.Reason, first.Message)
}

// kubeconfigBlocker returns why the kubeconfig keeps the Cluster from being ready. It returns nil if the kubeconfig works,
// or if none is expected, as for the many edge clusters that the hub cannot reach.
func (s *reconcileScope) kubeconfigBlocker(ctx context.Context) *metav1.Condition {
	kubeconfig := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	switch {
	case !s.WaitForKubeconfig || kubeconfig != nil && kubeconfig.Status == metav1.ConditionTrue:
		return nil
	case kubeconfig != nil && conditions.IsFailure(kubeconfig.Reason):
		return kubeconfig
	}
	exists := func(name string) bool {
		version, err := s.client.SecretVersion(ctx, name)
		return err != nil || version != ""
	}
	name := fleetv1.KubeconfigSecretName(s.cluster.Name)
	expected := s.cluster.Spec.GKE != nil || exists(name) || !s.state.Endpoint.IsZero() && exists(fleetv1.CASecretName(s.cluster.Name))
	if !expected {
		return nil
	}
	pending := &metav1.Condition{Reason: fleetv1.KubeconfigPendingReason, Message: "waiting for Secret " + name}
	if kubeconfig != nil {
		pending.Message += ": " + kubeconfig.Message
	}
	return pending
}

// firstStatusDelay returns how long to delay a new Cluster's first status. That saves a write that the next reconcile would replace.
func (s *reconcileScope) firstStatusDelay(status fleetv1.ClusterStatus) time.Duration {
	has := func(conditionType string) bool {
		return meta.FindStatusCondition(s.cluster.Status.Conditions, conditionType) != nil
	}
	kubeconfig := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	awaitsClusterAPI := kubeconfig != nil && kubeconfig.Reason == fleetv1.KubeconfigPendingReason
	switch reason := meta.FindStatusCondition(status.Conditions, fleetv1.ReadyCondition).Reason; {
	case has(fleetv1.ReadyCondition):
	case reason == fleetv1.ObjectMissingReason:
		return clusterclient.RemainingGracePeriod(s.cluster)
	case reason == fleetv1.KubeconfigPendingReason && !s.cluster.Spec.Paused && !awaitsClusterAPI:
		return max(time.Until(s.cluster.CreationTimestamp.Add(kubeconfigWait)), time.Until(s.started.Add(kubeconfigWait)))
	}
	return 0
}

func (s *reconcileScope) statusChanged(status *fleetv1.ClusterStatus) bool {
	old := s.cluster.Status
	return statuswriter.CompleteConditions(s.cluster, old.Conditions, status.Conditions) ||
		old.Phase != status.Phase || old.ControlPlaneEndpoint != status.ControlPlaneEndpoint || old.GKE != status.GKE ||
		old.FailureReason != status.FailureReason || old.FailureMessage != status.FailureMessage || !slices.Equal(old.Plugins, status.Plugins)
}

// recordConditionEvents records an Event for each condition that changed. It skips a new Cluster's healthy conditions, and repeated messages.
func (s *reconcileScope) recordConditionEvents(ctx context.Context, wanted []metav1.Condition) {
	first := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.ReadyCondition) == nil
	var reported []string
	if kubeconfig := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition); kubeconfig != nil {
		reported = append(reported, kubeconfig.Message)
	}
	for _, condition := range wanted {
		healthy := (condition.Status == metav1.ConditionTrue) != (condition.Type == fleetv1.PausedCondition)
		if conditions.Changed(s.cluster, condition) && (!first || !healthy) &&
			condition.Reason != fleetv1.KubeconfigPendingReason && !slices.Contains(reported, condition.Message) {
			conditions.RecordEvent(ctx, s.recorder, s.cluster, condition.Type, condition.Reason, condition.Message)
			reported = append(reported, condition.Message)
		}
	}
}
