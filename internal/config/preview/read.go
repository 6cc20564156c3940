package preview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
)

// read returns what the edit's effects depend on. It returns as much as it could read, even with an error.
func (p *Previewer) read(ctx context.Context, edit impact.Edit) (hub impact.Hub, err error) {
	secrets := p.metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(p.namespace)
	for _, name := range edit.NeedsSecrets() {
		// Any other error is ignored, because many who may edit the configuration may not read Secrets.
		if _, err := secrets.Get(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			hub.MissingSecrets = append(hub.MissingSecrets, name)
		}
	}
	if edit.NeedsClusters() {
		if hub.Clusters, err = list(ctx, p.fleet, "clusters", namespacesOf(edit), edit.TrimCluster); err != nil {
			return hub, fmt.Errorf("listing Clusters: %w", err)
		}
		hub.ClustersKnown = true
	}
	if edit.NeedsSyncedObjects() {
		trim := func(so *fleetv1.SyncedObject) {
			so.ManagedFields, so.Annotations, so.Status = nil, nil, fleetv1.SyncedObjectStatus{}
		}
		if hub.SyncedObjects, err = list(ctx, p.fleet, "syncedobjects", namespacesOf(edit), trim); err != nil {
			return hub, fmt.Errorf("listing SyncedObjects: %w", err)
		}
	}
	return hub, nil
}

// namespacesOf returns the namespaces that either configuration watches.
func namespacesOf(edit impact.Edit) []string {
	before, after := edit.Before.Cache.Namespaces, edit.After.Cache.Namespaces
	if len(before) == 0 || len(after) == 0 {
		return []string{metav1.NamespaceAll}
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, after))))
}

// list reads a resource from the API server's cache, which costs the server a fraction of a read from etcd. Such a list cannot be
// paged, and is tens of megabytes for a large fleet. So it is decoded while it arrives, where client-go would first hold all of it.
func list[Object any](ctx context.Context, fleet rest.Interface, resource string, namespaces []string, trim func(*Object)) ([]Object, error) {
	var objects []Object
	for _, namespace := range namespaces {
		body, err := fleet.Get().AbsPath("apis", fleetv1.GroupVersion.Group, fleetv1.GroupVersion.Version).
			NamespaceIfScoped(namespace, namespace != metav1.NamespaceAll).Resource(resource).Param("resourceVersion", "0").Stream(ctx)
		if err != nil {
			return nil, err
		}
		objects, err = appendItems(objects, body, trim)
		if err := errors.Join(err, body.Close()); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// appendItems decodes the items of a list, and trims each to save memory.
func appendItems[Object any](objects []Object, list io.Reader, trim func(*Object)) ([]Object, error) {
	decoder := json.NewDecoder(list)
	// The fields before the items are apiVersion, kind and metadata, which have no array.
	for token, err := decoder.Token(); token != json.Delim('['); token, err = decoder.Token() {
		if err != nil {
			return nil, err
		}
	}
	for decoder.More() {
		var object Object
		if err := decoder.Decode(&object); err != nil {
			return nil, err
		}
		trim(&object)
		objects = append(objects, object)
	}
	_, err := decoder.Token() // This fails if the response was cut off between two items.
	return objects, err
}
