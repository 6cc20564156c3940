package impact

import (
	"net"
	"strings"
	"time"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
)

const (
	// slowStatusWrites is the longest that one status write for each Cluster may take without a warning.
	slowStatusWrites = 5 * time.Minute
	// shortSyncPeriod is the shortest period that gets no warning.
	shortSyncPeriod = time.Minute

	changePortsAdvice = "change a port with `tenderctl upgrade apply --config FILE`, which also updates the Deployment"
	leaseWarning      = "replicas that disagree on the lease can both lead; scale the Deployment to 0 and back, rather than restarting its pods one by one"
)

func (a *analysis) requestRate() {
	before, after := a.Before.ClientConnection.QPS, a.After.ClientConnection.QPS
	if lag := time.Duration(float32(len(a.watchedAfter()))/after) * time.Second; after < before && lag > slowStatusWrites {
		a.addFor(a.watchedAfter(), Risk, "clientConnection.qps", "one write for each of them takes %s, so a fleet-wide change lags by at least that",
			config.FormatDuration(lag))
	}
}

func (a *analysis) perClusterMetrics() {
	if a.After.Metrics.PerCluster {
		a.addFor(a.watchedAfter(), Note, "metrics.perCluster", "each of them gets time series of its own in Prometheus")
	}
}

// managerListeners covers every listener but the delivery endpoint.
func (a *analysis) managerListeners() {
	ports := func(cfg *configuration) map[string]string {
		byName := map[string]string{}
		for _, listener := range cfg.Listeners() {
			_, byName[listener.Name], _ = net.SplitHostPort(listener.Address)
		}
		return byName
	}
	before, after := ports(a.Before), ports(a.After)
	for _, listener := range []struct{ name, switchField, loss string }{
		{"health", "health.bindAddress", "the pods fail their probes"},
		{"metrics", "metrics.bindAddress", "there are no metrics, and so no alerts"},
		{"webhook", "webhook.enabled", "an invalid configuration or SyncedObject is stored rather than refused, and the history loses its authors"},
	} {
		switch oldPort, newPort := before[listener.name], after[listener.name]; {
		case oldPort == "" || oldPort == newPort:
		case newPort == "":
			a.add(Risk, listener.switchField, "once the pods restart, %s", listener.loss)
		default:
			a.add(Risk, listener.name+".bindAddress", "once the pods restart, nothing listens on port %s, so %s; %s", oldPort, listener.loss, changePortsAdvice)
		}
	}
	switch {
	case !a.changed("metrics.secure") || a.After.Metrics.BindAddress == configv1.ListenerOff:
	case a.After.Metrics.Secure:
		a.add(Risk, "metrics.secure", "once the pods restart, Prometheus needs HTTPS and a token to scrape them")
	default:
		a.add(Risk, "metrics.secure", "once the pods restart, Prometheus must scrape with plain HTTP, anyone who reaches a pod can read the metrics, "+
			"and /configz is served only to the pod itself")
	}
	if webhook := a.After.Webhook; a.changed("webhook.certDir") && webhook.Enabled && webhook.CertDir != "" {
		a.add(Risk, "webhook.certDir", "a new pod starts only if tls.crt and tls.key are mounted in %s", webhook.CertDir)
	}
}

func (a *analysis) leaderElection() {
	for _, change := range a.Changes {
		if isOfLease(change) {
			a.add(Risk, change.Path, leaseWarning)
		}
	}
}

func isOfLease(change config.Change) bool { return strings.HasPrefix(change.Path, "leaderElection.") }

// LeaseWarnings returns a warning for each change of a field of leaderElection.
func LeaseWarnings(changes []config.Change) (warnings []string) {
	for _, change := range changes {
		if isOfLease(change) {
			warnings = append(warnings, change.Path+": "+leaseWarning)
		}
	}
	return warnings
}

func (a *analysis) timeouts() {
	if period := a.After.Cache.SyncPeriod.Duration; period < min(shortSyncPeriod, a.Before.Cache.SyncPeriod.Duration) {
		a.add(Risk, "cache.syncPeriod", "every object is reconciled every %s, which keeps the manager busy at rest", config.FormatDuration(period))
	}
	if timeout := a.After.Cache.SyncTimeout.Duration; timeout < min(shortTimeout, a.Before.Cache.SyncTimeout.Duration) {
		a.add(Risk, "cache.syncTimeout",
			"whenever the controllers take over %s to start, an edit is rejected or a new leader exits", config.FormatDuration(timeout))
	}
	if timeout := a.After.GracefulShutdownTimeout.Duration; timeout < min(shortTimeout, a.Before.GracefulShutdownTimeout.Duration) {
		a.add(Risk, "gracefulShutdownTimeout", "whenever the controllers take over %s to stop for a rebuild, the manager exits", config.FormatDuration(timeout))
	}
}

func (a *analysis) reloadSettings() {
	before, after := a.Before.Reload, a.After.Reload
	if after.HistoryLimit < before.HistoryLimit {
		a.add(Note, "reload.historyLimit", "all but the newest %d revisions are deleted", after.HistoryLimit)
	}
	if before.Probation.Duration > 0 && after.Probation.Duration == 0 {
		a.add(Note, "reload.probation", "later edits are no longer undone if they harm the fleet")
	}
}
