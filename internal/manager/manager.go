// Package manager turns a configuration into running managers.
//
// The outer manager lasts as long as the process. It holds the leader lease and runs every listener. The leader also runs an inner manager
// with the fleet's controllers and plugins, and replaces it when a field of class rebuild changes.
package manager

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/config"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	configcontroller "github.com/tenderfleet/tender/internal/controllers/config"
	"github.com/tenderfleet/tender/internal/logging"
	"github.com/tenderfleet/tender/internal/plugins"
	"github.com/tenderfleet/tender/internal/version"
)

type configuration = configv1.ControllerManagerConfiguration

// process holds everything that is kept when the inner manager is rebuilt.
type process struct {
	// namespace is the manager's own namespace.
	namespace string
	// config returns the configuration in force, without an edit that may still be rolled back. It never changes once returned.
	config func() *configuration
	// reloads returns a channel that receives after each change of a live field.
	reloads func(context.Context) <-chan struct{}
	// outer's cache sees the manager's own namespace only.
	outer    ctrl.Manager
	lease    *lease
	delivery *deliveryHost
	plugins  plugins.Registry
	// serving ends when startServing is called, which is once this process leads and can answer every cluster.
	serving      context.Context
	startServing func()

	// throttled is the client configuration of the fleet's controllers, which share one rate limiter.
	throttled *rest.Config
}

func (p *process) perCluster() bool { return p.config().Metrics.PerCluster }

// run runs the manager until ctx ends.
func run(ctx context.Context, env *environment, log *logging.Log) error {
	configLog := log.Logger().WithValues(logging.ControllerKey, configcontroller.Name)
	first, err := env.start(logr.NewContext(ctx, configLog))
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	cfg := first.inForce()
	log.Configure(cfg.Logging)
	log.Logger().Info("Starting Tender", "release", version.String(), "namespace", env.namespace, "replica", env.replicaName())

	limiter, reloads := newLimiter(cfg.ClientConnection), &broadcast{}
	p := &process{namespace: env.namespace, plugins: env.plugins, reloads: reloads.subscribe, throttled: rest.CopyConfig(env.hub)}
	p.throttled.RateLimiter = limiter
	p.serving, p.startServing = context.WithCancel(context.Background())
	if p.lease, err = newLease(env, cfg.LeaderElection, log.Logger()); err != nil {
		return err
	}
	if p.outer, err = p.newOuter(env, cfg); err != nil {
		return err
	}
	elected := p.outer.Elected()
	if !cfg.LeaderElection.LeaderElect {
		elected = p.lease.renewed // No controller may start before it is known whether the hub was restored.
	}
	r := &reloader{
		log:            configLog,
		replica:        configstatus.Replica{Name: env.replicaName(), InPod: env.pod != nil, Release: version.String()},
		load:           env.load,
		storedLastGood: env.lastGood,
		elected:        elected,
		serving:        p.serving.Done(),
		probation:      newProbationState(env.judge),
		runControllers: p.runControllers,
		watch: func(ctx context.Context) <-chan config.Content {
			return config.Watch(ctx, env.file, first.content)
		},
		onChange: func(cfg *configuration) {
			log.Configure(cfg.Logging)
			limiter.set(cfg.ClientConnection)
			reloads.notify()
		},
	}
	r.begin(first)
	p.config = r.confirmedConfig

	status, err := p.setupOuter(env, r, func(raises []configstatus.Raise) {
		log.SetRaises(raises)
		reloads.notify() // An idle fleet logs nothing unless it is reconciled again.
	})
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	return p.serve(ctx, env, r, status)
}

// serve runs the outer manager with the reloader in it, and beside it the endpoint for clusters, which stops last.
func (p *process) serve(ctx context.Context, env *environment, r *reloader, status *configcontroller.Reconciler) error {
	ended := make(chan error, 3)
	endpointCtx, stopEndpoint := context.WithCancel(context.WithoutCancel(ctx))
	defer stopEndpoint()
	outerCtx, stopOuter := context.WithCancel(context.WithoutCancel(ctx))
	defer stopOuter()
	context.AfterFunc(ctx, func() {
		p.delivery.stopReports(outerCtx)
		stopOuter()
	})
	go func() { ended <- p.delivery.serve(endpointCtx) }()
	if err := p.outer.Add(everyReplica(func(ctx context.Context) error {
		err := r.run(ctx)
		if errors.Is(err, errStuck) {
			// Returning would release the lease while controllers still run, so the process exits while it holds the lease.
			ended <- err
			select {}
		}
		return err
	})); err != nil {
		return err
	}
	go func() {
		if err := p.outer.Start(outerCtx); err != nil {
			ended <- err
			return
		}
		status.Leave(ctx)
		if p.delivery.states.Len() > 0 {
			stopProbes := answerProbes(p.config().Health.BindAddress)
			env.awaitSuccessor(ctx, p.config().LeaderElection.RetryPeriod.Duration)
			_ = stopProbes()
		}
		stopEndpoint()
	}()
	return <-ended
}

// everyReplica is a runnable that does not wait for the lease. The outer manager stops it before it releases the lease.
type everyReplica func(context.Context) error

func (f everyReplica) Start(ctx context.Context) error { return f(ctx) }

func (everyReplica) NeedLeaderElection() bool { return false }
