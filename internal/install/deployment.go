package install

import (
	"errors"
	"fmt"
	"math"
	"net"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/manifests"
)

// leaseSeconds is the time that a pod has, after its controllers have stopped, to free the lease.
const leaseSeconds = 10

func deploymentRef(namespace string) Ref {
	return Ref{schema.GroupKind{Group: "apps", Kind: "Deployment"}, client.ObjectKey{Namespace: namespace, Name: manifests.Deployment}}
}

func deliveryServiceRef(namespace string) Ref {
	return coreRef("Service", namespace, manifests.DeliveryService)
}

// bindAddresses returns each by the name of its port. It has a webhook that is off too, so that switching it on needs no new port.
func bindAddresses(cfg *configv1.ControllerManagerConfiguration) map[string]string {
	withWebhook, addresses := *cfg, map[string]string{}
	withWebhook.Webhook.Enabled = true
	for _, listener := range withWebhook.Listeners() {
		addresses[listener.Name] = listener.Address
	}
	return addresses
}

// fitDeployment sets the image, and makes the ports, the probes and the grace period follow the configuration.
func fitDeployment(obj *unstructured.Unstructured, image string, cfg *configv1.ControllerManagerConfiguration) error {
	// The apply configuration, unlike the type, comes back without fields that it never had.
	var deployment appsv1ac.DeploymentApplyConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	pod.WithTerminationGracePeriodSeconds(int64(math.Ceil(cfg.GracefulShutdownTimeout.Seconds())) + leaseSeconds)
	container := pod.Containers[0].WithImage(image)

	addresses, ports := bindAddresses(cfg), container.Ports
	container.Ports = nil
	for _, port := range ports {
		address, on := addresses[*port.Name]
		if !on || *port.Name == manifests.WebhookPort && !cfg.Webhook.Enabled && sharesPort(addresses, manifests.WebhookPort) {
			continue
		}
		number, err := portOf(address)
		if err != nil {
			return fmt.Errorf("%s.bindAddress is %q: a pod needs a fixed port, as in \":%d\"", *port.Name, address, *port.ContainerPort)
		}
		container.WithPorts(port.WithContainerPort(number))
	}
	if cfg.Health.BindAddress == configv1.ListenerOff {
		container.StartupProbe, container.LivenessProbe, container.ReadinessProbe = nil, nil, nil
	} else if onLoopback(cfg.Health.BindAddress) {
		return fmt.Errorf("health.bindAddress is %q, which the kubelet's probes cannot reach: leave out the host", cfg.Health.BindAddress)
	}

	var err error
	obj.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&deployment)
	return err
}

func portOf(address string) (int32, error) {
	_, service, err := net.SplitHostPort(address)
	if err != nil {
		return 0, err
	}
	port, err := net.LookupPort("tcp", service)
	if port == 0 {
		return 0, errors.Join(err, errors.New("no port"))
	}
	return int32(port), nil
}

// sharesPort reports whether another listener has the port of this one, as it may while this one is disabled.
func sharesPort(addresses map[string]string, name string) bool {
	port, _ := portOf(addresses[name])
	for other, address := range addresses {
		if taken, _ := portOf(address); other != name && taken == port {
			return true
		}
	}
	return false
}

func onLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// podWarnings name the settings that the shipped pod and roles do not provide for.
func podWarnings(namespace string, cfg *configv1.ControllerManagerConfiguration) []string {
	var warnings []string
	for _, l := range cfg.Listeners() {
		if onLoopback(l.Address) {
			warnings = append(warnings, fmt.Sprintf("%s.bindAddress is %q, which its Service cannot reach: leave out the host, unless a sidecar forwards to it", l.Name, l.Address))
		}
	}
	if cfg.Webhook.Enabled && cfg.Webhook.CertDir != "" {
		warnings = append(warnings, fmt.Sprintf("webhook.certDir is %q, which the shipped Deployment does not mount: empty it, and Tender issues the certificate", cfg.Webhook.CertDir))
	}
	if lease := cfg.LeaderElection; lease.LeaderElect && lease.ResourceNamespace != "" && lease.ResourceNamespace != namespace {
		warnings = append(warnings, fmt.Sprintf("leaderElection.resourceNamespace is %q, where the shipped roles allow no lease: empty it, or grant one there", lease.ResourceNamespace))
	}
	return warnings
}
