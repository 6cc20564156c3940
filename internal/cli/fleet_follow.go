package cli

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// followInterval is the least time between two checks, so that the thousands of changes of a rollout cause only a few.
	followInterval = 250 * time.Millisecond
	// longestRecheckDelay bounds the backoff of a check that returns errRecheck.
	longestRecheckDelay = 15 * time.Second
)

// errRecheck is returned by a check that depends on objects which are not followed, to be called again even if nothing changes.
var errRecheck = errors.New("check again later")

// watchedKinds has an empty object for each kind to watch. If the object has a name, only that one is watched.
type watchedKinds []client.Object

// follow caches some of a fleet's objects, and calls check once at the start and again after they change. It returns when check is
// done or fails, or when the context ends.
func (a *app) follow(ctx context.Context, f fleet, kinds watchedKinds, check func(client.Reader) (done bool, err error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cached, err := a.newWatchCache(f, kinds, stop)
	if err != nil {
		return err
	}
	changed := make(chan struct{}, 1)
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	for _, kind := range kinds {
		informer, err := cached.GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { signal() }, UpdateFunc: func(_, _ any) { signal() }, DeleteFunc: func(any) { signal() },
		}); err != nil {
			return err
		}
	}
	go func() { stop(cached.Start(ctx)) }()
	cached.WaitForCacheSync(ctx)

	recheckDelay := time.Second
	for limiter := rate.NewLimiter(rate.Every(followInterval), 1); limiter.Wait(ctx) == nil; {
		var recheck <-chan time.Time
		if done, err := check(cached); errors.Is(err, errRecheck) {
			recheck = time.After(recheckDelay)
		} else if ctx.Err() == nil && (done || err != nil) {
			return err
		}
		select {
		case <-changed:
		case <-recheck:
			recheckDelay = min(2*recheckDelay, longestRecheckDelay)
		case <-ctx.Done():
		}
	}
	<-ctx.Done() // The limiter gives up just before a deadline.
	return context.Cause(ctx)
}

// newWatchCache returns a cache that survives a restart of the API server. It calls refused if the user may not read the objects.
func (a *app) newWatchCache(f fleet, kinds watchedKinds, refused func(error)) (cache.Cache, error) {
	restConfig, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	options := cache.Options{
		Scheme: f.Scheme(), Mapper: f.RESTMapper(),
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject:         map[client.Object]cache.ByObject{},
		DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) {
			if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
				refused(err)
			}
		},
	}
	if f.namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{f.namespace: {}}
	}
	for _, kind := range kinds {
		if name := kind.GetName(); name != "" {
			options.ByObject[kind] = cache.ByObject{Field: fields.OneTermEqualSelector("metadata.name", name)}
		}
	}
	return cache.New(restConfig, options)
}
