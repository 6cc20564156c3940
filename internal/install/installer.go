package install

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// fieldManager is the server-side apply field manager for everything that a release or a provider ships.
	fieldManager = "tenderctl"
	// A wait asks again after shortestPause, and then ever less often. Most are for a CRD, which takes milliseconds.
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond
	// concurrentWrites limits how many objects of a kind are written at once.
	concurrentWrites = 16
	// namesShown is how many items of a list a message names.
	namesShown = 3
)

// Installer works on the manager in one namespace of a hub.
type Installer struct {
	Client    client.Client
	Discovery discovery.DiscoveryInterface
	Namespace string
	// Distribution is the version of Tender to install.
	Distribution Distribution
	// Timeout limits each wait.
	Timeout time.Duration
	// Progress receives a line for each step.
	Progress io.Writer
}

func (i *Installer) progressf(format string, args ...any) {
	fmt.Fprintf(i.Progress, format+"\n", args...)
}

// get returns the live object, or nil if the hub has no such object or kind.
func (i *Installer) get(ctx context.Context, ref Ref) (*unstructured.Unstructured, error) {
	mapping, err := i.Client.RESTMapper().RESTMapping(ref.GroupKind)
	if err == nil {
		live := &unstructured.Unstructured{}
		live.SetGroupVersionKind(mapping.GroupVersionKind)
		if err = i.Client.Get(ctx, ref.ObjectKey, live); err == nil {
			return live, nil
		}
	}
	if isAbsent(err) {
		return nil, nil
	}
	return nil, fmt.Errorf("reading %s: %w", ref, err)
}

// getInVersionOf is like get, but reads the object in the API version of obj if the hub serves it, so that their fields can be compared.
func (i *Installer) getInVersionOf(ctx context.Context, obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(obj.GroupVersionKind())
	if err := i.Client.Get(ctx, client.ObjectKeyFromObject(obj), live); err != nil {
		return i.get(ctx, refOf(obj))
	}
	return live, nil
}

// forEachObject calls do for every object of a kind, several at a time.
func (i *Installer) forEachObject(ctx context.Context, kind schema.GroupVersionKind, do func(context.Context, *unstructured.Unstructured) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		return page, i.Client.List(ctx, page, client.Limit(options.Limit), client.Continue(options.Continue))
	})
	pages.PageBufferSize = 1 // Objects may be large, and listing is faster than writing.
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentWrites)
	listErr := pages.EachListItem(ctx, metav1.ListOptions{}, func(obj runtime.Object) error {
		group.Go(func() error { return do(ctx, obj.(*unstructured.Unstructured)) })
		return nil
	})
	// A failed call cancels the listing, so its error comes first.
	return cmp.Or(group.Wait(), listErr)
}

// isAbsent reports whether an error says that the hub has no such object or kind.
func isAbsent(err error) bool { return apierrors.IsNotFound(err) || meta.IsNoMatchError(err) }

// poll calls pending until it returns an empty string or an error. Any other result describes what is being waited for, and is printed when it
// changes, unless the wait is very short.
func (i *Installer) poll(ctx context.Context, pending func() (string, error)) error {
	deadline, last := time.After(i.Timeout), ""
	for pause := shortestPause; ; pause = min(2*pause, longestPause) {
		what, err := pending()
		if what == "" || err != nil {
			return err
		}
		if what != last && pause == longestPause {
			i.progressf("  waiting: %s", what)
			last = what
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("after %s, %s\nRun the command again to continue, or allow more time with --timeout", i.Timeout, what)
		case <-time.After(pause):
		}
	}
}
