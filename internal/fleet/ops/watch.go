package ops

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Watch keeps the objects of one kind up to date, also across a restart of the API server. It never blocks a reader.
type Watch[T any] struct {
	store   toolscache.Store
	synced  atomic.Bool
	refusal atomic.Pointer[Refusal]
}

// Refusal says that the user may not list, or may not watch, a kind.
type Refusal struct {
	Verb string
	Err  error
}

// StartWatch watches those objects of a list's kind that a filter picks, until ctx ends. A nil filter picks none.
// changed is called after each change of what the Watch's methods return.
func StartWatch[T any, P PointerTo[T]](ctx context.Context, f Fleet, list client.ObjectList, filter *Filter, changed func()) *Watch[T] {
	w := &Watch[T]{store: toolscache.NewStore(toolscache.MetaNamespaceKeyFunc)}
	if filter == nil {
		w.synced.Store(true)
		return w
	}
	prepare := func(raw metav1.ListOptions) (client.ObjectList, client.ListOption) {
		options := filter.in(f.Namespace)
		options.Raw, options.Limit, options.Continue = &raw, raw.Limit, raw.Continue
		return list.DeepCopyObject().(client.ObjectList), options
	}
	note := func(verb string, err error) {
		switch {
		case apierrors.IsForbidden(err) && filter.Optional:
			w.synced.Store(true)
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			w.refusal.Store(&Refusal{Verb: verb, Err: err})
		case err == nil && verb == "watch" && w.Refusal() != nil: // A list that works says nothing about the right to watch.
			w.refusal.Store(nil)
		default:
			return
		}
		changed()
	}
	var controller toolscache.Controller
	w.store, controller = toolscache.NewInformerWithOptions(toolscache.InformerOptions{
		ObjectType: P(new(T)), Transform: dropUnused,
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
		},
		ListerWatcher: &toolscache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
				result, options := prepare(raw)
				err := f.List(ctx, result, options)
				note("list", err)
				return result, err
			},
			WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
				kind, options := prepare(raw)
				watcher, err := f.Watch(ctx, kind, options)
				if raw.SendInitialEvents == nil || err == nil { // A list follows if the server cannot stream one.
					note("watch", err)
				}
				return watcher, err
			},
		},
	})
	go controller.RunWithContext(logr.NewContext(ctx, logr.Discard())) // The caller tells of failures.
	go func() {
		if toolscache.WaitForCacheSync(ctx.Done(), controller.HasSynced) {
			w.synced.Store(true)
			changed()
		}
	}()
	return w
}

func dropUnused(obj any) (any, error) {
	if so, ok := obj.(*fleetv1.SyncedObject); ok {
		for i := range so.ManagedFields {
			so.ManagedFields[i].FieldsV1 = nil // GitOpsOwner needs the managers' names.
		}
	} else if obj, ok := obj.(metav1.Object); ok {
		obj.SetManagedFields(nil)
	}
	if stored, ok := obj.(*fleetv1.SyncedObjectRevision); ok {
		stored.Spec.Content = nil // A diff reads the two that it needs.
	}
	return obj, nil
}

// Synced reports whether the first list has arrived.
func (w *Watch[T]) Synced() bool { return w.synced.Load() }

// Refusal is nil unless the user lacks a right at present.
func (w *Watch[T]) Refusal() *Refusal { return w.refusal.Load() }

// List returns shallow copies of the objects, in order of namespace and name.
func (w *Watch[T]) List() []T {
	stored := w.store.List()
	slices.SortFunc(stored, func(a, b any) int { return inOrder(a.(metav1.Object), b.(metav1.Object)) })
	objects := make([]T, len(stored))
	for i, obj := range stored {
		objects[i] = *obj.(*T)
	}
	return objects
}

// Get returns an object, which must not be changed, or nil.
func (w *Watch[T]) Get(namespace, name string) *T {
	obj, _, _ := w.store.GetByKey(namespace + "/" + name)
	typed, _ := obj.(*T)
	return typed
}
