package v1alpha1

import (
	"cmp"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tenderfleet/tender/apis/config"
	"github.com/tenderfleet/tender/apis/config/v1beta1"
)

// Upgrade implements [config.Older].
func (c *ControllerManagerConfiguration) Upgrade(report *config.Report) any {
	next := v1beta1.Default()
	move(report, "syncPeriod", c.SyncPeriod, "cache.syncPeriod", &next.Cache.SyncPeriod)
	if c.CacheNamespace != "" {
		next.Cache.Namespaces = []string{c.CacheNamespace}
		report.Moved("cacheNamespace", "cache.namespaces")
	}
	switch timeout := c.GracefulShutDown; {
	case timeout == nil:
	case timeout.Duration < 0:
		report.Lost("gracefulShutDown", "dropped: the wait always has an end, and gracefulShutdownTimeout is %s", next.GracefulShutdownTimeout.Duration)
	default:
		if timeout.Duration < time.Second {
			report.Lost("gracefulShutDown", "changed from %s to 1s, the shortest gracefulShutdownTimeout", timeout.Duration)
		}
		next.GracefulShutdownTimeout.Duration = max(timeout.Duration, time.Second)
		report.Moved("gracefulShutDown", "gracefulShutdownTimeout")
	}
	if address := c.Metrics.BindAddress; address != "" {
		// Whatever scrapes this address expects plain HTTP.
		next.Metrics = v1beta1.Metrics{BindAddress: address, Secure: address == "0"}
	}
	c.LeaderElection.upgrade(report, &next.LeaderElection)
	c.Controller.upgrade(report, next)
	c.Health.upgrade(report, &next.Health)
	c.Webhook.upgrade(report, &next.Webhook)
	return next
}

func (l LeaderElection) upgrade(report *config.Report, next *v1beta1.LeaderElection) {
	if l.LeaderElect != nil {
		next.LeaderElect = *l.LeaderElect
	}
	next.LeaseDuration = cmp.Or(l.LeaseDuration, next.LeaseDuration)
	next.RenewDeadline = cmp.Or(l.RenewDeadline, next.RenewDeadline)
	next.RetryPeriod = cmp.Or(l.RetryPeriod, next.RetryPeriod)
	next.ResourceName = cmp.Or(l.ResourceName, next.ResourceName)
	next.ResourceNamespace = l.ResourceNamespace
	if l.ResourceLock != "" && !strings.EqualFold(l.ResourceLock, next.ResourceLock) {
		report.Lost("leaderElection.resourceLock", "changed from %q to %s, the only lock that client-go still has", l.ResourceLock, next.ResourceLock)
	}
}

func (c Controller) upgrade(report *config.Report, next *v1beta1.ControllerManagerConfiguration) {
	move(report, "controller.cacheSyncTimeout", time.Duration(c.CacheSyncTimeout), "cache.syncTimeout", &next.Cache.SyncTimeout.Duration)
	if c.RecoverPanic != nil {
		report.Lost("controller.recoverPanic", "dropped: a controller always recovers from a panic")
	}
	const cluster, syncedObject = "Cluster.tenderfleet.io", "SyncedObject.tenderfleet.io"
	for _, kind := range slices.Sorted(maps.Keys(c.GroupKindConcurrency)) {
		from, count := "controller.groupKindConcurrency["+kind+"]", c.GroupKindConcurrency[kind]
		switch kind {
		case cluster:
			move(report, from, count, "controllers.cluster.concurrency", &next.Controllers.Cluster.Concurrency)
		case syncedObject:
			move(report, from, count, "controllers.syncedObject.concurrency", &next.Controllers.SyncedObject.Concurrency)
		default:
			report.Lost(from, "dropped: Tender's kinds are %s and %s", cluster, syncedObject)
		}
	}
}

func (h Health) upgrade(report *config.Report, next *v1beta1.Health) {
	move(report, "health.healthProbeBindAddress", h.HealthProbeBindAddress, "health.bindAddress", &next.BindAddress)
	if h.ReadinessEndpointName != "" {
		report.Lost("health.readinessEndpointName", "dropped: the path is always /readyz")
	}
	if h.LivenessEndpointName != "" {
		report.Lost("health.livenessEndpointName", "dropped: the path is always /healthz")
	}
}

func (w Webhook) upgrade(report *config.Report, next *v1beta1.Webhook) {
	next.CertDir = w.CertDir
	if w.Host != "" {
		report.Moved("webhook.host", "webhook.bindAddress")
	}
	_, port, _ := net.SplitHostPort(next.BindAddress)
	if w.Port < 0 {
		next.Enabled = false
		report.Moved("webhook.port", "webhook.enabled")
	} else if w.Port > 0 {
		port = strconv.Itoa(int(w.Port))
		report.Moved("webhook.port", "webhook.bindAddress")
	}
	next.BindAddress = net.JoinHostPort(w.Host, port)
}

// move copies a value to its field in the next version, if it is set.
func move[T comparable](report *config.Report, from string, value T, to string, target *T) {
	if value != *new(T) {
		*target = value
		report.Moved(from, to)
	}
}
