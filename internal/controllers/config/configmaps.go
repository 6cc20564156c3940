package config

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// getConfigMap reads a ConfigMap in the manager's namespace from the cache. If it does not exist, the result has only its name.
func (r *Reconciler) getConfigMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: name}}
	if err := r.client.Get(ctx, client.ObjectKeyFromObject(configMap), configMap); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", name, err)
	}
	return configMap, nil
}

// writeConfigMap replaces the data of a ConfigMap that getConfigMap returned, and creates it if necessary. If someone else wrote first, it
// returns false and no error, because that write triggers another reconcile when it reaches the cache.
func (r *Reconciler) writeConfigMap(ctx context.Context, configMap *corev1.ConfigMap, data map[string]string) (written bool, err error) {
	if configMap.Data = data; configMap.ResourceVersion == "" {
		configMap.Labels = map[string]string{fleetv1.ComponentLabel: Name}
		err = r.client.Create(ctx, configMap)
	} else {
		err = r.client.Update(ctx, configMap)
	}
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
		return false, fmt.Errorf("writing ConfigMap %s: %w", configMap.Name, err)
	}
	return err == nil, nil
}
