package delivery

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// namespaceReads are the last uncached reads of one namespace. A read serves every cluster whose
// inputs are older than it, so an edit that reaches thousands of clusters costs a few requests.
type namespaceReads struct {
	check     *removalCheck
	namespace string

	mu sync.Mutex
	// teardown is what was being deleted at teardownReadAt, if anything.
	teardown       string
	teardownReadAt time.Time
	// clusters has the version of each Cluster that was read, and clustersListedAt is when all were last read.
	clusters         map[string]clusterRead
	clustersListedAt time.Time
	// syncedObjects are the names in the last list, which was made after each read in clusters.
	syncedObjects sets.Set[string]
}

// clusterRead is a Cluster as the API server had it, in a request that began at the given time.
type clusterRead struct {
	version clusterVersion
	began   time.Time
}

// clusterVersion changes with everything in a Cluster that a plan depends on, and not with its status.
type clusterVersion struct {
	uid        types.UID
	generation int64
	labels     string
}

func versionOf(cluster metav1.Object) clusterVersion {
	return clusterVersion{cluster.GetUID(), cluster.GetGeneration(), labels.Set(cluster.GetLabels()).String()}
}

// forgetOtherVersion drops the read of a Cluster that has changed since. Its labels could change back, and the old read would then
// look current.
func (r *namespaceReads) forgetOtherVersion(cluster *fleetv1.Cluster) {
	if read, known := r.clusters[cluster.Name]; known && read.version != versionOf(cluster) {
		delete(r.clusters, cluster.Name)
	}
}

// checkTeardown returns a frozenError if the namespace or a CRD is being deleted, by a read that is newer than lastChange.
func (r *namespaceReads) checkTeardown(ctx context.Context, lastChange time.Time) error {
	if !r.teardownReadAt.After(lastChange) || r.teardown != "" && time.Since(r.teardownReadAt) >= frozenRetryInterval {
		began := time.Now()
		teardown, err := reconciler.DeletedContainer(ctx, r.check.uncached, r.namespace)
		if err != nil {
			return err
		}
		if teardown == "" {
			if err := r.checkStrategies(ctx); err != nil {
				return err
			}
		}
		r.teardown, r.teardownReadAt = teardown, began
	}
	if r.teardown != "" {
		return frozenError(r.teardown)
	}
	return nil
}

// checkStrategies returns errCacheBehind unless the cache has every RolloutStrategy of the namespace. A strategy that is applied
// together with an edit arrives through another watch, and the edit must not go everywhere because it came first.
func (r *namespaceReads) checkStrategies(ctx context.Context) error {
	current, err := r.check.sourceCache.HasCurrentStrategies(ctx, r.check.uncached, r.namespace)
	if err == nil && !current {
		return errCacheBehind
	}
	return err
}

// confirm makes sure that the API server had this version of the Cluster at a moment when it had the sources too.
// The sources existed at lastChange, the Cluster is read after that, and the SyncedObjects are listed after the Cluster.
func (r *namespaceReads) confirm(ctx context.Context, cluster *fleetv1.Cluster, view sourcecache.View, lastChange time.Time) error {
	if began := r.clusters[cluster.Name].began; !began.After(lastChange) {
		if began.After(view.LastSharedChange) && began.After(r.check.changedAt.Get(client.ObjectKeyFromObject(cluster))) {
			if confirmed, err := r.confirmOwnChange(ctx, cluster, view); confirmed || err != nil {
				return err
			}
		}
		if err := r.read(ctx, cluster, lastChange); err != nil {
			return err
		}
	}
	r.forgetOtherVersion(cluster)
	_, current := r.clusters[cluster.Name]
	if !current || slices.ContainsFunc(view.Sources, func(source *render.Source) bool { return !r.syncedObjects.Has(source.Name) }) {
		return errCacheBehind
	}
	return nil
}

// read reads all Clusters after a change of a SyncedObject, which may concern them all, and otherwise only this one.
func (r *namespaceReads) read(ctx context.Context, cluster *fleetv1.Cluster, lastChange time.Time) error {
	began, all, options := time.Now(), !r.clustersListedAt.After(lastChange), metav1.ListOptions{}
	if !all {
		options.FieldSelector = metav1.ObjectNameField + "=" + cluster.Name
	}
	clusters := map[string]clusterRead{}
	if err := r.list(ctx, fleetv1.ClusterKind, options, func(live *metav1.PartialObjectMetadata) {
		clusters[live.Name] = clusterRead{versionOf(live), began}
	}); err != nil {
		return err
	}
	if !all && clusters[cluster.Name].version != versionOf(cluster) {
		return errCacheBehind
	}
	syncedObjects, err := r.waitForSourceCache(ctx)
	if err != nil {
		return err
	}
	if r.syncedObjects = syncedObjects; all {
		r.clusters, r.clustersListedAt = clusters, began
	} else {
		maps.Copy(r.clusters, clusters)
	}
	return nil
}

// waitForSourceCache lists the SyncedObjects, and returns their names once the source cache has each at that generation or a later one.
func (r *namespaceReads) waitForSourceCache(ctx context.Context) (sets.Set[string], error) {
	isCached := func(live *metav1.PartialObjectMetadata) bool { return r.check.isParsed(live) }
	names, missing := sets.New[string](), []*metav1.PartialObjectMetadata{}
	if err := r.list(ctx, fleetv1.SyncedObjectKind, metav1.ListOptions{}, func(live *metav1.PartialObjectMetadata) {
		if names.Insert(live.Name); !isCached(live) {
			missing = append(missing, live)
		}
	}); err != nil {
		return nil, err
	}
	// The source cache is usually a moment behind. Waiting for it spares listing again during a stream of edits.
	if wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, r.check.sourceCacheWait, true, func(context.Context) (bool, error) {
		missing = slices.DeleteFunc(missing, isCached)
		return len(missing) == 0, nil
	}) != nil {
		return nil, errCacheBehind
	}
	return names, nil
}

// isParsed reports whether the source cache has a SyncedObject at this generation or a later one.
func (c *removalCheck) isParsed(so client.Object) bool {
	entry := c.sourceCache.Get(client.ObjectKeyFromObject(so))
	return entry != nil && entry.UID == so.GetUID() && entry.Generation >= so.GetGeneration()
}

// list visits the metadata of the namespace's objects of one kind, holding a page or two of them at a time.
func (r *namespaceReads) list(ctx context.Context, kind string, options metav1.ListOptions, visit func(*metav1.PartialObjectMetadata)) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(kind + "List"))
		paging := &client.ListOptions{Namespace: r.namespace, Limit: options.Limit, Continue: options.Continue, Raw: &options}
		return page, r.check.uncached.List(ctx, page, paging)
	})
	pages.PageBufferSize = 0
	if err := pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(*metav1.PartialObjectMetadata))
		return nil
	}); err != nil {
		return fmt.Errorf("listing the %ss of namespace %s before a change that may remove objects: %w", kind, r.namespace, err)
	}
	return nil
}
