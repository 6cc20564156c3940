package manager

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// newInformer returns client-go's informer as a [sharingInformer], with a [drainingWatcher] for a watch of metadata.
func newInformer(source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	if _, ok := obj.(*metav1.PartialObjectMetadata); ok {
		metadata := toolscache.ToListerWatcherWithContext(source)
		source = &toolscache.ListWatch{
			ListWithContextFunc: metadata.ListWithContext,
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				watcher, err := metadata.WatchWithContext(ctx, options)
				if err != nil {
					return nil, err
				}
				return drainingWatcher{watcher}, nil
			},
		}
		indexers = nil // Nothing lists metadata by namespace, and a hub may have tens of thousands of Secrets.
	}
	return sharingInformer{toolscache.NewSharedIndexInformer(source, obj, resync, indexers)}
}

// sharingInformer lets each version of an object use the memory of the one before. See [shareWithLast].
type sharingInformer struct{ toolscache.SharedIndexInformer }

func (i sharingInformer) SetTransform(transform toolscache.TransformFunc) error {
	return i.SharedIndexInformer.SetTransform(func(obj any) (any, error) {
		if last, found, _ := i.GetStore().Get(obj); found {
			shareWithLast(obj, last)
		}
		return transform(obj)
	})
}

// drainingWatcher reads the remaining events of a stopped watch. controller-runtime filters a metadata watch in a goroutine that blocks until
// its last event is read, so each rebuild would otherwise leak one.
type drainingWatcher struct{ watch.Interface }

func (w drainingWatcher) Stop() {
	w.Interface.Stop()
	go func() {
		for open := true; open; {
			_, open = <-w.ResultChan()
		}
	}()
}
