package manager

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// pageSize limits how many objects are in memory with their full metadata at once.
const pageSize = 250

// newInformer returns client-go's informer. It saves memory for the kinds of which a hub may have tens of thousands.
func newInformer(source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	if _, ok := obj.(*metav1.PartialObjectMetadata); ok {
		metadata := metadataSource{toolscache.ToListerWatcherWithContext(source)}
		source = &toolscache.ListWatch{ListWithContextFunc: metadata.list, WatchFuncWithContext: metadata.watch}
		indexers = nil // Nothing lists metadata by namespace.
	}
	return sharingInformer{toolscache.NewSharedIndexInformer(source, obj, resync, indexers)}
}

// sharingInformer gives a new version of an object the spec and the labels of the cached one, if they are equal. What was derived from
// them points into their memory, so each status write would otherwise leave a second copy behind.
type sharingInformer struct{ toolscache.SharedIndexInformer }

// SetTransform adds the sharing to the cache's own transform.
func (i sharingInformer) SetTransform(transform toolscache.TransformFunc) error {
	return i.SharedIndexInformer.SetTransform(func(obj any) (any, error) {
		switch next := obj.(type) {
		case *fleetv1.Cluster:
			if last, cached := cachedVersion(i.GetStore(), next); cached {
				keepIfEqual(&next.Spec, last.Spec)
				keepIfEqual(&next.Labels, last.Labels)
			}
		case *fleetv1.SyncedObject:
			if last, cached := cachedVersion(i.GetStore(), next); cached {
				keepIfEqual(&next.Spec, last.Spec)
			}
		}
		return transform(obj)
	})
}

// cachedVersion returns the earlier version of an object, if the store has one.
func cachedVersion[T client.Object](store toolscache.Store, obj T) (T, bool) {
	stored, _, _ := store.Get(obj)
	last, cached := stored.(T)
	return last, cached && last.GetResourceVersion() != obj.GetResourceVersion()
}

func keepIfEqual[T any](next *T, last T) {
	if reflect.DeepEqual(*next, last) {
		*next = last
	}
}

type metadataSource struct {
	toolscache.ListerWatcherWithContext
}

// list slims each page as it arrives. Where the API server cannot stream a list, an informer would otherwise get all objects in one response,
// and the metadata of a Secret may hold a copy of its data.
func (s metadataSource) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	pages := pager.ListPager{PageSize: pageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := s.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			_, err := slim(item)
			return err
		})
	}}
	// With no resourceVersion, the list is at least as new as any that the informer could ask for.
	all, _, err := pages.ListWithAlloc(ctx, metav1.ListOptions{})
	return all, err
}

func (s metadataSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	watcher, err := s.WatchWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return drainingWatcher{watcher}, nil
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
