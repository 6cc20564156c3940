package clusterclient

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// cacheSyncTimeout is how long reads wait for a new cache to load. After that they fail at once, until it has loaded.
const cacheSyncTimeout = 30 * time.Second

// errCRDChanged reports that a kind's CRD changed during a read. The read should be retried.
var errCRDChanged = errors.New("the kind's CRD changed while it was read")

// store caches one kind. It is separate from the manager's cache, where a kind that the manager is not allowed to list would block every controller.
type store struct {
	cache.Cache
	crd  string
	stop context.CancelFunc
	// starting is done once the cache has loaded, has timed out, or has been denied access.
	starting context.Context
	loaded   atomic.Bool
	failure  atomic.Pointer[error]
}

func (k *KindCache) startStore(ctx context.Context, kind schema.GroupVersionKind, definition *Definition) (*store, error) {
	running, stop := context.WithCancel(context.Background())
	starting, stopWaiting := context.WithTimeout(running, cacheSyncTimeout)
	s := &store{crd: definition.CRD, stop: stop, starting: starting}

	options := k.options()
	options.Scheme, options.HTTPClient, options.Mapper = k.mgr.GetScheme(), k.mgr.GetHTTPClient(), mapper(kind, definition)
	options.DefaultWatchErrorHandler = func(ctx context.Context, reflector *toolscache.Reflector, err error) {
		s.failure.Store(&err)
		if apierrors.IsForbidden(err) {
			stopWaiting()
		}
		toolscache.DefaultWatchErrorHandler(ctx, reflector, err)
	}
	err := s.build(ctx, k, kind, options)
	if err == nil {
		err = k.mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
			defer context.AfterFunc(ctx, stop)()
			go func() {
				defer stopWaiting()
				if s.WaitForCacheSync(running) {
					s.loaded.Store(true)
					if starting.Err() != nil { // Earlier reads have failed, so reconcile their Clusters again.
						k.groupChanged(kind.Group)
					}
				}
			}()
			return s.Start(log.IntoContext(running, k.mgr.GetLogger()))
		}))
	}
	if err != nil {
		stopWaiting()
		stop()
		return nil, err
	}
	return s, nil
}

func mapper(kind schema.GroupVersionKind, definition *Definition) meta.RESTMapper {
	resource, scope := kind.GroupVersion().WithResource(definition.Resource), meta.RESTScopeRoot
	if definition.Namespaced {
		scope = meta.RESTScopeNamespace
	}
	mapper := meta.NewDefaultRESTMapper([]schema.GroupVersion{kind.GroupVersion()})
	mapper.AddSpecific(kind, resource, resource, scope)
	return mapper
}

func (s *store) build(ctx context.Context, k *KindCache, kind schema.GroupVersionKind, options cache.Options) (err error) {
	if s.Cache, err = cache.New(k.mgr.GetConfig(), options); err != nil {
		return err
	}
	informer, err := s.GetInformer(ctx, Object(kind, client.ObjectKey{}))
	if err != nil {
		return err
	}
	// No read succeeds before the cache has loaded, so nobody has missed the objects of the initial list.
	changes := source.Informer{Informer: informer, Handler: onChange(func(_, obj client.Object) {
		for _, tracker := range k.trackers {
			tracker.objectChanged(reference{kind.GroupKind(), client.ObjectKeyFromObject(obj)})
		}
	})}
	return changes.Start(context.Background(), nil) // It needs no queue, because each tracker has its own.
}

// waitUntilLoaded waits until the cache can be read, or returns why it cannot.
func (s *store) waitUntilLoaded(ctx context.Context, kind schema.GroupKind) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-s.starting.Done():
	}
	switch failure := s.failure.Load(); {
	case s.loaded.Load():
		return nil
	case failure != nil:
		return fmt.Errorf("watching %s: %w", kind, *failure)
	case errors.Is(s.starting.Err(), context.DeadlineExceeded):
		return fmt.Errorf("the API server has not listed %s within %s", kind, cacheSyncTimeout)
	}
	return errCRDChanged
}

// Object returns an empty object with the given kind, namespace and name.
func Object(kind schema.GroupVersionKind, key client.ObjectKey) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	obj.SetNamespace(key.Namespace)
	obj.SetName(key.Name)
	return obj
}
