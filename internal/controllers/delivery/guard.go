package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/bundle"
	"github.com/tenderfleet/tender/internal/catalog"
	"github.com/tenderfleet/tender/internal/controllers"
	"github.com/tenderfleet/tender/internal/feedback"
)

// thaw is how often a frozen index is looked at again.
const thaw = 5 * time.Second

// frozenError names what is being deleted.
type frozenError string

func (e frozenError) Error() string {
	return string(e) + " is being deleted, so the index is frozen and the cluster keeps what it has: delivery resumes once it is back"
}

var errLookAgain = errors.New("a removal waits until the cache is known to have every SyncedObject")

// guard asks the API server itself before the cache's word changes an index. One
// answer serves every cluster of a namespace whose inputs are older than it.
type guard struct {
	uncached client.Reader
	catalog  *catalog.Catalog

	mu         sync.Mutex
	namespaces map[string]*answers
}

// answers are the last about one namespace.
type answers struct {
	// touched is when a Cluster was last relabelled, or a syncable Secret last went.
	touched atomic.Pointer[time.Time]

	mu       sync.Mutex
	asked    time.Time
	teardown string
	// listed is when its SyncedObjects were last listed, and complete when the catalog was found to have them all.
	listed, complete time.Time
}

func newGuard(uncached client.Reader, catalog *catalog.Catalog) *guard {
	return &guard{uncached: uncached, catalog: catalog, namespaces: map[string]*answers{}}
}

func (g *guard) about(namespace string) *answers {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.namespaces[namespace] == nil {
		g.namespaces[namespace] = &answers{}
		g.namespaces[namespace].touched.Store(&time.Time{})
	}
	return g.namespaces[namespace]
}

// touch notes a change that the catalog does not see, and that may take something from a cluster.
func (g *guard) touch(namespace string) { g.about(namespace).touched.Store(new(time.Now())) }

// check returns a frozenError during a teardown, and errLookAgain if a removal may rest on a cache that is behind.
func (g *guard) check(ctx context.Context, namespace string, view catalog.View, record *feedback.Record, releases []bundle.Release) error {
	a, since := g.about(namespace), view.Changed
	loses, removes := stakes(record, releases)
	if loses {
		since = slices.MaxFunc([]time.Time{since, view.Shrunk, *a.touched.Load()}, time.Time.Compare)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.asked.After(since) || a.teardown != "" && time.Since(a.asked) >= thaw {
		now := time.Now()
		teardown, err := controllers.Teardown(ctx, g.uncached, namespace)
		if err != nil {
			return err
		}
		a.asked, a.teardown = now, teardown
	}
	switch {
	case a.teardown != "":
		return frozenError(a.teardown)
	case !removes:
		return nil
	case !a.listed.After(since):
		now := time.Now()
		if err := g.catalogHasAll(ctx, namespace); err != nil {
			return err
		}
		a.listed, a.complete = now, time.Now()
	}
	if view.At.Before(a.complete) {
		return errLookAgain
	}
	return nil
}

// stakes says whether the new releases may take anything from the cluster, and whether they begin a removal.
func stakes(record *feedback.Record, releases []bundle.Release) (loses, removes bool) {
	kept := 0
	for i := range releases {
		release, last := &releases[i], record.Release(releases[i].Name)
		if last != nil && last.SyncedObject == release.SyncedObject && (release.Held == "" || last.Held != "") {
			kept++
		}
		removes = removes || release.Removing && (last == nil || !last.Removing)
	}
	// Before the first index, the status may be lost, and with it what the cluster has.
	return removes || kept < len(record.Releases) || record.Built.IsZero(), removes
}

// catalogHasAll makes sure that no SyncedObject which would take a release over is still on its way.
func (g *guard) catalogHasAll(ctx context.Context, namespace string) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectKind + "List"))
	if err := g.uncached.List(ctx, list, client.InNamespace(namespace)); err != nil {
		return fmt.Errorf("listing the SyncedObjects of %s before a removal: %w", namespace, err)
	}
	// The catalog is usually a moment behind. Waiting here spares listing again under a stream of edits.
	deadline := time.Now().Add(time.Second)
	for i := 0; i < len(list.Items); {
		live := &list.Items[i]
		if entry := g.catalog.Get(client.ObjectKeyFromObject(live)); entry != nil && entry.UID == live.UID && entry.Generation >= live.Generation {
			i++
			continue
		}
		if time.Now().After(deadline) {
			return errLookAgain
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
