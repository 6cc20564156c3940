package install

import (
	"fmt"
	"math"
	"net"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	"github.com/tenderfleet/tender/manifests"
)

// leaseReleaseSeconds is the time that a pod gets to release the leader lease after its controllers have stopped.
const leaseReleaseSeconds = 10

func deploymentRef(namespace string) Ref {
	return Ref{schema.GroupKind{Group: "apps", Kind: "Deployment"}, client.ObjectKey{Namespace: namespace, Name: manifests.Deployment}}
}

func deliveryServiceRef(namespace string) Ref {
	return coreRef("Service", namespace, manifests.DeliveryService)
}

// bindAddresses returns the address of each listener, by the name of its container port. It includes a disabled webhook, so that enabling it
// later needs no new port.
func bindAddresses(cfg *configv1.ControllerManagerConfiguration) map[string]string {
	withWebhook, addresses := *cfg, map[string]string{}
	withWebhook.Webhook.Enabled = true
	for _, listener := range withWebhook.Listeners() {
		addresses[listener.Name] = listener.Address
	}
	return addresses
}

// configureDeployment sets the image, and makes the ports, the probes and the grace period follow the configuration.
func configureDeployment(obj *unstructured.Unstructured, image string, cfg *configv1.ControllerManagerConfiguration) error {
	// Unlike appsv1.Deployment, the apply configuration converts back without gaining zero-valued fields.
	var deployment appsv1ac.DeploymentApplyConfiguration
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &deployment); err != nil {
		return err
	}
	pod := deployment.Spec.Template.Spec
	pod.WithTerminationGracePeriodSeconds(int64(math.Ceil(cfg.GracefulShutdownTimeout.Seconds())) + leaseReleaseSeconds)
	container := pod.Containers[0].WithImage(image)

	addresses, ports := bindAddresses(cfg), container.Ports
	container.Ports = nil
	for _, port := range ports {
		address, on := addresses[*port.Name]
		if !on || *port.Name == manifests.WebhookPort && !cfg.Webhook.Enabled && sharesPort(addresses, manifests.WebhookPort) {
			continue
		}
		number := portOf(address)
		if number == 0 {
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

// portOf returns an address's port, or 0 if it has no fixed one.
func portOf(address string) int32 {
	_, service, _ := net.SplitHostPort(address)
	port, _ := net.LookupPort("tcp", service)
	return int32(port)
}

// sharesPort reports whether another listener uses the port of the named one, which is allowed while the named one is disabled.
func sharesPort(addresses map[string]string, name string) bool {
	for other, address := range addresses {
		if other != name && portOf(address) == portOf(addresses[name]) {
			return true
		}
	}
	return false
}

func onLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// podWarnings returns a warning for each setting that cannot work with the manager's Deployment and roles.
func podWarnings(deployment *unstructured.Unstructured, cfg *configv1.ControllerManagerConfiguration) []string {
	var warnings []string
	for _, l := range cfg.Listeners() {
		if onLoopback(l.Address) {
			warnings = append(warnings, fmt.Sprintf("%s.bindAddress is %q, which its Service cannot reach: "+
				"leave out the host, unless a sidecar forwards to it", l.Name, l.Address))
		}
	}
	if cfg.Webhook.Enabled && cfg.Webhook.CertDir != "" && !isMounted(deployment, cfg.Webhook.CertDir) {
		warnings = append(warnings, fmt.Sprintf("webhook.certDir is %q, which the shipped Deployment does not mount: "+
			"mount it with --patch, or empty it, and Tender issues the certificate", cfg.Webhook.CertDir))
	}
	if lease := cfg.LeaderElection; lease.LeaderElect && lease.ResourceNamespace != "" && lease.ResourceNamespace != deployment.GetNamespace() {
		warnings = append(warnings, fmt.Sprintf("leaderElection.resourceNamespace is %q, where the shipped roles allow no lease: "+
			"empty it, or grant one there", lease.ResourceNamespace))
	}
	return warnings
}

// isMounted reports whether a folder is in a volume of the manager's container, other than that of the configuration.
func isMounted(deployment *unstructured.Unstructured, folder string) bool {
	mounts, _ := managerContainer(deployment)["volumeMounts"].([]any)
	return slices.ContainsFunc(mounts, func(mount any) bool {
		fields, _ := mount.(map[string]any)
		mountPath, _ := fields["mountPath"].(string)
		return fields["name"] != "config" && strings.HasPrefix(folder+"/", strings.TrimSuffix(mountPath, "/")+"/")
	})
}
