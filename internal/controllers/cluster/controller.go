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
	Settings func() configv1.ClusterController
	Plugins  *plugins.Runner
	// WaitForKubeconfig says that the kubeconfig controller runs, so that Ready may wait for it.
	WaitForKubeconfig bool

	apiReader client.Reader
	recorder  events.EventRecorder
	started   time.Time
}

// SetupWithManager adds the controller to a manager.
func (c *Reconciler) SetupWithManager(mgr ctrl.Manager, kinds *clusterclient.KindCache, options reconciler.Options) error {
	c.apiReader, c.recorder, c.started = mgr.GetAPIReader(), mgr.GetEventRecorder(statuswriter.FieldManager(options.Name)), time.Now()
	return errors.Join(mgr.Add(c.Plugins), kinds.AddController(clusterclient.Controller{
		Options: options, Condition: fleetv1.ReadyCondition, Reconcile: c.reconcile, Changed: kubeconfigChanged,
	}))
}

func kubeconfigChanged(old, cluster *fleetv1.Cluster) bool {
	before := meta.FindStatusCondition(old.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	after := meta.FindStatusCondition(cluster.Status.Conditions, fleetv1.KubeconfigReadyCondition)
	if before == nil || after == nil {
		return before != after
	}
	return before.Reason != after.Reason || before.Message != after.Message
}

// reconcileScope is one reconcile of one Cluster. Its steps record what they find, and one that fails stops no other.
type reconcileScope struct {
	*Reconciler
	client   *clusterclient.Client
	cluster  *fleetv1.Cluster
	settings configv1.ClusterController

	state infrastructure.State
	gke   fleetv1.GKEStatus
	// problem is a problem that has no condition of its own, and so shows in Ready.
	problem infrastructure.Part
	// ranPlugins is true once the plugins have been run, even if none selected the Cluster.
	ranPlugins    bool
	pluginResults []plugins.Result
	// deletionBlockers lists what a deleted Cluster is still waiting for.
	deletionBlockers []string
	requeueAfter     time.Duration
}

func (c *Reconciler) reconcile(ctx context.Context, cl *clusterclient.Client, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	p := &reconcileScope{Reconciler: c, client: cl, cluster: cluster, settings: c.Settings(), gke: cluster.Status.GKE}
	p.state = infrastructure.Observe(ctx, cl, cluster)
	switch {
	case cluster.DeletionTimestamp != nil:
		if gone := p.reconcileDelete(ctx); gone {
			return ctrl.Result{}, nil
		}
	case !p.addFinalizers(ctx):
		// Without its finalizers, a deletion would leave behind whatever this pass created.
	case cluster.Spec.Paused:
		p.claimProviders(ctx)
	default:
		p.claimProviders(ctx)
		p.provisionGKE(ctx)
		p.replaceRefusedGKEObjects(ctx)
		p.configureFluentBit(ctx)
		p.runPlugins(ctx)
	}
	return p.writeStatus(ctx)
}

// requeue asks for another pass. The shortest delay that is asked for wins.
func (p *reconcileScope) requeue(after time.Duration) {
	if after > 0 && (p.requeueAfter == 0 || after < p.requeueAfter) {
		p.requeueAfter = after
	}
}
