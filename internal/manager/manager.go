// Package manager turns a configuration into running managers.
//
// The outer manager is permanent: it has the lease and every listener. The
// leader runs an inner one, with the fleet's controllers and plugins.
package manager

import (
	"context"
	"fmt"
	"os"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/controllers"
)

// +kubebuilder:rbac:namespace=tender-system,groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:namespace=tender-system,groups="",resources=events,verbs=create;patch

// process is what outlives a rebuild.
type process struct {
	// namespace is the manager's own.
	namespace string
	// config returns the configuration in force, which never changes once returned.
	config func() *configv1.ControllerManagerConfiguration
	// reloads returns a channel that receives after each change of a live field.
	reloads func(context.Context) <-chan struct{}
	// outer's cache sees the manager's own namespace only.
	outer    ctrl.Manager
	delivery *deliveryHost
}

// Run runs the manager until ctx ends.
func Run(ctx context.Context, restConfig *rest.Config, file, namespace string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	loaded, err := Loader().Load(data)
	if err != nil {
		return err
	}
	cfg := loaded.Config
	ctrl.SetLogger(zap.New())
	scheme := runtime.NewScheme()
	_ = clientgoscheme.AddToScheme(scheme)
	_ = fleetv1.AddToScheme(scheme)
	restConfig.QPS, restConfig.Burst = cfg.ClientConnection.QPS, int(cfg.ClientConnection.Burst)
	p := &process{
		namespace: namespace,
		config:    func() *configv1.ControllerManagerConfiguration { return cfg },
		reloads:   func(context.Context) <-chan struct{} { return nil },
	}
	p.outer, err = ctrl.NewManager(restConfig, ctrl.Options{
		Scheme: scheme, HealthProbeBindAddress: cfg.Health.BindAddress,
		Metrics:        metricsserver.Options{BindAddress: cfg.Metrics.BindAddress},
		Cache:          cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		LeaderElection: cfg.LeaderElection.LeaderElect, LeaderElectionID: cfg.LeaderElection.ResourceName,
		LeaderElectionNamespace: namespace, LeaderElectionReleaseOnCancel: true,
	})
	if err != nil {
		return err
	}
	_ = p.outer.AddReadyzCheck("ping", healthz.Ping)
	if p.delivery, err = hostDelivery(p, nil); err != nil {
		return err
	}
	if err := p.outer.Add(ctrlmanager.RunnableFunc(func(ctx context.Context) error {
		mgr, err := ctrl.NewManager(restConfig, ctrl.Options{
			Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, Cache: cacheOptions(cfg),
			Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}},
		})
		if err != nil {
			return err
		}
		in := &inner{Manager: mgr, process: p, cfg: cfg}
		for _, setup := range []func(context.Context, *inner) error{setupCluster, setupKubeconfig, setupDelivery} {
			if err := setup(ctx, in); err != nil {
				return fmt.Errorf("setting up: %w", err)
			}
		}
		return mgr.Start(ctx)
	})); err != nil {
		return err
	}
	return p.outer.Start(ctx)
}

// inner is an inner manager while it is being built.
type inner struct {
	ctrl.Manager
	*process
	// cfg is the configuration that it is built from: read rebuild fields here, and live ones through config.
	cfg *configv1.ControllerManagerConfiguration
}

// options are those of the controller of that name.
func (in *inner) options(name string, concurrency int32) controllers.Options {
	return controllers.Options{
		Name: name, WatchFilter: in.cfg.Cache.WatchFilter, Reloads: in.reloads,
		Controller: controller.Options{
			MaxConcurrentReconciles: int(concurrency),
			LogConstructor: func(*reconcile.Request) logr.Logger {
				return in.GetLogger().WithValues("controller", name)
			},
		},
	}
}
