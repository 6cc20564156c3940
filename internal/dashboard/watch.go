package dashboard

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/history"
	"github.com/tenderfleet/tender/internal/fleet/freshness"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/manifests"
)

// hubWatch has all that is watched on the hub.
type hubWatch struct {
	ctx     context.Context
	options Options
	// changes counts the changes of anything that a page may show.
	changes atomic.Int64
	away    atomic.Value
	// configMaps are the manager's own, by name. Each has a watch, because a Role may name the ones that it allows.
	configMaps map[string]*watched[corev1.ConfigMap]

	mu     sync.Mutex
	fleets map[string]*fleetWatch
}

func watchHub(ctx context.Context, options Options) *hubWatch {
	// The page tells of failures, so client-go need not log them.
	h := &hubWatch{ctx: logr.NewContext(ctx, logr.Discard()), options: options, fleets: map[string]*fleetWatch{}}
	h.configMaps = map[string]*watched[corev1.ConfigMap]{}
	for _, name := range []string{manifests.ConfigMap, configstatus.ConfigMap, history.ConfigMap} {
		h.configMaps[name] = startWatch[corev1.ConfigMap](h, &corev1.ConfigMapList{}, "the ConfigMap "+name, options.ManagerNamespace,
			client.MatchingFields{metav1.ObjectNameField: name})
	}
	_, _ = h.fleet(options.Namespace)
	go h.ping()
	return h
}

// ping notices a hub that is away. A watch on a link that has died would only be quiet.
func (h *hubWatch) ping() {
	const interval, timeout = 2 * time.Second, 10 * time.Second
	for ; h.ctx.Err() == nil; time.Sleep(interval) {
		ctx, cancel := context.WithTimeout(h.ctx, timeout)
		why := ""
		if err := h.options.Ping(ctx); err != nil {
			why = err.Error()
		}
		if cancel(); why != h.whyAway() {
			h.away.Store(why)
			h.changes.Add(1)
		}
	}
}

func (h *hubWatch) whyAway() string {
	why, _ := h.away.Load().(string)
	return why
}

