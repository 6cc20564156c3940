package main

import (
	"context"
	"os"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/plugins/builtin"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// localConfig is the file that ships, comments and all, with what suits one machine and a person who watches.
func localConfig(t harness.T, m *harness.Manager) string {
	shipped, err := configMap(context.Background(), m)
	harness.Must(t, err)
	c := m.Config
	text, err := builtin.Loader().Set([]byte(shipped.Data[manifests.ConfigKey]),
		"logging.format=text",
		"health.bindAddress="+c.Health.BindAddress,
		"metrics.bindAddress="+c.Metrics.BindAddress, "metrics.secure=false",
		"webhook.bindAddress="+c.Webhook.BindAddress,
		"delivery.bindAddress="+c.Delivery.BindAddress, "delivery.url="+c.Delivery.URL, "delivery.pollInterval=2s")
	harness.Must(t, err)
	return string(text)
}

func configMap(ctx context.Context, m *harness.Manager) (*corev1.ConfigMap, error) {
	obj := &corev1.ConfigMap{}
	return obj, m.Hub.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: manifests.ConfigMap}, obj)
}

// mount does the kubelet's work, both ways: an editor changes the file, and `tenderctl config set` the ConfigMap.
type mount struct {
	manager *harness.Manager
	// agreed is what both held when they were last alike.
	agreed string
}

// refresh copies whichever has changed to the other. What fails is tried again next time.
func (m *mount) refresh(ctx context.Context, t harness.T) {
	stored, err := configMap(ctx, m.manager)
	if err != nil {
		return
	}
	data, err := os.ReadFile(m.manager.File)
	if err != nil {
		return
	}
	switch file, inConfigMap := string(data), stored.Data[manifests.ConfigKey]; {
	case file == inConfigMap:
		m.agreed = file
	case file == m.agreed:
		m.manager.WriteFile(t, inConfigMap)
		m.agreed = inConfigMap
	case utf8.ValidString(file): // A ConfigMap holds nothing else.
		if stored.Data = map[string]string{manifests.ConfigKey: file}; m.manager.Hub.Update(ctx, stored) == nil {
			m.agreed = file
		}
	}
}
