package manager

import (
	"maps"
	"reflect"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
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
		}
	case *fleetv1.SyncedObjectRevision:
		// The content is read from the API server for the few revisions that are in use, except for one that takes the spec's place.
		if obj.Spec.ContentOf == nil {
			obj.Spec.Content = nil
		}
	case *fleetv1.Cluster:
		compactStatus(&obj.Status)
	case *fleetv1.SyncedObject:
		obj.Status.Conditions = compactConditions(obj.Status.Conditions)
	}
}

// shareWithLast makes an object point at the last version's content, where that is equal. What was planned or parsed from an earlier
// version points there too, so the first write of a status would otherwise double it.
func shareWithLast(obj, last any) {
	switch obj := obj.(type) {
	case *fleetv1.Cluster:
		if last := last.(*fleetv1.Cluster); maps.Equal(obj.Labels, last.Labels) && maps.Equal(obj.Spec.Values, last.Spec.Values) {
			obj.Labels, obj.Spec.Values = last.Labels, last.Spec.Values
		}
	case *fleetv1.SyncedObject:
		last := last.(*fleetv1.SyncedObject)
		if reflect.DeepEqual(obj.Spec, last.Spec) {
			obj.Spec = last.Spec
		}
		if reflect.DeepEqual(obj.Status.Source, last.Status.Source) {
			obj.Status.Source = last.Status.Source
		}
	}
}

// compactStatus halves the memory of a status, and keeps its content. Little but the times differs from one Cluster
// to the next, so they share their strings. The copies of the lists lack the capacity that decoding leaves unused.
func compactStatus(status *fleetv1.ClusterStatus) {
	delivery := &status.Delivery
	status.Conditions = compactConditions(status.Conditions)
	delivery.Releases, delivery.History = slices.Clone(delivery.Releases), slices.Clone(delivery.History)
	for i := range delivery.Releases {
		release := &delivery.Releases[i]
		share(&release.Name, &release.SyncedObject, &release.Revision, (*string)(&release.State))
	}
	for i := range delivery.History {
		share(&delivery.History[i].Release, (*string)(&delivery.History[i].State))
	}
}

func compactConditions(conditions []metav1.Condition) []metav1.Condition {
	conditions = slices.Clone(conditions)
	for i := range conditions {
		share(&conditions[i].Type, (*string)(&conditions[i].Status), &conditions[i].Reason, &conditions[i].Message)
	}
	return conditions
}

// share makes equal strings use the same memory.
func share(texts ...*string) {
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}