// fleet returns the watches of a namespace, which it starts when they are first asked for.
func (h *hubWatch) fleet(namespace string) (*fleetWatch, error) {
	if namespace = cmp.Or(namespace, h.options.Namespace); len(validation.IsDNS1123Label(namespace)) > 0 {
		return nil, userError{http.StatusBadRequest, fmt.Sprintf("%.70q cannot be a namespace.", namespace)}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.fleets[namespace] == nil {
		// The SyncedObjects that Tender generates are as many as the Clusters, whose statuses tell all about them.
		onlyWritten := client.MatchingLabelsSelector{Selector: view.WrittenByUsers()}
		h.fleets[namespace] = &fleetWatch{
			namespace:  namespace,
			clusters:   startWatch[fleetv1.Cluster](h, &fleetv1.ClusterList{}, "Clusters", namespace),
			objects:    startWatch[fleetv1.SyncedObject](h, &fleetv1.SyncedObjectList{}, "SyncedObjects", namespace, onlyWritten),
			revisions:  startWatch[fleetv1.SyncedObjectRevision](h, &fleetv1.SyncedObjectRevisionList{}, "SyncedObjectRevisions", namespace),
			strategies: startWatch[fleetv1.RolloutStrategy](h, &fleetv1.RolloutStrategyList{}, "RolloutStrategies", namespace),
		}
		go h.followFreshness(h.fleets[namespace])
	}
	return h.fleets[namespace], nil
}

// followFreshness notices a manager that no longer writes a namespace's statuses, which changes none of them.
func (h *hubWatch) followFreshness(f *fleetWatch) {
	const interval = 2 * time.Second
	wait.UntilWithContext(h.ctx, func(ctx context.Context) {
		report := h.options.Freshness.Fleet(ctx, f.clusters.list(), f.namespace)
		if last := f.freshness.Swap(&report); last == nil || !slices.Equal(last.Warnings(), report.Warnings()) {
			h.changes.Add(1)
		}
	}, interval)
}

// fleetWatch has the objects of one namespace.
type fleetWatch struct {
	namespace  string
	clusters   *watched[fleetv1.Cluster]
	objects    *watched[fleetv1.SyncedObject]
	revisions  *watched[fleetv1.SyncedObjectRevision]
	strategies *watched[fleetv1.RolloutStrategy]
	freshness  atomic.Pointer[freshness.Report]
	secrets    secretValuesCache
}

func (f *fleetWatch) notices() []string {
	return slices.DeleteFunc([]string{f.clusters.notice(), f.objects.notice(), f.revisions.notice(), f.strategies.notice()},
		func(notice string) bool { return notice == "" })
}

// read returns the Clusters and the SyncedObjects, which must not be changed.
func (f *fleetWatch) read() ([]fleetv1.Cluster, []fleetv1.SyncedObject, error) {
	if f.clusters.loading() || f.objects.loading() {
		return nil, nil, errLoading
	}
	clusters, objects := f.clusters.list(), f.objects.list()
	view.AddPendingOffers(clusters, objects)
	return clusters, objects, nil
}

// watched is the objects of one kind. Unlike controller-runtime's cache, it never blocks a reader, and tells why it has nothing.
type watched[T any] struct {
	store      cache.Store
	controller cache.Controller
	refusal    atomic.Value
}

// startWatch starts to watch the objects of a list's kind. what names them in a notice.
func startWatch[T any](h *hubWatch, list client.ObjectList, what, namespace string, filters ...client.ListOption) *watched[T] {
	w := &watched[T]{}
	prepare := func(raw metav1.ListOptions) (client.ObjectList, client.ListOption) {
		options := &client.ListOptions{Namespace: namespace, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue}
		return list.DeepCopyObject().(client.ObjectList), options.ApplyOptions(filters)
	}
	note := func(verb string, err error) {
		refusal := ""
		if apierrors.IsForbidden(err) {
			refusal = fmt.Sprintf("You may not %s %s in the namespace %s. Ask for the rights to list and watch them.", verb, what, namespace)
		} else if meta.IsNoMatchError(err) {
			refusal = fmt.Sprintf("This hub has no %s, because its Tender is older. See tenderctl upgrade plan.", what)
		}
		// A list that works says nothing about the right to watch.
		if (refusal != "" || err == nil && verb == "watch") && w.refusal.Swap(refusal) != refusal {
			h.changes.Add(1)
		}
	}
	changed := func(any) { h.changes.Add(1) }
	w.store, w.controller = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: any(new(T)).(runtime.Object), Transform: dropUnused,
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: changed, UpdateFunc: func(_, obj any) { changed(obj) }, DeleteFunc: changed},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
				result, options := prepare(raw)
				err := h.options.Hub.List(ctx, result, options)
				note("list", err)
				return result, err
			},
			WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
				kind, options := prepare(raw)
				watcher, err := h.options.Hub.Watch(ctx, kind, options)
				if raw.SendInitialEvents == nil || err == nil { // A list follows if the server cannot stream one.
					note("watch", err)
				}
				return watcher, err
			},
		},
	})
	go w.controller.RunWithContext(h.ctx)
	go func() {
		cache.WaitForCacheSync(h.ctx.Done(), w.controller.HasSynced)
		h.changes.Add(1)
	}()
	return w
}

func dropUnused(obj any) (any, error) {
	switch obj := obj.(type) {
	case *fleetv1.Cluster:
		obj.ManagedFields, obj.Annotations = nil, nil
	case *fleetv1.SyncedObjectRevision:
		obj.Spec.Content = nil // A diff reads the two that it needs.
	}
	return obj, nil
}

// notice says why the objects cannot be read, or is empty.
func (w *watched[T]) notice() string {
	refusal, _ := w.refusal.Load().(string)
	return refusal
}

func (w *watched[T]) loading() bool { return !w.controller.HasSynced() && w.notice() == "" }

// list returns shallow copies of the objects, in order of name.
func (w *watched[T]) list() []T {
	stored := w.store.List()
	slices.SortFunc(stored, func(a, b any) int { return strings.Compare(a.(client.Object).GetName(), b.(client.Object).GetName()) })
	objects := make([]T, len(stored))
	for i, obj := range stored {
		objects[i] = *obj.(*T)
	}
	return objects
}

// get returns an object, which must not be changed, or nil.
func (w *watched[T]) get(namespace, name string) *T {
	obj, _, _ := w.store.GetByKey(namespace + "/" + name)
	typed, _ := obj.(*T)
	return typed
}
