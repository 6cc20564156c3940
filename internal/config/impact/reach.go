package impact

import (
	"maps"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
)

// ClusterHash identifies the settings that can affect a cluster. It leaves out those that are known not to, so a new field counts.
func ClusterHash(cfg *configuration) string {
	var none configuration
	c := cfg.DeepCopy()
	c.Logging = none.Logging
	c.Reload = none.Reload
	c.GracefulShutdownTimeout = none.GracefulShutdownTimeout
	c.LeaderElection = none.LeaderElection
	c.Health = none.Health
	c.Metrics = none.Metrics
	c.Webhook = none.Webhook
	c.Debugging = none.Debugging
	c.Cache.SyncPeriod = none.Cache.SyncPeriod
	c.Cache.SyncTimeout = none.Cache.SyncTimeout
	c.Controllers.Cluster.Concurrency = 0
	c.Controllers.Kubeconfig.Concurrency = 0
	c.Controllers.SyncedObject.Concurrency = 0
	c.Controllers.Delivery.Concurrency = 0
	if !c.Controllers.Cluster.FluentBit.Enabled {
		c.Controllers.Cluster.FluentBit = configv1.FluentBit{}
	}
	maps.DeleteFunc(c.Plugins, func(_ string, plugin configv1.Plugin) bool { return !plugin.Enabled })
	return config.Hash(c)
}

// CanAffectClusters reports whether an edit needs a probation. Any other edit is good at once.
func CanAffectClusters(before, after *configuration) bool {
	return ClusterHash(before) != ClusterHash(after)
}

// CanBreakTheLink reports whether an edit can keep clusters from reaching the hub. Only their silence shows that.
func CanBreakTheLink(before, after *configuration) bool {
	after = after.DeepCopy()
	after.Delivery.PollInterval, after.Delivery.LongPoll = before.Delivery.PollInterval, before.Delivery.LongPoll
	return NewEdit(before, after).changed("delivery", "tls")
}
