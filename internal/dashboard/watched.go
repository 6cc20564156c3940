package dashboard

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/fleet/ops"
)

// renewable is a watch of any kind.
type renewable interface {
	renew()
	behind() bool
}

// watched is the objects of one kind in one namespace. what names them in a notice.
type watched[T any] struct {
	what, namespace string
	start           func() (*ops.Watch[T], context.CancelFunc)

	mu sync.Mutex
	// running is the newest watch, which stop ends. shown is an earlier one until that has listed the objects.
	running, shown *ops.Watch[T]
	stop           context.CancelFunc
}

// startWatch needs the server's lock.
func startWatch[T any, P ops.PointerTo[T]](s *server, list client.ObjectList, what, namespace string, filter *ops.Filter) *watched[T] {
	w := &watched[T]{what: what, namespace: namespace}
	w.start = func() (*ops.Watch[T], context.CancelFunc) {
		ctx, stop := context.WithCancel(s.ctx)
		return ops.StartWatch[T, P](ctx, s.Fleet.In(namespace), list, filter, func() { s.changes.Add(1) }), stop
	}
	w.running, w.stop = w.start()
	w.shown = w.running
	s.watches = append(s.watches, w)
	return w
}

func (w *watched[T]) renew() {
	w.current()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stop()
	w.running, w.stop = w.start()
}

// current returns the watch to read, and whether that is the running one.
func (w *watched[T]) current() (*ops.Watch[T], bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running.Synced() || forbiddenVerb(w.running) != "" {
		w.shown = w.running
	}
	return w.shown, w.shown == w.running
}

func (w *watched[T]) behind() bool {
	_, running := w.current()
	return !running
}

// List returns shallow copies of the objects.
func (w *watched[T]) List() []T {
	watch, _ := w.current()
	return watch.List()
}

// Get returns an object, which must not be changed, or nil.
func (w *watched[T]) Get(name string) *T {
	watch, _ := w.current()
	return watch.Get(w.namespace, name)
}

func forbiddenVerb[T any](watch *ops.Watch[T]) string {
	if refusal := watch.Refusal(); refusal != nil && apierrors.IsForbidden(refusal.Err) {
		return refusal.Verb
	}
	return ""
}

// notice says why the objects cannot be read, or is empty.
func (w *watched[T]) notice() string {
	watch, _ := w.current()
	verb := forbiddenVerb(watch)
	if verb == "" {
		return ""
	}
	return fmt.Sprintf("You may not %s %s in the namespace %s. Ask for the rights to list and watch them.", verb, w.what, w.namespace)
}

func (w *watched[T]) loading() bool {
	watch, _ := w.current()
	return !watch.Synced() && forbiddenVerb(watch) == ""
}
