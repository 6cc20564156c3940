// Package cluster provisions or configures each Cluster, runs the plugins on it, and handles its deletion.
package cluster

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
	"github.com/tenderfleet/tender/internal/plugins"
)

// Reconciler is the cluster controller.
type Reconciler struct {
	// Kinds caches the objects of providers, Config Connector and plugins.
	Kinds *clusterclient.KindCache
	// Settings returns the controller's current settings, which may change at any time.
	Settings func() configv1.ClusterController
	Plugins  *plugins.Runner
	// WaitForKubeconfig makes the Ready condition wait for a kubeconfig. Set it only if the kubeconfig controller runs.
	WaitForKubeconfig bool

	apiReader client.Reader
	recorder  events.EventRecorder
	started   time.Time
}

// SetupWithManager adds the controller to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.apiReader, r.recorder, r.started = mgr.GetAPIReader(), mgr.GetEventRecorder(statuswriter.FieldManager(options.Name)), time.Now()
	return errors.Join(mgr.Add(r.Plugins), r.Kinds.AddController(clusterclient.Controller{
		Options: options, Condition: fleetv1.ReadyCondition, Reconcile: r.reconcile, Changed: statusInputChanged,
	}))
}

// statusInputChanged reports whether a part of the status that this controller reads has changed. A user may clear status.plugins.
func statusInputChanged(old, cluster *fleetv1.Cluster) bool {
	return kubeconfigChanged(old, cluster) || len(cluster.Status.Plugins) < len(old.Status.Plugins)
}

// kubeconfigChanged reports whether the KubeconfigReady condition has changed, since the Ready condition depends on it.
func kubeconfigChanged(old, cluster *fleetv1.Cluster) bool {
	before := meta.FindStatusCondition(old.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	after := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	if before == nil || after == nil {
		return before != after
	}
	return before.Reason != after.Reason || before.Message != after.Message
}

// reconcileScope holds the state of one reconcile of one Cluster. Each step records its result here, so one that fails does not stop the others.
type reconcileScope struct {
	*Reconciler
	client   *clusterclient.Client
	cluster  *fleetv1.Cluster
	settings configv1.ClusterController

	state infrastructure.State
	gke   fleetv1.GKEStatus
	// problem is a failure that has no condition of its own, and so is reported in Ready.
	problem infrastructure.Part
	// ranPlugins is true once the plugins have been run, even if none selected the Cluster.
	ranPlugins     bool
	pluginResults  []plugins.Result
	pluginStatuses []fleetv1.PluginStatus
	// deletionBlockers describe what a deleted Cluster is still waiting for.
	deletionBlockers []string
	requeueAfter     time.Duration
}

func (r *Reconciler) reconcile(ctx context.Context, c *clusterclient.Client, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	s := &reconcileScope{
		Reconciler: r, client: c, cluster: cluster, settings: r.Settings(),
		gke: cluster.Status.GKE, pluginStatuses: cluster.Status.Plugins,
	}
	s.state = infrastructure.Observe(ctx, c, cluster)
	switch {
	case cluster.DeletionTimestamp != nil:
		if gone := s.reconcileDelete(ctx); gone {
			return ctrl.Result{}, nil
		}
	case !s.addFinalizers(ctx):
		// Without its finalizers, a deletion would leave behind whatever the steps below created.
	case cluster.Spec.Paused:
		log.FromContext(ctx).V(2).Info("Skipping provisioning, Fluent Bit and all plugins, because the Cluster is paused")
		s.claimProviders(ctx)
	default:
		s.claimProviders(ctx)
		s.provisionGKE(ctx)
		s.replaceRefusedGKEObjects(ctx)
		s.configureFluentBit(ctx)
		s.runPlugins(ctx)
	}
	return s.writeStatus(ctx)
}

// requeue asks for another reconcile after a delay. If it is called more than once, the shortest delay applies.
func (s *reconcileScope) requeue(after time.Duration) {
	if after > 0 && (s.requeueAfter == 0 || after < s.requeueAfter) {
		s.requeueAfter = after
	}
}
