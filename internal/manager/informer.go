package manager

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
)

// pageSize bounds how many objects' whole metadata is in memory at once.
const pageSize = 250

// newInformer is client-go's, made leaner for metadata, of which a hub may have tens of thousands of Secrets'.
func newInformer(source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	if _, ok := obj.(*metav1.PartialObjectMetadata); ok {
		metadata := metadataSource{toolscache.ToListerWatcherWithContext(source)}
		source = &toolscache.ListWatch{ListWithContextFunc: metadata.list, WatchFuncWithContext: metadata.watch}
		indexers = nil // Nothing lists metadata by namespace.
	}
	return toolscache.NewSharedIndexInformer(source, obj, resync, indexers)
}

type metadataSource struct {
	toolscache.ListerWatcherWithContext
}

// list slims each page as it comes. Where the API server cannot stream a list, an
// informer takes it in one answer, which for Secrets may hold a copy of all their data.
func (s metadataSource) list(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &internalversion.List{} // It holds pointers, which the informer keeps as they are.
	for {
		// With no resourceVersion, the answer is as new as any that the informer could ask for.
		answer, err := s.ListWithContext(ctx, metav1.ListOptions{Limit: pageSize, Continue: all.Continue})
		if err != nil {
			return nil, err
		}
		page := answer.(*metav1.PartialObjectMetadataList)
		for _, item := range page.Items {
			slimObject(&item)
			all.Items = append(all.Items, &item)
		}
		if all.ListMeta = page.ListMeta; all.Continue == "" {
			return all, nil
		}
	}
}

func (s metadataSource) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	watcher, err := s.WatchWithContext(ctx, options)
	if err != nil {
		return nil, err
	}
	return drainingWatcher{watcher}, nil
}

// drainingWatcher takes the last event off a stopped watch. controller-runtime
// filters a watch of metadata in a goroutine that would wait for ever to deliver it, one more after each rebuild.
type drainingWatcher struct{ watch.Interface }

func (w drainingWatcher) Stop() {
	w.Interface.Stop()
	go func() {
		for open := true; open; {
			_, open = <-w.ResultChan()
		}
	}()
}
