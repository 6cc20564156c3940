// Package kubeconfig keeps a working kubeconfig for each Cluster: it generates and renews its own, and checks anyone else's.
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

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/infrastructure"
	"github.com/tenderfleet/tender/internal/owned"
	"github.com/tenderfleet/tender/internal/watched"
)

// dueSoon is longer than the initial list of a large fleet takes.
const dueSoon = 10 * time.Minute

// Controller is the kubeconfig controller.
type Controller struct {
	Settings func() configv1.KubeconfigController
	// PerCluster says whether the metric of expiries names Clusters.
	PerCluster func() bool

	name      string
	recorder  events.EventRecorder
	expiries  *expiries
	generated *prometheus.CounterVec
	// verdicts has each Cluster's last, so that a Secret is read only when something has changed.
	verdicts controllers.Memo[verdict]
}

// Setup adds the controller to a manager.
func (c *Controller) Setup(mgr ctrl.Manager, kinds *watched.Kinds, options controllers.Options) error {
	c.name, c.recorder = options.Name, mgr.GetEventRecorder(controllers.FieldManager(options.Name))
	c.expiries = newExpiries(c.PerCluster)
	c.generated = controllers.RegisterOnce(prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "tender_kubeconfig_generated_total", Help: "Kubeconfigs that were generated, by cause.",
	}, []string{"cause"}))
	return errors.Join(mgr.Add(c.expiries), kinds.Add(watched.Loop{
		Options: options, Condition: fleetv1.KubeconfigReadyCondition, Reconcile: c.reconcile, Urgent: renewalIsNear, Forget: c.forget,
	}))
}

func renewalIsNear(cluster *fleetv1.Cluster) bool {
	renewAt := cluster.Status.Kubeconfig.RenewAt
	return !renewAt.IsZero() && time.Until(renewAt.Time) < dueSoon
}

func (c *Controller) forget(key client.ObjectKey) {
	c.verdicts.Forget(key)
	c.expiries.Forget(key)
}

// inputs are all that a verdict depends on, but for the time. All come from caches.
type inputs struct {
	uid      types.UID
	paused   bool
	endpoint fleetv1.Endpoint
	gkeCA    string
	validity time.Duration
	// These are the Secrets' resourceVersions.
	kubeconfig, ca, clientCA string
}

// pass is one reconcile of one Cluster.
type pass struct {
	*Controller
	client  *watched.Client
	cluster *fleetv1.Cluster
	owner   owned.Owner
	now     time.Time
	inputs  inputs
}

func (c *Controller) reconcile(ctx context.Context, cl *watched.Client, cluster *fleetv1.Cluster) (ctrl.Result, error) {
	if cluster.DeletionTimestamp != nil {
		return ctrl.Result{}, nil // Garbage collection may already have taken the Secret.
	}
	p := &pass{Controller: c, client: cl, cluster: cluster, owner: owned.Owner{Cluster: cluster, Component: c.name}, now: time.Now()}
	if err := p.gather(ctx); err != nil {
		return ctrl.Result{}, err
	}
	key := client.ObjectKeyFromObject(cluster)
	if last := c.verdicts.Get(key); last.holds(p.inputs, p.now) {
		log.FromContext(ctx).V(4).Info("Nothing that the kubeconfig depends on has changed")
		return p.report(ctx, last)
	}
	v, err := p.decide(ctx)
	if err != nil {
		return ctrl.Result{}, p.reportFailure(ctx, err)
	}
	v.inputs = p.inputs
	c.verdicts.Set(key, v)
	return p.report(ctx, v)
}

func (p *pass) gather(ctx context.Context) error {
	cluster, state := p.cluster, infrastructure.Observe(ctx, p.client, p.cluster)
	p.inputs = inputs{
		uid: cluster.UID, paused: cluster.Spec.Paused, endpoint: state.Endpoint,
		gkeCA: string(state.CertificateAuthority), validity: p.Settings().Validity.Duration,
	}
	var errs [4]error
	if cluster.Spec.ControlPlaneEndpoint.IsZero() || cluster.Spec.GKE != nil {
		errs[0] = state.Err()
	}
	p.inputs.kubeconfig, errs[1] = p.client.SecretVersion(ctx, fleetv1.KubeconfigSecretName(cluster.Name))
	p.inputs.ca, errs[2] = p.client.SecretVersion(ctx, fleetv1.CASecretName(cluster.Name))
	p.inputs.clientCA, errs[3] = p.client.SecretVersion(ctx, fleetv1.ClientCASecretName(cluster.Name))
	return errors.Join(errs[:]...)
}
