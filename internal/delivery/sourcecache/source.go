package sourcecache

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Source returns a controller source that calls enqueue for each change. It keeps the controller from starting until every
// SyncedObject has been parsed, because one that is missing would look deleted.
func (c *Cache) Source(enqueue func(context.Context, Change, queue)) source.SyncingSource {
	return &changeSource{c, enqueue}
}

type changeSource struct {
	cache   *Cache
	enqueue func(context.Context, Change, queue)
}

func (s *changeSource) String() string { return "the parsed SyncedObjects" }

func (s *changeSource) Start(ctx context.Context, q queue) error {
	s.cache.changes.Subscribe(ctx, func(change Change) {
		select {
		case <-s.cache.synced:
			s.enqueue(ctx, change, q)
		default: // The controller has not started, and its own watches enqueue every object for it.
		}
	})
	return nil
}

func (s *changeSource) WaitForSync(ctx context.Context) error {
	select {
	case <-s.cache.synced:
		return nil
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("waiting for the list of SyncedObjects: %w", ctx.Err())
		}
		return nil
	}
}
