package reconciler

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Follow calls put for each object of a kind and for each change of one. It returns once the existing objects have been put.
func Follow[T client.Object](ctx context.Context, informers cache.Informers, kind T, put func(object T, deleted bool)) error {
	informer, err := informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	registration, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { put(object.(T), false) },
		UpdateFunc: func(_, object any) { put(object.(T), false) },
		DeleteFunc: func(object any) { put(deletedObject[T](object), true) },
	})
	if err != nil {
		return fmt.Errorf("watching %T: %w", kind, err)
	}
	toolscache.WaitForCacheSync(ctx.Done(), registration.HasSynced)
	return ctx.Err()
}

// deletedObject returns the object that an informer reports as deleted.
func deletedObject[T client.Object](reported any) T {
	if tombstone, ok := reported.(toolscache.DeletedFinalStateUnknown); ok {
		reported = tombstone.Obj
	}
	return reported.(T)
}
