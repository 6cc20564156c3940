package harness

import (
	"context"
	"errors"
	"os"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/manifests"
)

// Mount stands in for the kubelet: it copies each later change of the ConfigMap to the manager's file, until the test ends.
func (m *Manager) Mount(t T) {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var copying sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		copying.Wait()
	})
	var current corev1.ConfigMap
	Must(t, m.Hub.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: manifests.ConfigMap}, &current))
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: current.ResourceVersion}}
	watch, err := m.Hub.Watch(ctx, &corev1.ConfigMapList{}, from, client.InNamespace(m.Namespace), client.MatchingFields{"metadata.name": manifests.ConfigMap})
	Must(t, err)
	file, staged := m.File, m.File+".mounting"
	copying.Go(func() {
		for event := range watch.ResultChan() {
			if configMap, ok := event.Object.(*corev1.ConfigMap); ok {
				if err := errors.Join(os.WriteFile(staged, []byte(configMap.Data[manifests.ConfigKey]), 0o600), os.Rename(staged, file)); err != nil {
					t.Errorf("mounting the ConfigMap: %v", err)
				}
			}
		}
	})
}
