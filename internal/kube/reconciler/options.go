// Package reconciler has the options that the manager gives every controller, and helpers for their queues and metrics.
package reconciler

import (
	"context"
	"slices"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Queue is a controller's work queue.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Options are the settings that every controller takes in SetupWithManager.
type Options struct {
	// Name is the controller's name under `controllers:`, and in logs and metrics.
	Name string
	// Controller holds the controller's concurrency and logger.
	Controller controller.Options
	// Namespaces are those that the manager's cache has. It has all if there are none.
	Namespaces []string
	// WatchFilter, if set, limits the controller to the Clusters whose watch-filter label has this value.
	WatchFilter string
	// Reloads returns a channel that receives after each change of a live field, until ctx ends.
	Reloads func(ctx context.Context) <-chan struct{}
}

// Covers reports whether the manager's cache has a namespace. Reading any other from it is an error.
func (o Options) Covers(namespace string) bool {
	return len(o.Namespaces) == 0 || slices.Contains(o.Namespaces, namespace)
}

// Watches reports whether this manager is responsible for a Cluster, according to its watch filter.
func (o Options) Watches(cluster client.Object) bool {
	return o.WatchFilter == "" || cluster.GetLabels()[fleetv1.WatchFilterLabel] == o.WatchFilter
}

// OnStart is a source that calls enqueue once, as its controller starts.
func OnStart(enqueue func(context.Context, Queue)) source.Source {
	return source.Func(func(ctx context.Context, queue Queue) error {
		enqueue(ctx, queue)
		return nil
	})
}

// AfterWarmup is a task that starts with the controllers' workers, once all their watches have synced.
// It therefore never acts on a configuration that is rolled back.
type AfterWarmup func(context.Context) error

// Start implements manager.Runnable.
func (task AfterWarmup) Start(ctx context.Context) error { return task(ctx) }

// Warmup has nothing to prepare. The manager delays every task that has this method.
func (AfterWarmup) Warmup(context.Context) error { return nil }

// OnReload is a source that calls requeue after each change of a live field.
func (o Options) OnReload(requeue func(context.Context, Queue)) source.Source {
	return source.Func(func(ctx context.Context, queue Queue) error {
		reloads := o.Reloads(ctx)
		go func() {
			for {
				select {
				case <-ctx.Done():
					return
				case <-reloads:
					requeue(ctx, queue)
				}
			}
		}()
		return nil
	})
}
