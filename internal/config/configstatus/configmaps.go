package configstatus

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Get reads one of the manager's ConfigMaps. If it does not exist, the result has only its name.
func Get(ctx context.Context, hub client.Reader, namespace, name string) (*corev1.ConfigMap, error) {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	if err := hub.Get(ctx, client.ObjectKeyFromObject(configMap), configMap); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ConfigMap %s: %w", name, err)
	}
	return configMap, nil
}

// Put writes a ConfigMap that Get returned, and creates it if necessary.
func Put(ctx context.Context, hub client.Writer, configMap *corev1.ConfigMap) (err error) {
	if configMap.ResourceVersion == "" {
		configMap.Labels = map[string]string{fleetv1.ComponentLabel: "config"}
		err = hub.Create(ctx, configMap)
	} else {
		err = hub.Update(ctx, configMap)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s: %w", configMap.Name, err)
	}
	return nil
}
