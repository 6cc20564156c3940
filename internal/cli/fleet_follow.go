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
	// followInterval is the least time between two checks. It gathers the thousands of changes of a rollout into a few.
	followInterval = 250 * time.Millisecond
	// longestRecheckDelay bounds the backoff of a check that returns errRecheck.
	longestRecheckDelay = 15 * time.Second
)

// errRecheck is returned by a check that depends on objects which are not followed, to be called again even if nothing changes.
var errRecheck = errors.New("check again later")

// followed are the kinds to follow. An object that has a name stands for that one alone.
type followed []client.Object

// follow keeps a copy of some of a fleet's objects, and calls check at first and after they
// change. It returns when check is done or fails, or with the cause of the context's end.
func (a *app) follow(ctx context.Context, f fleet, kinds followed, check func(client.Reader) (done bool, err error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	mirror, err := a.mirror(f, kinds, stop)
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
		informer, err := mirror.GetInformer(ctx, kind)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { signal() }, UpdateFunc: func(_, _ any) { signal() }, DeleteFunc: func(any) { signal() },
		}); err != nil {
			return err
		}
	}
	go func() { stop(mirror.Start(ctx)) }()
	mirror.WaitForCacheSync(ctx)

	recheckDelay := time.Second
	for pace := rate.NewLimiter(rate.Every(followInterval), 1); pace.Wait(ctx) == nil; {
		var recheck <-chan time.Time
		if done, err := check(mirror); errors.Is(err, errRecheck) {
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

// mirror returns a cache that outlasts a hub's restart, and calls refused if it may not read.
func (a *app) mirror(f fleet, kinds followed, refused func(error)) (cache.Cache, error) {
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
