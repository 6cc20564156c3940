package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/conditions"
	"github.com/tenderfleet/tender/internal/plugins"
)

func (s *reconcileScope) runPlugins(ctx context.Context) {
	// Plugins see the status that this reconcile has worked out so far, rather than the stored one.
	current := *s.cluster
	current.Status.Phase, current.Status.ControlPlaneEndpoint, current.Status.GKE = s.phase(), s.endpoint(), s.gke
	s.pluginResults, s.ranPlugins = s.Plugins.Reconcile(ctx, s.client.ForPlugin, &current), true
	s.pluginStatuses = s.Plugins.Statuses(s.cluster)
	for _, result := range s.pluginResults {
		s.requeue(result.RequeueAfter)
	}
}

// cleanUpPlugins runs each plugin's clean-up, and returns the finalizers to remove.
func (s *reconcileScope) cleanUpPlugins(ctx context.Context) (done []string) {
	if s.cluster.Spec.Paused {
		s.deletionBlockers = append(s.deletionBlockers, "the Cluster is paused: set spec.paused to false")
		return nil
	}
	s.pluginResults = s.Plugins.CleanUp(ctx, s.client.ForPlugin, s.cluster)
	for _, finalizer := range s.cluster.Finalizers {
		name, ok := strings.CutPrefix(finalizer, fleetv1.PluginFinalizerPrefix)
		if !ok {
			continue
		}
		switch i := slices.IndexFunc(s.pluginResults, func(r plugins.Result) bool { return r.Plugin == name }); {
		case i < 0:
			s.deletionBlockers = append(s.deletionBlockers,
				fmt.Sprintf("this manager has no plugin %s: clean up by hand, and remove the finalizer %s", name, finalizer))
		case s.pluginResults[i].Err != nil:
			s.deletionBlockers = append(s.deletionBlockers, fmt.Sprintf("%s: %v", name, s.pluginResults[i].Err))
		default:
			done = append(done, finalizer)
		}
	}
	return done
}

// pluginsCondition returns the PluginsReady condition. It keeps its last value if the plugins did not run, as on a paused Cluster.
func (s *reconcileScope) pluginsCondition() metav1.Condition {
	if !s.ranPlugins {
		if last := meta.FindStatusCondition(s.cluster.Status.Conditions, fleetv1.PluginsReadyCondition); last != nil {
			return *last
		}
		if names := s.Plugins.Selecting(s.cluster); len(names) > 0 {
			return conditions.New(fleetv1.PluginsReadyCondition, false, fleetv1.PluginWaitingReason,
				strings.Join(names, ", ")+": not run yet; plugins do not run while a Cluster is paused")
		}
	}
	ready, reason, messages := summarizeResults(s.pluginResults)
	messages = append(messages, describeInactivePlugins(s.pluginStatuses)...)
	return conditions.New(fleetv1.PluginsReadyCondition, ready, reason, strings.Join(messages, "; "))
}

func summarizeResults(results []plugins.Result) (ready bool, reason string, messages []string) {
	var succeeded, waiting, failed []string
	for _, result := range results {
		switch result.Outcome {
		case plugins.Succeeded:
			succeeded = append(succeeded, result.Plugin)
		case plugins.Waiting:
			waiting = append(waiting, fmt.Sprintf("%s: %v", result.Plugin, result.Err))
		default:
			// A long error is truncated, so that the message has room for the next plugin's.
			failed = append(failed, fmt.Sprintf("%s: %.500s", result.Plugin, result.Err.Error()))
		}
	}
	switch {
	case len(failed) > 0:
		return false, fleetv1.PluginFailedReason, append(failed, waiting...)
	case len(waiting) > 0:
		return false, fleetv1.PluginWaitingReason, waiting
	case len(succeeded) > 0:
		return true, fleetv1.PluginsReconciledReason, []string{"done: " + strings.Join(succeeded, ", ")}
	}
	return true, fleetv1.NoPluginsReason, []string{"no enabled plugin selects this Cluster"}
}

var whyInactive = map[fleetv1.PluginState]string{
	fleetv1.PluginDisabled:     "is disabled",
	fleetv1.PluginNotSelected:  "no longer selects this Cluster",
	fleetv1.PluginNotInstalled: "is not built into this manager",
}

// describeInactivePlugins returns a message for each plugin that used to run on the Cluster and no longer does.
func describeInactivePlugins(statuses []fleetv1.PluginStatus) (messages []string) {
	for _, status := range statuses {
		if why, inactive := whyInactive[status.State]; inactive {
			messages = append(messages, fmt.Sprintf("%s %s, so what it created stays but is no longer kept current", status.Name, why))
		}
	}
	return messages
}
