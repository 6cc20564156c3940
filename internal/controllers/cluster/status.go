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

// kubeconfigWait is how long a first status waits for a kubeconfig that is on its way.
const kubeconfigWait = time.Minute

// writeStatus writes the status, once, if it has changed.
func (p *reconcileScope) writeStatus(ctx context.Context) (ctrl.Result, error) {
	err := errors.Join(p.state.Err(), p.problem.Err)
	if clusterclient.IsTransientConflict(err) || ctx.Err() != nil {
		return ctrl.Result{}, err
	}
	status := p.status(ctx)
	if hold := p.firstStatusDelay(status); hold > 0 {
		log.FromContext(ctx).V(2).Info("Holding back a first status that is about to change", "atMost", hold)
		p.requeue(hold)
	} else if p.statusChanged(&status) {
		if writeErr := p.client.ApplyStatus(ctx, p.cluster, status); writeErr != nil {
			return ctrl.Result{}, errors.Join(err, writeErr)
		}
		p.recordConditionEvents(ctx, status.Conditions)
	}
	for _, result := range p.pluginResults {
		if result.Err != nil && result.Outcome != plugins.Waits {
			err = errors.Join(err, fmt.Errorf("plugin %s: %s", result.Plugin, result.Err.Error()))
		}
	}
	return ctrl.Result{RequeueAfter: p.requeueAfter}, err
}

func (p *reconcileScope) status(ctx context.Context) fleetv1.ClusterStatus {
	infra, controlPlane := p.state.Infrastructure, p.state.ControlPlane
	if p.cluster.Spec.GKE != nil && !controlPlane.Ready() && (infra.FailureReason == "" || controlPlane.FailureReason != "") {
		infra = controlPlane // The pool only waits for its cluster.
	}
	failed := infra
	if failed.Reason != fleetv1.ProvisioningFailedReason {
		failed = controlPlane
	}
	parts := []metav1.Condition{
		p.partCondition(fleetv1.InfrastructureReadyCondition, infra),
		p.partCondition(fleetv1.ControlPlaneReadyCondition, controlPlane),
		p.pluginsCondition(),
	}
	return fleetv1.ClusterStatus{
		Phase: p.phase(), ControlPlaneEndpoint: p.endpoint(), GKE: p.gke,
		FailureReason: conditions.Clip(failed.FailureReason), FailureMessage: conditions.Clip(failed.FailureMessage),
		Conditions: append(parts, p.pausedCondition(), p.readyCondition(ctx, parts)),
	}
}

// endpoint keeps the last that was known while its source cannot be read.
func (p *reconcileScope) endpoint() fleetv1.Endpoint {
	if p.state.Infrastructure.Unknown() || p.state.ControlPlane.Unknown() {
		return cmp.Or(p.state.Endpoint, p.cluster.Status.ControlPlaneEndpoint)
	}
	return p.state.Endpoint
}

