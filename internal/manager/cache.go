package manager

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

// cacheOptions are those of a cache over the namespaces that the manager looks after.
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

// slimObject leaves little of a Secret's metadata: kubectl keeps a copy of the data in an annotation.
func slimObject(obj metav1.Object) {
	obj.SetManagedFields(nil)
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok && partial.Kind == "Secret" {
		partial.ObjectMeta = metav1.ObjectMeta{
			Namespace: partial.Namespace, Name: partial.Name, UID: partial.UID, ResourceVersion: partial.ResourceVersion,
		}
	}
}
