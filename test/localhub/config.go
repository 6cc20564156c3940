package main

import (
	"context"
	"os"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/internal/plugins/builtin"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/demo"
	"github.com/tenderfleet/tender/test/harness"
)

// localConfig returns the shipped configuration with its comments, adjusted to run on one machine and to be watched by a person.
func localConfig(t harness.T, m *harness.Manager, shops int) string {
	shipped, err := configMap(context.Background(), m)
	harness.Must(t, err)
	c := m.Config
	text, err := builtin.Loader().Set([]byte(shipped.Data[manifests.ConfigKey]),
		"logging.format=text",
		"health.bindAddress="+c.Health.BindAddress,
		"metrics.bindAddress="+c.Metrics.BindAddress, "metrics.secure=false",
		"webhook.bindAddress="+c.Webhook.BindAddress,
		"delivery.bindAddress="+c.Delivery.BindAddress, "delivery.url="+c.Delivery.URL, "delivery.pollInterval="+demo.PollInterval(shops).String(),
		"reload.probation=30s")
	harness.Must(t, err)
	return string(text)
}

func configMap(ctx context.Context, m *harness.Manager) (*corev1.ConfigMap, error) {
	obj := &corev1.ConfigMap{}
	return obj, m.Hub.Get(ctx, client.ObjectKey{Namespace: m.Namespace, Name: manifests.ConfigMap}, obj)
}

// mount stands in for the kubelet. It copies in both directions, because an editor changes the file and tenderctl changes the ConfigMap.
type mount struct {
	manager *harness.Manager
	// agreed is the text that both had when they were last the same.
	agreed string
}

// refresh copies whichever has changed to the other. After a failure, the next call tries again.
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
		if stored.Data = map[string]string{manifests.ConfigKey: file}; m.manager.Hub.Update(ctx, stored, client.FieldOwner("editor")) == nil {
			m.agreed = file
		}
	}
}
