package manager

import (
	"slices"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/kube/compactstatus"
	"github.com/tenderfleet/tender/internal/kube/reconciler"
)

// cacheOptions returns the options for a cache of the namespaces that the manager watches.
func cacheOptions(cfg *configv1.ControllerManagerConfiguration) cache.Options {
	options := cache.Options{SyncPeriod: &cfg.Cache.SyncPeriod.Duration, DefaultTransform: slim, NewInformer: newInformer}
	if len(cfg.Cache.Namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range cfg.Cache.Namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

// withCompactStatuses makes a cache keep its Clusters' releases and history in a Store.
func withCompactStatuses(options cache.Options, statuses *compactstatus.Store) cache.Options {
	options.DefaultTransform = func(obj any) (any, error) {
		if cluster, ok := obj.(*fleetv1.Cluster); ok {
			statuses.Take(cluster)
		}
		return slim(obj)
	}
	options.NewInformer = func(
		source toolscache.ListerWatcher, obj runtime.Object, resync time.Duration, indexers toolscache.Indexers,
	) toolscache.SharedIndexInformer {
		informer := newInformer(source, obj, resync, indexers)
		if _, ok := obj.(*fleetv1.Cluster); ok {
			// This fails only for an informer that has stopped.
			_, _ = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
				DeleteFunc: func(obj any) { statuses.Forget(reconciler.Deleted[*fleetv1.Cluster](obj)) },
				// A Cluster that was deleted and created again while the watch was down arrives as an update.
				UpdateFunc: func(before, after any) {
					if old := before.(*fleetv1.Cluster); old.UID != after.(*fleetv1.Cluster).UID {
						statuses.Forget(old)
					}
				},
			})
		}
		return informer
	}
	return options
}

// uncachedSecrets makes a client read a Secret from the API server, so that no cache holds its data.
func uncachedSecrets() client.Options {
	return client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}}
}

// slim drops what no controller reads before an object is cached.
func slim(obj any) (any, error) {
	if object, ok := obj.(metav1.Object); ok {
		slimObject(object)
	}
	return obj, nil
}

func slimObject(obj metav1.Object) {
	obj.SetManagedFields(nil)
	switch obj := obj.(type) {
	case *metav1.PartialObjectMetadata:
		// Only the name and version of a Secret are kept, because kubectl puts a copy of its data in an annotation.
		if obj.Kind == "Secret" {
			obj.ObjectMeta = metav1.ObjectMeta{Namespace: obj.Namespace, Name: obj.Name, ResourceVersion: obj.ResourceVersion}
			share(&obj.Namespace)
		}
	case *fleetv1.SyncedObjectRevision:
		obj.Spec.Content = nil // It is read from the API server for the few revisions that are in use.
	case *fleetv1.SyncedObject:
		// Thousands are generated, and differ in little but their names and content.
		share(&obj.Namespace, &obj.Kind, &obj.APIVersion)
		obj.Status.Conditions = slimConditions(obj.Status.Conditions)
	case *fleetv1.Cluster:
		share(&obj.Namespace, &obj.Kind, &obj.APIVersion, &obj.Status.Delivery.HubIdentity)
		obj.Status.Conditions = slimConditions(obj.Status.Conditions)
		for i := range obj.Status.Plugins {
			share(&obj.Status.Plugins[i].Name, (*string)(&obj.Status.Plugins[i].State))
		}
	}
}

// slimConditions shares the strings that thousands of objects have, and drops the capacity that decoding leaves unused.
func slimConditions(conditions []metav1.Condition) []metav1.Condition {
	for i := range conditions {
		condition := &conditions[i]
		share(&condition.Type, (*string)(&condition.Status), &condition.Reason, &condition.Message)
	}
	return slices.Clone(conditions)
}

// share makes equal strings use the same memory.
func share(texts ...*string) {
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}
