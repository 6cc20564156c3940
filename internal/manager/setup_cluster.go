package manager

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/cache"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/controllers/cluster"
	"github.com/tenderfleet/tender/internal/controllers/kubeconfig"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/plugins"
)

// setupCluster adds whichever of the cluster and kubeconfig controllers are
// enabled. The two share the caches of providers' and Config Connector's kinds.
func setupCluster(in *inner) error {
	kinds := clusterclient.NewKindCache(in.Manager, func() cache.Options { return cacheOptions(in.cfg) })
	enabled := in.cfg.Controllers
	if enabled.Kubeconfig.Enabled {
		c := &kubeconfig.Reconciler{Settings: func() configv1.KubeconfigController { return in.config().Controllers.Kubeconfig }, PerCluster: in.perCluster}
		if err := c.SetupWithManager(in.Manager, kinds, in.options("kubeconfig", enabled.Kubeconfig.Concurrency)); err != nil {
			return err
		}
	}
	if !enabled.Cluster.Enabled {
		return nil
	}
	settings := func() configv1.ClusterController { return in.config().Controllers.Cluster }
	runner, err := plugins.NewRunner(in.plugins, in.cfg.Plugins, func() time.Duration { return settings().PluginTimeout.Duration })
	if err != nil {
		return err
	}
	c := &cluster.Reconciler{Settings: settings, Plugins: runner, WaitForKubeconfig: enabled.Kubeconfig.Enabled}
	return c.SetupWithManager(in.Manager, kinds, in.options("cluster", enabled.Cluster.Concurrency))
}
