package manager

import (
	"errors"
	"time"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/controllers/cluster"
	"github.com/tenderfleet/tender/internal/controllers/kubeconfig"
	"github.com/tenderfleet/tender/internal/plugins"
)

// setupCluster adds the cluster and kubeconfig controllers, if they are enabled.
func setupCluster(in *inner) error {
	controllers := in.cfg.Controllers
	if controllers.Kubeconfig.Enabled {
		r := &kubeconfig.Reconciler{
			Kinds:      in.kinds,
			Settings:   func() configv1.KubeconfigController { return in.config().Controllers.Kubeconfig },
			PerCluster: in.perCluster,
		}
		if err := r.SetupWithManager(in.Manager, in.options("kubeconfig", controllers.Kubeconfig.Concurrency)); err != nil {
			return err
		}
	}
	if !controllers.Cluster.Enabled {
		return nil
	}
	settings := func() configv1.ClusterController { return in.config().Controllers.Cluster }
	runner, err := plugins.NewRunner(in.plugins, in.cfg.Plugins, func() time.Duration { return settings().PluginTimeout.Duration })
	if err != nil {
		return err
	}
	r := &cluster.Reconciler{Kinds: in.kinds, Settings: settings, Plugins: runner, WaitForKubeconfig: controllers.Kubeconfig.Enabled}
	options := in.options("cluster", controllers.Cluster.Concurrency)
	clusters, err := in.clusters()
	return errors.Join(err, r.SetupWithManager(in.Manager, options), in.Add(cluster.NewReadinessMetric(clusters, in.perCluster)))
}