func (p *reconcileScope) phase() fleetv1.ClusterPhase {
	infra, controlPlane := p.state.Infrastructure, p.state.ControlPlane
	either := func(reason string) bool { return infra.Reason == reason || controlPlane.Reason == reason }
	exists := func(part infrastructure.Part) bool { return part.Ready() || part.Reason == fleetv1.DegradedReason }
	switch {
	case p.cluster.DeletionTimestamp != nil:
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

func (p *reconcileScope) partCondition(conditionType string, part infrastructure.Part) metav1.Condition {
	if part.Reason == fleetv1.ObjectMissingReason {
		if p.cluster.DeletionTimestamp != nil {
			return conditions.New(conditionType, false, fleetv1.DeletingReason, "its object is gone")
		}
		if p.cluster.Spec.Paused && p.cluster.Spec.GKE != nil {
			return conditions.New(conditionType, false, fleetv1.ClusterPausedReason, part.Message+", since the Cluster is paused")
		}
	}
	return conditions.New(conditionType, part.Ready(), part.Reason, part.Message)
}

func (p *reconcileScope) pluginsCondition() metav1.Condition {
	if !p.ranPlugins {
		if last := meta.FindStatusCondition(p.cluster.Status.Conditions, fleetv1.PluginsReadyCondition); last != nil {
			return *last
		}
		if names := p.Plugins.Selecting(p.cluster); len(names) > 0 {
			return conditions.New(fleetv1.PluginsReadyCondition, false, fleetv1.PluginWaitingReason,
				strings.Join(names, ", ")+": not run yet; a paused Cluster runs none")
		}
	}
	var succeeded, waiting, failed []string
	for _, result := range p.pluginResults {
		switch result.Outcome {
		case plugins.Succeeded:
			succeeded = append(succeeded, result.Plugin)
		case plugins.Waits:
			waiting = append(waiting, fmt.Sprintf("%s: %v", result.Plugin, result.Err))
		default:
			failed = append(failed, fmt.Sprintf("%s: %.500s", result.Plugin, result.Err.Error())) // Room for the next one.
		}
	}
	switch {
	case len(failed) > 0:
		return conditions.New(fleetv1.PluginsReadyCondition, false, fleetv1.PluginFailedReason, strings.Join(append(failed, waiting...), "; "))
	case len(waiting) > 0:
		return conditions.New(fleetv1.PluginsReadyCondition, false, fleetv1.PluginWaitingReason, strings.Join(waiting, "; "))
	case len(succeeded) > 0:
		return conditions.New(fleetv1.PluginsReadyCondition, true, fleetv1.PluginsReconciledReason, "done: "+strings.Join(succeeded, ", "))
	}
	return conditions.New(fleetv1.PluginsReadyCondition, true, fleetv1.NoPluginsReason, "no enabled plugin selects this Cluster")
}

func (p *reconcileScope) pausedCondition() metav1.Condition {
	if p.cluster.Spec.Paused {
		return conditions.New(fleetv1.PausedCondition, true, fleetv1.ClusterPausedReason, "nothing is changed until spec.paused is false")
	}
	return conditions.New(fleetv1.PausedCondition, false, fleetv1.NotPausedReason, "changes are carried out")
}

// readyCondition repeats the first thing that needs a person, or else the first that needs time.
func (p *reconcileScope) readyCondition(ctx context.Context, parts []metav1.Condition) metav1.Condition {
	if p.cluster.DeletionTimestamp != nil {
		awaited := slices.DeleteFunc(append([]string{p.problem.Message}, p.deletionBlockers...), func(message string) bool { return message == "" })
		message := cmp.Or(strings.Join(awaited, "; "), "waiting for the finalizers "+strings.Join(p.cluster.Finalizers, ", "))
		return conditions.New(fleetv1.ReadyCondition, false, fleetv1.DeletingReason, message)
	}
	obstacles := slices.DeleteFunc(slices.Clone(parts), func(c metav1.Condition) bool { return c.Status == metav1.ConditionTrue })
	if p.problem.Reason != "" {
		obstacles = append(obstacles, metav1.Condition{Reason: p.problem.Reason, Message: p.problem.Message})
	}
	if obstacle := p.kubeconfigBlocker(ctx); obstacle != nil {
		obstacles = append(obstacles, *obstacle)
	}
	if len(obstacles) == 0 {
		return conditions.New(fleetv1.ReadyCondition, true, fleetv1.ReadyReason, "the hub has done its part")
	}
	first := obstacles[max(0, slices.IndexFunc(obstacles, func(c metav1.Condition) bool { return conditions.IsFailure(c.Reason) }))]
	return conditions.New(fleetv1.ReadyCondition, false, first.Reason, first.Message)
}

// kubeconfigBlocker is nil if the kubeconfig works, or none is due: many edge clusters cannot be dialled at all.
func (p *reconcileScope) kubeconfigBlocker(ctx context.Context) *metav1.Condition {
	verdict := meta.FindStatusCondition(p.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	switch {
	case !p.WaitForKubeconfig || verdict != nil && verdict.Status == metav1.ConditionTrue:
		return nil
	case verdict != nil && conditions.IsFailure(verdict.Reason):
		return verdict
	}
	exists := func(name string) bool {
		version, err := p.client.SecretVersion(ctx, name)
		return err != nil || version != ""
	}
	name := fleetv1.KubeconfigSecretName(p.cluster.Name)
	if due := p.cluster.Spec.GKE != nil || exists(name) || !p.state.Endpoint.IsZero() && exists(fleetv1.CASecretName(p.cluster.Name)); !due {
		return nil
	}
	pending := &metav1.Condition{Reason: fleetv1.KubeconfigPendingReason, Message: "waiting for Secret " + name}
	if verdict != nil {
		pending.Message += ": " + verdict.Message
	}
	return pending
}

// firstStatusDelay says how long a new Cluster's status may wait, to spare a write that the next pass would replace.
func (p *reconcileScope) firstStatusDelay(status fleetv1.ClusterStatus) time.Duration {
	has := func(conditionType string) bool {
		return meta.FindStatusCondition(p.cluster.Status.Conditions, conditionType) != nil
	}
	switch reason := meta.FindStatusCondition(status.Conditions, fleetv1.ReadyCondition).Reason; {
	case has(fleetv1.ReadyCondition):
	case reason == fleetv1.ObjectMissingReason:
		return clusterclient.RemainingGracePeriod(p.cluster)
	case reason == fleetv1.KubeconfigPendingReason && !p.cluster.Spec.Paused:
		return max(time.Until(p.cluster.CreationTimestamp.Add(kubeconfigWait)), time.Until(p.started.Add(kubeconfigWait)))
	}
	return 0
}

func (p *reconcileScope) statusChanged(status *fleetv1.ClusterStatus) bool {
	old := p.cluster.Status
	return statuswriter.CompleteConditions(p.cluster, old.Conditions, status.Conditions) ||
		old.Phase != status.Phase || old.ControlPlaneEndpoint != status.ControlPlaneEndpoint || old.GKE != status.GKE ||
		old.FailureReason != status.FailureReason || old.FailureMessage != status.FailureMessage
}

// recordConditionEvents records an Event for each condition that changed. It skips a new Cluster's healthy conditions, and repeated messages.
func (p *reconcileScope) recordConditionEvents(ctx context.Context, wanted []metav1.Condition) {
	first := meta.FindStatusCondition(p.cluster.Status.Conditions, fleetv1.ReadyCondition) == nil
	var told []string
	if kubeconfig := meta.FindStatusCondition(p.cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition); kubeconfig != nil {
		told = append(told, kubeconfig.Message)
	}
	for _, condition := range wanted {
		healthy := (condition.Status == metav1.ConditionTrue) != (condition.Type == fleetv1.PausedCondition)
		if conditions.Changed(p.cluster, condition) && (!first || !healthy) &&
			condition.Reason != fleetv1.KubeconfigPendingReason && !slices.Contains(told, condition.Message) {
			conditions.RecordEvent(ctx, p.recorder, p.cluster, condition.Type, condition.Reason, condition.Message)
			told = append(told, condition.Message)
		}
	}
}
