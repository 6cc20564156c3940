package reconciler

import (
	"context"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Borrow wraps a cache that outlives the controller that watches it. A source never removes its handler, which would
// keep the stopped controller and all its caches in memory. The result removes the handler when the source stops.
func Borrow(lender cache.Cache) cache.Cache { return borrowedCache{lender} }

type borrowedCache struct{ cache.Cache }

func (c borrowedCache) GetInformer(ctx context.Context, kind client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	informer, err := c.Cache.GetInformer(ctx, kind, options...)
	return borrowedInformer{informer, func(remove func()) { context.AfterFunc(ctx, remove) }}, err
}

type borrowedInformer struct {
	cache.Informer
	whenStopped func(func())
}

func (i borrowedInformer) AddEventHandlerWithOptions(
	handler toolscache.ResourceEventHandler, options toolscache.HandlerOptions,
) (toolscache.ResourceEventHandlerRegistration, error) {
	registration, err := i.Informer.AddEventHandlerWithOptions(handler, options)
	if err == nil {
		i.whenStopped(func() { _ = i.RemoveEventHandler(registration) }) // It fails only for another informer's registration.
	}
	return registration, err
}
