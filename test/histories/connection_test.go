package histories

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// connection is how one run of the manager reaches the API server.
//
// The clock stands still while goroutines run. So each event, each reconcile and each write first lets up to a millisecond
// pass, which gives them an order that follows from the seed. A read takes no time, because its caller may hold a lock,
// and the clock never moves while a goroutine waits for one.
type connection struct {
	api  *apiServer
	seed uint64
	// reconciles counts those that have begun.
	reconciles atomic.Int64
}

// delay lets the time pass that the nth step of the activity with that name takes.
func (c *connection) delay(name string, n int) {
	random := rand.NewPCG(c.seed, uint64(crc32.ChecksumIEEE([]byte(name)))<<32|uint64(n))
	time.Sleep(1 + time.Duration(random.Uint64()%uint64(time.Millisecond)))
}

// newInformer returns client-go's informer, fed by the API server in memory.
func (c *connection) newInformer(
	_ toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers,
) toolscache.SharedIndexInformer {
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			list := listOf(example)
			return list, c.api.List(ctx, list)
		},
		WatchFuncWithContext: func(_ context.Context, options metav1.ListOptions) (watch.Interface, error) {
			events := make(chan watch.Event)
			watcher := watch.NewProxyWatcher(events)
			go c.stream(example, must(strconv.Atoi(options.ResourceVersion)), events, watcher.StopChan())
			return watcher, nil
		},
	}
	return toolscache.NewSharedIndexInformer(listThenWatch{source}, example, resync, indexers)
}

type listThenWatch struct{ *toolscache.ListWatch }

// IsWatchListSemanticsUnSupported has an informer begin with a list.
func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

func listOf(example runtime.Object) client.ObjectList {
	gvk := must(apiutil.GVKForObject(example, kinds))
	gvk.Kind += "List"
	if _, partial := example.(*metav1.PartialObjectMetadata); partial {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(gvk)
		return list
	}
	return must(kinds.New(gvk)).(client.ObjectList)
}

// stream sends the changes of one kind that follow a resourceVersion.
func (c *connection) stream(example runtime.Object, version int, events chan<- watch.Event, stop <-chan struct{}) {
	kind := kindOf(example)
	for {
		next, nextVersion, wait := c.api.nextChange(kind, version)
		version = nextVersion
		if wait != nil {
			select {
			case <-wait:
				continue
			case <-stop:
				return
			}
		}
		c.delay(fmt.Sprintf("%T %s", example, kind), version)
		select {
		case events <- eventOf(example, next, version):
		case <-stop:
			return
		}
	}
}

func eventOf(example runtime.Object, c change, version int) watch.Event {
	switch {
	case c.before == nil:
		return watch.Event{Type: watch.Added, Object: copyAs(example, c.after)}
	case c.after != nil:
		return watch.Event{Type: watch.Modified, Object: copyAs(example, c.after)}
	}
	last := copyAs(example, c.before)
	last.SetResourceVersion(strconv.Itoa(version))
	return watch.Event{Type: watch.Deleted, Object: last}
}

// newQueue returns controller-runtime's queue. It gets no name, which spares it the timer of its metrics.
func (c *connection) newQueue(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) reconciler.Queue {
	queue := priorityqueue.New("", func(o *priorityqueue.Opts[reconcile.Request]) { o.RateLimiter = limiter })
	return &timedQueue{PriorityQueue: queue, connection: c, name: name}
}

type timedQueue struct {
	priorityqueue.PriorityQueue[reconcile.Request]
	connection *connection
	name       string
	taken      atomic.Int64
}

// AddWithOpts sorts the requests, which often come from a map.
func (q *timedQueue) AddWithOpts(options priorityqueue.AddOpts, requests ...reconcile.Request) {
	byName := func(a, b reconcile.Request) int { return strings.Compare(a.Name, b.Name) }
	q.PriorityQueue.AddWithOpts(options, slices.SortedFunc(slices.Values(requests), byName)...)
}

func (q *timedQueue) GetWithPriority() (request reconcile.Request, priority int, shutdown bool) {
	request, priority, shutdown = q.PriorityQueue.GetWithPriority()
	q.connection.reconciles.Add(1)
	q.connection.delay(q.name, int(q.taken.Add(1)))
	return request, priority, shutdown
}

// writer is a client whose writes go to the API server in memory.
type writer struct {
	client.Client
	*connection
}

// write carries out a write, unless the manager has died while it was under way.
func (c *connection) write(ctx context.Context, object client.Object, do func() error) error {
	c.delay(object.GetName(), len(c.api.changesAfter(0)))
	if err := ctx.Err(); err != nil {
		return err
	}
	return do()
}

func (w writer) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return w.write(ctx, object, func() error { return w.api.create(object) })
}

func (w writer) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	return w.write(ctx, object, func() error {
		return w.api.update(object, func(client.Object) (client.Object, error) { return clone(object), nil })
	})
}

func (w writer) Delete(ctx context.Context, object client.Object, opts ...client.DeleteOption) error {
	var uid *types.UID
	if preconditions := new(client.DeleteOptions).ApplyOptions(opts).Preconditions; preconditions != nil {
		uid = preconditions.UID
	}
	return w.write(ctx, object, func() error { return w.api.delete(object, uid) })
}

// Patch takes a merge patch.
func (w writer) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	return w.write(ctx, object, func() error {
		return w.api.update(object, func(stored client.Object) (client.Object, error) {
			return decodeLike(stored, must(jsonpatch.MergePatch(must(json.Marshal(stored)), must(patch.Data(object)))))
		})
	})
}

func (w writer) Status() client.SubResourceWriter {
	return statusWriter{w.Client.Status(), w.connection}
}

type statusWriter struct {
	client.SubResourceWriter
	*connection
}

// Patch takes a server-side apply. Each status has a single manager here, so the patch replaces it.
func (w statusWriter) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return w.write(ctx, object, func() error {
		return w.api.update(object, func(stored client.Object) (client.Object, error) {
			applied := must(decodeLike(stored, must(patch.Data(object))))
			field(stored, "Status").Set(field(applied, "Status"))
			if version := applied.GetResourceVersion(); version != "" {
				stored.SetResourceVersion(version)
			}
			return stored, nil
		})
	})
}
