package delivery

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllertest"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/sourcecache"
	"github.com/tenderfleet/tender/internal/kube/scheme"
)

// laggingHub is the API server of one namespace, with two watches that deliver their events only when they are told to.
type laggingHub struct {
	clusters      map[string]*fleetv1.Cluster
	syncedObjects map[string]*fleetv1.SyncedObject
	created       int

	cachedClusters map[string]*fleetv1.Cluster
	cached         cachedSyncedObjects
	sourceCache    *sourcecache.Cache
	informer       *controllertest.FakeInformer
	// undelivered are the events of SyncedObjects that the source cache has not seen.
	undelivered []func()

	removals *removalCheck
}

func newLaggingHub(t *testing.T) *laggingHub {
	informers := &informertest.FakeInformers{Scheme: scheme.New()}
	informer, err := informers.FakeInformerFor(t.Context(), &fleetv1.SyncedObject{})
	if err != nil {
		t.Fatal(err)
	}
	hub := &laggingHub{
		clusters: map[string]*fleetv1.Cluster{}, syncedObjects: map[string]*fleetv1.SyncedObject{},
		sourceCache: sourcecache.New(informers, nil), informer: informer,
	}
	if err := hub.sourceCache.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	return hub
}

// restart gives the controller fresh caches, and makes it forget the rest.
func (h *laggingHub) restart() {
	h.deliver(true, true)
	h.removals = newRemovalCheck(h, &h.cached, h.sourceCache)
	h.removals.sourceCacheWait = 0
}

func (h *laggingHub) deliver(clusters, syncedObjects bool) {
	if clusters {
		for name, cluster := range h.clusters {
			if h.removals != nil && h.cachedClusters[name] != cluster {
				h.removals.clusterChanged(client.ObjectKeyFromObject(cluster))
			}
		}
		h.cachedClusters = maps.Clone(h.clusters)
	}
	if syncedObjects {
		for _, event := range h.undelivered {
			event()
		}
		h.undelivered, h.cached.objects = nil, h.syncedObjects
	}
}

func (h *laggingHub) caughtUp() bool {
	return len(h.undelivered) == 0 && maps.Equal(h.cachedClusters, h.clusters)
}

func (h *laggingHub) setCluster(cluster *fleetv1.Cluster) {
	old := h.clusters[cluster.Name]
	if old != nil && old.Spec.Paused != cluster.Spec.Paused {
		cluster.Generation++
	}
	if old == nil || versionOf(old) != versionOf(cluster) {
		h.created++
		h.clusters[cluster.Name] = cluster.DeepCopy()
		h.clusters[cluster.Name].ResourceVersion = strconv.Itoa(h.created)
	}
}

func (h *laggingHub) setSyncedObjects(objects map[string]*fleetv1.SyncedObject) {
	for _, name := range slices.Sorted(maps.Keys(h.syncedObjects)) {
		if old := h.syncedObjects[name]; objects[name] == nil {
			h.undelivered = append(h.undelivered, func() { h.informer.Delete(old) })
		}
	}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		so, old := objects[name], h.syncedObjects[name]
		if old == nil {
			h.created++
			so.UID, so.Generation = types.UID(strconv.Itoa(h.created)), 1
		} else if so.UID, so.Generation = old.UID, old.Generation; reflect.DeepEqual(so, old) {
			continue
		} else {
			so.Generation++
		}
		h.undelivered = append(h.undelivered, func() { h.informer.Add(so) })
	}
	h.syncedObjects = objects
}

// cachedSyncedObjects is the informer's cache, with its index by cluster name.
type cachedSyncedObjects struct {
	client.Reader
	objects map[string]*fleetv1.SyncedObject
}

func (c *cachedSyncedObjects) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	found, selector := list.(*fleetv1.SyncedObjectList), new(client.ListOptions).ApplyOptions(opts).FieldSelector
	for _, so := range c.objects {
		if selector.Matches(fields.Set{clusterNameField: indexByClusterName(so)[0]}) {
			found.Items = append(found.Items, *so)
		}
	}
	return nil
}

// Get finds a Cluster's version, and the namespace and the CRDs, none of which is being deleted.
func (h *laggingHub) Get(_ context.Context, key client.ObjectKey, obj client.Object, _ ...client.GetOption) error {
	if cluster := h.clusters[key.Name]; cluster != nil {
		obj.SetResourceVersion(cluster.ResourceVersion)
	}
	return nil
}

// List returns the metadata that the API server has now.
func (h *laggingHub) List(_ context.Context, list client.ObjectList, opts ...client.ListOption) error {
	page := list.(*metav1.PartialObjectMetadataList)
	selector := fields.ParseSelectorOrDie(new(client.ListOptions).ApplyOptions(opts).AsListOptions().FieldSelector)
	add := func(kind string, metadata metav1.ObjectMeta) {
		if page.Kind == kind+"List" && selector.Matches(fields.Set{metav1.ObjectNameField: metadata.Name}) {
			page.Items = append(page.Items, metav1.PartialObjectMetadata{ObjectMeta: metadata})
		}
	}
	for _, cluster := range h.clusters {
		add(fleetv1.ClusterKind, cluster.ObjectMeta)
	}
	for _, so := range h.syncedObjects {
		add(fleetv1.SyncedObjectKind, so.ObjectMeta)
	}
	return nil
}
