package preview

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/impact"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// read returns what the edit's effects depend on. It returns as much as it could read, even with an error.
func (p *Previewer) read(ctx context.Context, edit impact.Edit) (hub impact.Hub, err error) {
	secret := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}}
	for _, name := range edit.NeedsSecrets() {
		// Any other error is ignored, because many who may edit the configuration may not read Secrets.
		key := client.ObjectKey{Namespace: p.namespace, Name: name}
		if apierrors.IsNotFound(p.hub.Get(ctx, key, secret)) {
			hub.MissingSecrets = append(hub.MissingSecrets, name)
		}
	}
	if edit.NeedsClusters() {
		if hub.Clusters, err = list(ctx, p.hub, &fleetv1.ClusterList{}, namespacesOf(edit), edit.TrimCluster); err != nil {
			return hub, fmt.Errorf("listing Clusters: %w", err)
		}
		hub.ClustersKnown = true
	}
	if edit.NeedsStrategies() {
		// Without the right to read them, only the estimate of a ramp's rounds may be too low.
		strategies, _ := list(ctx, p.hub, &fleetv1.RolloutStrategyList{}, namespacesOf(edit), func(*fleetv1.RolloutStrategy) {})
		hub.DefaultStrategies = map[string]*rollout.Strategy{}
		for i := range strategies {
			if strategy := &strategies[i]; strategy.Name == fleetv1.DefaultRolloutStrategy {
				hub.DefaultStrategies[strategy.Namespace] = rollout.Parse(strategy)
			}
		}
	}
	if edit.NeedsSyncedObjects() {
		trim := func(so *fleetv1.SyncedObject) {
			so.ManagedFields, so.Annotations, so.Status = nil, nil, fleetv1.SyncedObjectStatus{}
		}
		if hub.SyncedObjects, err = list(ctx, p.hub, &fleetv1.SyncedObjectList{}, namespacesOf(edit), trim); err != nil {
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

// list reads a kind a page at a time and trims each object, because a large fleet takes tens of megabytes.
func list[Object any](
	ctx context.Context, hub client.Reader, empty client.ObjectList, namespaces []string, trim func(*Object),
) ([]Object, error) {
	var objects []Object
	for _, namespace := range namespaces {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			page := empty.DeepCopyObject().(client.ObjectList)
			next := &client.ListOptions{Namespace: namespace, Limit: options.Limit, Continue: options.Continue}
			return page, hub.List(ctx, page, next)
		})
		if err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			object := any(item).(*Object)
			trim(object)
			objects = append(objects, *object)
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
