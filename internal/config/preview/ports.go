package preview

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/manifests"
)

// ManagerContainer returns the manager's container in its pod, or nil if there is no pod.
func ManagerContainer(pod *corev1.Pod) *corev1.Container {
	if pod == nil {
		return nil
	}
	for i, container := range pod.Spec.Containers {
		if container.Name == manifests.Container || len(pod.Spec.Containers) == 1 {
			return &pod.Spec.Containers[i]
		}
	}
	return nil
}

// CheckPorts compares the listeners with the container's ports, which the probes and Services refer to.
// Outside a pod there is nothing to compare.
func CheckPorts(container *corev1.Container, cfg *configv1.ControllerManagerConfiguration) (warnings []string, err error) {
	if container == nil {
		return nil, nil
	}
	var declared []string
	for _, port := range container.Ports {
		declared = append(declared, strconv.Itoa(int(port.ContainerPort)))
	}
	var errs []error
	for _, l := range cfg.Listeners() {
		_, port, _ := net.SplitHostPort(l.Address)
		if slices.Contains(declared, port) {
			continue
		}
		problem := fmt.Sprintf("%s.bindAddress: container %s does not declare port %s, so no probe or Service reaches it; "+
			"use one of [%s], or declare it in the Deployment first",
			l.Name, container.Name, port, strings.Join(declared, ", "))
		// The pod cannot work without these two listeners.
		if l.Name == manifests.HealthPort || l.Name == manifests.DeliveryPort {
			errs = append(errs, errors.New(problem))
		} else {
			warnings = append(warnings, problem)
		}
	}
	if cfg.Health.BindAddress == configv1.ListenerOff && (container.LivenessProbe != nil || container.ReadinessProbe != nil || container.StartupProbe != nil) {
		errs = append(errs, fmt.Errorf("health.bindAddress: %q would fail the probes of container %s; give it an address",
			configv1.ListenerOff, container.Name))
	}
	return warnings, errors.Join(errs...)
}
