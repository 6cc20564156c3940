// Package kubeconfig keeps a working kubeconfig Secret for each Cluster. It generates and
// renews the Secret if there is none, and only validates one that someone else supplied.
package kubeconfig

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/apis/plugin"
	"github.com/tenderfleet/tender/internal/cluster/infrastructure"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// urgentRenewalWindow is how close a renewal must be for its Cluster to be reconciled first after
// a start. It is longer than the first reconcile of every Cluster in a large fleet takes.
const urgentRenewalWindow = 10 * time.Minute

// Reconciler is the kubeconfig controller.
type Reconciler struct {
	// Kinds caches the objects of providers and Config Connector.
	Kinds *clusterclient.KindCache
	// Settings returns the controller's current settings, which may change at any time.
	Settings func() configv1.KubeconfigController
	// PerCluster says whether the expiry metric has a series for each Cluster.
	PerCluster func() bool

	name      string
	recorder  events.EventRecorder
	generated *prometheus.CounterVec
	// lastStates remembers each Cluster's last result, for the metric and so that Secrets are read only when an input
	// has changed. The result of a failure has no inputs, so it is never current.
	lastStates reconciler.ObjectMap[kubeconfigState]
}

// SetupWithManager adds the controller to a manager.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager, options reconciler.Options) error {
	r.name, r.recorder = options.Name, mgr.GetEventRecorder(statuswriter.FieldManager(options.Name))
	r.generated = reconciler.RegisterOnce(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tender_kubeconfig_generated_total", Help: "Kubeconfigs that were generated, by cause.",
	}, []string{"cause"}))
	return errors.Join(mgr.Add(manager.RunnableFunc(r.exportExpiries)), r.Kinds.AddController(clusterclient.Controller{
		Options: options, Condition: fleetv1.KubeconfigReadyCondition, Reconcile: r.reconcile,
		Urgent: renewalIsNear, Forget: r.lastStates.Forget,
	}))
}

func renewalIsNear(cluster *fleetv1.Cluster) bool {
	renewAt := cluster.Status.Kubeconfig.RenewAt
	return !renewAt.IsZero() && time.Until(renewAt.Time) < urgentRenewalWindow
}

// inputs are everything that a kubeconfigState depends on, apart from the time. They all come from caches.
type inputs struct {
	uid      types.UID
	paused   bool
	endpoint fleetv1.Endpoint
	gkeCA    string
	validity time.Duration
	// clusterAPI is true if the cluster has a CA Secret, and Cluster API has a Cluster of the same name.
	clusterAPI bool
	// These are the Secrets' resourceVersions.
	kubeconfig, ca, clientCA string
}

// reconcileScope holds what one reconcile of one Cluster works with.
type reconcileScope struct {
	*Reconciler
	client  *clusterclient.Client
	cluster *fleetv1.Cluster
	owner   plugin.Owner
	now     time.Time
	inputs  inputs
}

func (r *Reconciler) reconcile(ctx context.Context, cl *clusterclient.Client, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	if cluster.DeletionTimestamp != nil {
		return ctrl.Result{}, nil // Garbage collection may already have deleted the Secret.
	}
	s := &reconcileScope{Reconciler: r, client: cl, cluster: cluster, owner: plugin.Owner{Cluster: cluster, Component: r.name}, now: time.Now()}
	if err := s.readInputs(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if last := r.lastStates.Get(client.ObjectKeyFromObject(cluster)); last.isCurrent(s.inputs, s.now) {
		log.FromContext(ctx).V(4).Info("Nothing that the kubeconfig depends on has changed")
		return s.report(ctx, last)
	}
	state, err := s.reconcileSecret(ctx)
	if err != nil {
		return ctrl.Result{}, s.reportFailure(ctx, err)
	}
	state.inputs = s.inputs
	return s.report(ctx, state)
}

func (s *reconcileScope) readInputs(ctx context.Context) error {
	cluster, state := s.cluster, infrastructure.Observe(ctx, s.client, s.cluster)
	s.inputs = inputs{
		uid: cluster.UID, paused: cluster.Spec.Paused, endpoint: state.Endpoint,
		gkeCA: string(state.CertificateAuthority), validity: s.Settings().Validity.Duration,
	}
	var errs [5]error
	if cluster.Spec.ControlPlaneEndpoint.IsZero() || cluster.Spec.GKE != nil {
		errs[0] = state.Err()
	}
	s.inputs.kubeconfig, errs[1] = s.client.SecretVersion(ctx, fleetv1.KubeconfigSecretName(cluster.Name))
	s.inputs.ca, errs[2] = s.client.SecretVersion(ctx, fleetv1.CASecretName(cluster.Name))
	s.inputs.clientCA, errs[3] = s.client.SecretVersion(ctx, fleetv1.ClientCASecretName(cluster.Name))
	if s.inputs.ca != "" && cluster.Spec.GKE == nil {
		s.inputs.clusterAPI, errs[4] = s.hasClusterAPICluster(ctx)
	}
	return errors.Join(errs[:]...)
}
