package manager

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	ctrlmanager "sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/internal/fleet/index"
	"github.com/tenderfleet/tender/internal/kube/clusterclient"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/scheme"
	"github.com/tenderfleet/tender/internal/logging"
)

// permissionLag is how long a new permission may take to reach the API server's authorizer.
const permissionLag = 2 * time.Second

// lifecycleLevel is the verbosity of the sixty lines that controller-runtime logs on each rebuild. At 0, they would hide the reload's own line.
const lifecycleLevel = 1

// inner is an inner manager while it is being built.
type inner struct {
	ctrl.Manager
	*process
	// cfg is the configuration that it is built from: read rebuild fields here, and live ones through config.
	cfg     *configuration
	attempt *attempt
	// kinds caches the kinds that are watched on demand.
	kinds *clusterclient.KindCache
	// fleet is nil until a controller needs it.
	fleet *index.Index
}

// clusters returns the index of Clusters that the controllers share.
func (in *inner) clusters() (*index.Index, error) {
	if in.fleet != nil {
		return in.fleet, nil
	}
	in.fleet = index.New(in.GetCache(), in.cfg.Cache.WatchFilter)
	return in.fleet, in.Add(in.fleet)
}

// beforeWorkers runs a function once the configuration is known to work, and before any controller acts on it.
// Whatever clusters could notice belongs there, because until then the configuration may be rolled back.
func (in *inner) beforeWorkers(hook func(context.Context)) {
	in.attempt.hooks = append(in.attempt.hooks, hook)
}

// options returns the options for the controller with that name.
func (in *inner) options(name string, concurrency int32) reconciler.Options {
	log := in.outer.GetLogger().WithValues(logging.ControllerKey, name)
	key := logging.ClusterKey
	if name == "syncedObject" || name == "source" {
		key = "syncedObject"
	}
	return reconciler.Options{
		Name: name, Namespaces: in.cfg.Cache.Namespaces, WatchFilter: in.cfg.Cache.WatchFilter, Reloads: in.reloads,
		Controller: controller.Options{
			MaxConcurrentReconciles: int(concurrency),
			LogConstructor: func(request *reconcile.Request) logr.Logger {
				if request == nil {
					return log.V(lifecycleLevel)
				}
				return log.WithValues(key, request.String())
			},
		},
	}
}

// runControllers runs an inner manager until ctx ends, and calls up once its controllers have started.
func (p *process) runControllers(ctx context.Context, cfg *configuration, up func()) error {
	ctx = logr.NewContext(ctx, p.outer.GetLogger())
	deadline := time.Now().Add(cfg.Cache.SyncTimeout.Duration)
	for {
		a := &attempt{began: time.Now()}
		err := a.run(ctx, p, cfg, deadline, up)
		// A failure during an outage of the API server does not mean that the configuration is wrong.
		if a.up.Load() || !p.waitOutOutage(ctx, deadline) {
			return err
		}
	}
}

// waitOutOutage waits for an API server that is not ready. It returns false if the server was ready anyway, or is not ready by the deadline.
func (p *process) waitOutOutage(ctx context.Context, deadline time.Time) bool {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	hub, err := discovery.NewDiscoveryClientForConfig(p.outer.GetConfig())
	ready := func(ctx context.Context) (bool, error) {
		err := hub.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		return err == nil, nil
	}
	if err != nil || ctx.Err() != nil {
		return false
	}
	if ok, _ := ready(ctx); ok {
		return false
	}
	return wait.PollUntilContextCancel(ctx, time.Second, false, ready) == nil
}

// attempt is one try at starting an inner manager.
//
// controller-runtime's Start neither says when the controllers work nor returns
// if a cache cannot sync. So an attempt starts the cache itself, then the manager
// without its controllers, then their watches, and only then their workers. No
// controller ever acts on a configuration that is rolled back.
type attempt struct {
	began          time.Time
	fail           context.CancelCauseFunc
	up             atomic.Bool
	lastWatchError atomic.Pointer[error]
	cache          cache.Cache
	controllers    []warmable
	hooks          []func(context.Context)
}

// warmable is a controller, whose watches can start before its workers.
type warmable interface {
	ctrlmanager.Runnable
	Warmup(context.Context) error
}

