package manager

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/pprof"
	"runtime"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	cliflag "k8s.io/component-base/cli/flag"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	configcontroller "github.com/tenderfleet/tender/internal/controllers/config"
	"github.com/tenderfleet/tender/internal/delivery/identity"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/internal/manager/webhook"
	"github.com/tenderfleet/tender/internal/version"
)

// +kubebuilder:rbac:groups=authentication.k8s.io,resources=tokenreviews,verbs=create
// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

const (
	// noTimeout turns off both managers' own shutdown timeout. The reloader enforces the configured one, which can change at run time.
	noTimeout = time.Duration(-1)
	// The outer manager has a small rate limit of its own, so that a configuration change never waits behind the fleet's requests.
	outerQPS, outerBurst = 20, 50
)

// newOuter builds the outer manager, which lasts as long as the process, from the settings that need a restart to change.
func (p *process) newOuter(env *environment, cfg *configuration) (ctrl.Manager, error) {
	serving, err := p.metricsOptions(cfg)
	if err != nil {
		return nil, err
	}
	hub := rest.CopyConfig(env.hub)
	hub.QPS, hub.Burst = outerQPS, outerBurst
	election := cfg.LeaderElection
	mgr, err := ctrl.NewManager(hub, ctrl.Options{
		Scheme:                  scheme.New(),
		Cache:                   cache.Options{DefaultNamespaces: map[string]cache.Config{env.namespace: {}}, DefaultTransform: slim, NewInformer: newInformer},
		Client:                  uncachedSecrets(),
		HealthProbeBindAddress:  cfg.Health.BindAddress,
		Metrics:                 serving,
		GracefulShutdownTimeout: new(noTimeout),

		LeaderElection:                      election.LeaderElect,
		LeaderElectionID:                    election.ResourceName,
		LeaderElectionResourceLockInterface: p.lease.lock(env.replicaName()),
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       &election.LeaseDuration.Duration,
		RenewDeadline:                       &election.RenewDeadline.Duration,
		RetryPeriod:                         &election.RetryPeriod.Duration,
	})
	if err != nil {
		return nil, fmt.Errorf("creating the manager: %w", err)
	}
	return mgr, nil
}

// metricsOptions configures the metrics listener.
func (p *process) metricsOptions(cfg *configuration) (metricsserver.Options, error) {
	options := metricsserver.Options{BindAddress: cfg.Metrics.BindAddress, ExtraHandlers: profiling(cfg.Debugging)}
	if !cfg.Metrics.Secure || cfg.Metrics.BindAddress == configv1.ListenerOff {
		options.FilterProvider = func(*rest.Config, *http.Client) (metricsserver.Filter, error) { return onlyMetricsForOtherHosts, nil }
		return options, nil
	}
	options.SecureServing, options.FilterProvider = true, filters.WithAuthenticationAndAuthorization
	var err error
	if options.TLSOpts, err = tlsOptions(cfg.TLS); err != nil || hasMountedMetricsCertificate() {
		return options, err
	}
	hub := func() (*identity.Hub, error) { return p.delivery.identity.Current() } // p.delivery is set before the listener starts.
	certificate, err := serveMetricsCertificate(p.namespace, cfg.Metrics.BindAddress, hub)
	options.TLSOpts = append(options.TLSOpts, certificate)
	return options, err
}

// setupOuter adds the listeners and controllers that keep running while the inner manager is rebuilt or fails.
func (p *process) setupOuter(env *environment, r *reloader, raise func([]configstatus.Raise)) (*configcontroller.Reconciler, error) {
	cfg := p.config()
	secure, err := tlsOptions(cfg.TLS)
	if err != nil {
		return nil, err
	}
	if p.delivery, err = hostDelivery(p, secure); err != nil {
		return nil, err
	}
	options := controller.Options{LogConstructor: func(*reconcile.Request) logr.Logger { return r.log }}
	status := &configcontroller.Reconciler{
		Namespace: p.namespace, File: env.file, Container: env.container(),
		State: r.state, Loader: env.loader, Raise: raise, RecheckProbation: r.probation.recheck,
	}
	errs := []error{
		status.SetupWithManager(p.outer, reconciler.Options{Name: configcontroller.Name, Controller: options, Reloads: r.stateChanges.subscribe}),
		p.outer.AddHealthzCheck("ping", healthz.Ping),
		// The pod stays ready during a rebuild, because it keeps answering clusters.
		p.outer.AddReadyzCheck("ping", healthz.Ping),
		p.outer.AddMetricsServerExtraHandler("/configz", http.HandlerFunc(p.serveConfigz)),
		metrics.Registry.Register(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "tender_build_info", Help: "Always 1, with the manager's release as a label.",
			ConstLabels: prometheus.Labels{"release": version.String()},
		}, func() float64 { return 1 })),
	}
	if !cfg.LeaderElection.LeaderElect {
		errs = append(errs, p.outer.Add(everyReplica(p.lease.heartbeat)))
	}
	if env.pod != nil {
		errs = append(errs, setupLeaderLabel(p.serving, p.outer, options, env.pod.Name, cfg.LeaderElection.LeaderElect))
	}
	if cfg.Webhook.Enabled {
		errs = append(errs, webhook.Setup(p.outer, webhook.Options{
			Webhook: cfg.Webhook, Namespace: p.namespace, TLS: secure, Controller: options,
			Load: env.load, InForce: r.config, Admitted: status.ReportAdmission,
		}))
	}
	return status, errors.Join(errs...)
}

func (p *process) serveConfigz(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	text, _ := json.MarshalIndent(p.config(), "", "  ") // A configuration that loaded always encodes.
	fmt.Fprintln(w, config.Mask(string(text)))
}

// tlsOptions turns the configuration's tls section into options for a listener.
func tlsOptions(settings configv1.TLS) ([]func(*tls.Config), error) {
	minVersion, err := cliflag.TLSVersion(settings.MinVersion)
	if err != nil {
		return nil, fmt.Errorf("tls.minVersion: %w", err)
	}
	suites, err := cliflag.TLSCipherSuites(settings.CipherSuites)
	if err != nil {
		return nil, fmt.Errorf("tls.cipherSuites: %w", err)
	}
	return []func(*tls.Config){func(c *tls.Config) {
		// HTTP/2 is off: Go refuses to serve it with some lists of cipher suites, and none of these listeners needs it.
		c.MinVersion, c.CipherSuites, c.NextProtos = minVersion, suites, []string{"http/1.1"}
	}}, nil
}

// profiling enables the profiles that the settings ask for, and returns the handlers that serve them.
func profiling(settings configv1.Debugging) map[string]http.Handler {
	if !settings.EnableProfiling {
		return nil
	}
	if settings.EnableContentionProfiling {
		runtime.SetBlockProfileRate(1)
		runtime.SetMutexProfileFraction(1)
	}
	return map[string]http.Handler{
		"/debug/pprof/":        http.HandlerFunc(pprof.Index),
		"/debug/pprof/cmdline": http.HandlerFunc(pprof.Cmdline),
		"/debug/pprof/profile": http.HandlerFunc(pprof.Profile),
		"/debug/pprof/symbol":  http.HandlerFunc(pprof.Symbol),
		"/debug/pprof/trace":   http.HandlerFunc(pprof.Trace),
	}
}
