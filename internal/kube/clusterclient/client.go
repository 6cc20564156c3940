package clusterclient

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
	"github.com/tenderfleet/tender/internal/kube/statuswriter"
)

// Client is the client of one controller or plugin for one Cluster.
//
// A Get of a watched kind in the Cluster's namespace is served from a cache, and is never older than the controller's own writes. It also
// makes the controller reconcile the Cluster whenever that object is created, changed or deleted. Any other read goes to the API server,
// and so does one of the Cluster itself. The objects that the Client creates or applies are labelled with the Cluster and the component.
type Client struct {
	client.Client
	tracker   *tracker
	cluster   client.ObjectKey
	component string
	watches   func(schema.GroupKind) bool
}

// client returns a controller's client, which watches every kind that it reads.
func (t *tracker) client(cluster client.ObjectKey, controller string) *Client {
	return &Client{
		Client:  client.WithFieldOwner(t.kinds.mgr.GetClient(), statuswriter.FieldManager(controller)),
		tracker: t, cluster: cluster, component: controller,
		watches: func(schema.GroupKind) bool { return true },
	}
}

// ForPlugin returns a plugin's client for the same Cluster, which watches the given kinds.
func (c *Client) ForPlugin(plugin string, kinds []schema.GroupKind) client.Client {
	return &Client{
		Client:  client.WithFieldOwner(c.tracker.kinds.mgr.GetClient(), plugin),
		tracker: c.tracker, cluster: c.cluster, component: plugin,
		watches: func(kind schema.GroupKind) bool { return slices.Contains(kinds, kind) },
	}
}

// Key returns the key of the named object in the Cluster's namespace.
func (c *Client) Key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: c.cluster.Namespace, Name: name}
}

// Definition looks up a kind without watching its objects. The Cluster is reconciled again when the kind's CRD changes.
func (c *Client) Definition(ctx context.Context, kind schema.GroupKind) (*Definition, error) {
	c.tracker.recordRead(c.cluster, reference{kind: kind})
	return c.tracker.kinds.definition(ctx, kind)
}

// Get reads an object. For a watched kind that has no CRD, it returns a *MissingCRDError.
func (c *Client) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	apiReader := c.tracker.kinds.mgr.GetAPIReader()
	ref := reference{kind.GroupKind(), key}
	if key.Namespace != c.cluster.Namespace || !c.watches(ref.kind) || ref == (reference{clusterKind, c.cluster}) {
		return apiReader.Get(ctx, key, obj, opts...)
	}
	c.tracker.recordRead(c.cluster, ref)
	cached, err := c.cached(ctx, kind, key)
	switch {
	case apierrors.IsNotFound(err) && c.tracker.cacheIsStale(ref, ""),
		err == nil && c.tracker.cacheIsStale(ref, cached.GetResourceVersion()):
		return apiReader.Get(ctx, key, obj, opts...)
	case err != nil:
		return err
	}
	if _, onlyMetadata := obj.(*metav1.PartialObjectMetadata); ref.kind == secretKind && !onlyMetadata {
		// The cache has no Secret data. Accepting this version or a later one lets the API server answer without reading from etcd.
		return apiReader.Get(ctx, key, obj, &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: cached.GetResourceVersion()}})
	}
	return copyInto(cached, obj)
}

// cached returns a copy of an object, as the Go type that its cache uses.
func (c *Client) cached(ctx context.Context, kind schema.GroupVersionKind, key client.ObjectKey) (client.Object, error) {
	var obj client.Object
	reader := client.Reader(c.tracker.kinds.mgr.GetCache())
	switch kind.GroupKind() {
	case secretKind:
		obj = reconciler.SecretMetadata()
	case syncedObjectKind:
		obj = &fleetv1.SyncedObject{}
	case clusterKind:
		obj = &fleetv1.Cluster{}
	default:
		s, err := c.tracker.kinds.store(ctx, kind)
		if err != nil {
			return nil, err
		}
		if err := s.waitUntilLoaded(ctx, kind.GroupKind()); err != nil {
			return nil, err
		}
		obj, reader = Object(kind, key), s
	}
	return obj, reader.Get(ctx, key, obj)
}

func copyInto(from, to client.Object) error {
	if reflect.TypeOf(from) == reflect.TypeOf(to) {
		reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from).Elem())
		return nil
	}
	reflect.ValueOf(to).Elem().SetZero() // Decoding would keep the fields and map entries that from lacks.
	return convertViaJSON(from, to)
}

func convertViaJSON[From, To any](from From, to To) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

// SecretVersion returns the resourceVersion of a Secret in the Cluster's namespace, or "" if there is none. It reads from the cache.
func (c *Client) SecretVersion(ctx context.Context, name string) (string, error) {
	secret := reconciler.SecretMetadata()
	err := c.Get(ctx, c.Key(name), secret)
	return secret.ResourceVersion, client.IgnoreNotFound(err)
}

// List reads from the API server, because the manager's client would start to cache the whole kind. SyncedObjects are cached anyway,
// so a caller that accepts a stale list of them, and will not modify it, can get one by passing client.UnsafeDisableDeepCopy.
func (c *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	if _, cached := list.(*fleetv1.SyncedObjectList); cached && slices.Contains(opts, client.ListOption(client.UnsafeDisableDeepCopy)) {
		return c.tracker.kinds.mgr.GetCache().List(ctx, list, opts...)
	}
	return c.tracker.kinds.mgr.GetAPIReader().List(ctx, list, opts...)
}

// Create labels an object and creates it.
func (c *Client) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	c.label(obj)
	return c.recordWrite(obj, c.Client.Create(ctx, obj, opts...))
}

// Update replaces an object.
func (c *Client) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return c.recordWrite(obj, c.Client.Update(ctx, obj, opts...))
}

// Patch changes an object.
func (c *Client) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return c.recordWrite(obj, c.Client.Patch(ctx, obj, patch, opts...))
}

// Delete deletes an object.
func (c *Client) Delete(ctx context.Context, obj client.Object, opts ...client.DeleteOption) error {
	// The response has no resourceVersion, but any version that shows the deletion is higher than the one that was read.
	read, _ := strconv.ParseUint(obj.GetResourceVersion(), 10, 64)
	deleted := obj.DeepCopyObject().(client.Object)
	deleted.SetResourceVersion(strconv.FormatUint(read+1, 10))
	return c.recordWrite(deleted, c.Client.Delete(ctx, obj, opts...))
}

// Apply labels an object and applies it, server-side.
func (c *Client) Apply(ctx context.Context, configuration runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
	obj := &unstructured.Unstructured{}
	if err := convertViaJSON(configuration, obj); err != nil {
		return err
	}
	c.label(obj)
	if err := c.recordWrite(obj, c.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(obj), opts...)); err != nil {
		return err
	}
	return convertViaJSON(obj, configuration)
}

func (c *Client) label(obj client.Object) {
	obj.SetLabels(labels.Merge(obj.GetLabels(), labels.Set{fleetv1.ClusterLabel: c.cluster.Name, fleetv1.ComponentLabel: c.component}))
}

// recordWrite remembers an object's resourceVersion after a successful write. It returns the write's error.
func (c *Client) recordWrite(obj client.Object, err error) error {
	if err != nil {
		return err
	}
	kind, err := c.GroupVersionKindFor(obj)
	if err == nil {
		c.tracker.recordWrite(reference{kind.GroupKind(), client.ObjectKeyFromObject(obj)}, obj.GetResourceVersion())
	}
	return err
}

// IsTransientConflict reports whether an error only means that someone else wrote first. A retry resolves it, so it is not shown in a status.
func IsTransientConflict(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, errCRDChanged)
}