// run runs the inner manager until it fails or ctx ends. It returns the cause once everything that it started has stopped.
func (a *attempt) run(ctx context.Context, p *process, cfg *configuration, deadline time.Time, up func()) error {
	ctx, a.fail = context.WithCancelCause(ctx)
	timeout := time.AfterFunc(time.Until(deadline), func() { a.fail(a.timedOut(cfg)) })
	defer timeout.Stop()

	var running sync.WaitGroup
	if mgr, err := a.build(p, cfg); err != nil {
		a.fail(err)
	} else if a.warmUp(ctx, mgr, &running) && timeout.Stop() {
		a.up.Store(true)
		up()
		for _, hook := range a.hooks {
			hook(ctx)
		}
		for _, c := range a.controllers {
			if err := mgr.Add(c); err != nil {
				a.fail(err)
			}
		}
	}
	<-ctx.Done()
	running.Wait()
	return context.Cause(ctx)
}

// warmUp starts everything except the controllers' workers. It returns false if the attempt has failed.
func (a *attempt) warmUp(ctx context.Context, mgr ctrl.Manager, running *sync.WaitGroup) bool {
	running.Go(func() { a.fail(a.cache.Start(ctx)) })
	if !a.cache.WaitForCacheSync(ctx) {
		return false
	}
	running.Go(func() { a.fail(mgr.Start(ctx)) })
	select {
	case <-mgr.Elected():
	case <-ctx.Done():
		return false
	}
	var watches sync.WaitGroup
	for _, c := range a.controllers {
		watches.Go(func() {
			if err := c.Warmup(ctx); err != nil {
				a.fail(err)
			}
		})
	}
	watches.Wait()
	return ctx.Err() == nil
}

func (a *attempt) build(p *process, cfg *configuration) (ctrl.Manager, error) {
	caching := cacheOptions(cfg)
	caching.DefaultWatchErrorHandler = a.watchFailed
	mgr, err := ctrl.NewManager(p.throttled, ctrl.Options{
		Scheme: scheme.New(), Logger: p.outer.GetLogger().V(lifecycleLevel), Cache: caching,
		NewCache: func(hub *rest.Config, options cache.Options) (_ cache.Cache, err error) {
			a.cache, err = cache.New(hub, options)
			return startedCache{a.cache}, err
		},
		Client:                  uncachedSecrets(),
		Metrics:                 metricsserver.Options{BindAddress: configv1.ListenerOff},
		GracefulShutdownTimeout: new(noTimeout),
		Controller: ctrlconfig.Controller{
			SkipNameValidation: new(true), // The previous inner manager used the same controller names.
			EnableWarmup:       new(true),
			CacheSyncTimeout:   2 * cfg.Cache.SyncTimeout.Duration, // The attempt's own time-out comes first, and names the cause.
		},
	})
	if err != nil {
		return nil, err
	}
	in := &inner{Manager: &deferringManager{mgr, a}, process: p, cfg: cfg, attempt: a}
	// It adds controllers too, which must not start while the live settings are still those of the configuration before.
	in.kinds = clusterclient.NewKindCache(in.Manager, func() cache.Options { return cacheOptions(cfg) })
	return mgr, errors.Join(setupCluster(in), setupDelivery(in))
}

// watchFailed ends an attempt that lacks a permission. Waiting for the timeout would only leave the fleet without controllers for longer.
func (a *attempt) watchFailed(ctx context.Context, reflector *toolscache.Reflector, err error) {
	toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
	a.lastWatchError.Store(&err)
	if !a.up.Load() && apierrors.IsForbidden(err) && time.Since(a.began) > permissionLag {
		a.fail(fmt.Errorf("%w; grant that permission, or change cache.namespaces", err))
	}
}

func (a *attempt) timedOut(cfg *configuration) error {
	late := fmt.Sprintf("their caches were not loaded within cache.syncTimeout (%s)", cfg.Cache.SyncTimeout.Duration)
	if cause := a.lastWatchError.Load(); cause != nil {
		return fmt.Errorf("%s: %w", late, *cause)
	}
	return errors.New(late + "; raise that, or clientConnection.qps")
}

// deferringManager collects the controllers that are added to it, so that an attempt can start them later.
type deferringManager struct {
	ctrl.Manager
	attempt *attempt
}

func (m *deferringManager) Add(runnable ctrlmanager.Runnable) error {
	if c, ok := runnable.(warmable); ok && !m.attempt.up.Load() {
		m.attempt.controllers = append(m.attempt.controllers, c)
		return nil
	}
	return m.Manager.Add(runnable)
}

// startedCache is a cache that the attempt starts, so its manager must not.
type startedCache struct{ cache.Cache }

// Start blocks until the manager stops, because a manager records no Events once its cache's Start has returned.
func (startedCache) Start(ctx context.Context) error {
	<-ctx.Done()
	return nil
}
