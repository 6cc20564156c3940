package preview

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
)

type configuration = configv1.ControllerManagerConfiguration

func TestPortsAreCheckedAgainstTheContainer(t *testing.T) {
	container := &corev1.Container{
		Name: "manager", ReadinessProbe: &corev1.Probe{},
		Ports: []corev1.ContainerPort{{ContainerPort: 8081}, {ContainerPort: 8443}, {ContainerPort: 9443}, {ContainerPort: 5443}},
	}
	for name, test := range map[string]struct {
		edit           func(*configuration)
		fault, warning string
	}{
		"defaults":     {edit: func(*configuration) {}},
		"another host": {edit: func(c *configuration) { c.Health.BindAddress = "[::]:8081" }},
		"health": {
			edit:  func(c *configuration) { c.Health.BindAddress = ":9440" },
			fault: "health.bindAddress: container manager does not declare port 9440",
		},
		"health off":      {edit: func(c *configuration) { c.Health.BindAddress = configv1.ListenerOff }, fault: "would fail the probes"},
		"delivery":        {edit: func(c *configuration) { c.Delivery.BindAddress = ":443" }, fault: "[8081, 8443, 9443, 5443]"},
		"metrics":         {edit: func(c *configuration) { c.Metrics.BindAddress = ":8080" }, warning: "metrics.bindAddress"},
		"metrics off":     {edit: func(c *configuration) { c.Metrics.BindAddress = configv1.ListenerOff }},
		"webhook":         {edit: func(c *configuration) { c.Webhook.BindAddress = ":1" }, warning: "webhook.bindAddress"},
		"webhook not run": {edit: func(c *configuration) { c.Webhook = configv1.Webhook{BindAddress: ":1"} }},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := configv1.Default()
			test.edit(cfg)
			warnings, err := CheckPorts(container, cfg)
			if (err == nil) != (test.fault == "") || !strings.Contains(fmt.Sprint(err), test.fault) {
				t.Errorf("got the error %v, want %q", err, test.fault)
			}
			if (warnings == nil) != (test.warning == "") || !strings.Contains(fmt.Sprint(warnings), test.warning) {
				t.Errorf("got the warnings %v, want %q", warnings, test.warning)
			}
			if warnings, err := CheckPorts(nil, cfg); warnings != nil || err != nil {
				t.Errorf("outside a pod: %v, %v", warnings, err)
			}
		})
	}
}
