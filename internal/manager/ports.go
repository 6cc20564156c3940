package manager

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// off is the address of a listener that is not served.
const off = "0"

type listener struct {
	field, address string
	// vital says that the pod is of no use unless the port is reached.
	vital bool
}

// listeners returns those that a configuration serves.
func listeners(cfg *configuration) []listener {
	all := []listener{
		{"health.bindAddress", cfg.Health.BindAddress, true},
		{"metrics.bindAddress", cfg.Metrics.BindAddress, false},
		{"delivery.bindAddress", cfg.Delivery.BindAddress, true},
	}
	if cfg.Webhook.Enabled {
		all = append(all, listener{"webhook.bindAddress", cfg.Webhook.BindAddress, false})
	}
	return slices.DeleteFunc(all, func(l listener) bool { return l.address == off })
}

// checkPorts compares the listeners with the ports of the container, to which
// the probes and Services lead. Outside a pod there is nothing to compare.
func checkPorts(container *corev1.Container, cfg *configuration) (warnings []string, err error) {
	if container == nil {
		return nil, nil
	}
	var declared []string
	for _, port := range container.Ports {
		declared = append(declared, strconv.Itoa(int(port.ContainerPort)))
	}
	var faults []error
	for _, l := range listeners(cfg) {
		_, port, _ := net.SplitHostPort(l.address)
		if slices.Contains(declared, port) {
			continue
		}
		problem := fmt.Sprintf("%s: container %s does not declare port %s, so no probe or Service reaches it; use one of [%s], or declare it in the Deployment first",
			l.field, container.Name, port, strings.Join(declared, ", "))
		if l.vital {
			faults = append(faults, errors.New(problem))
		} else {
			warnings = append(warnings, problem)
		}
	}
	if cfg.Health.BindAddress == off && (container.LivenessProbe != nil || container.ReadinessProbe != nil || container.StartupProbe != nil) {
		faults = append(faults, fmt.Errorf("health.bindAddress: %q would fail the probes of container %s; give it an address", off, container.Name))
	}
	return warnings, errors.Join(faults...)
}
