package webhook

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/fields"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/tenderfleet/tender/manifests"
)

// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=validatingwebhookconfigurations,resourceNames=tender,verbs=get;list;watch;update
// +kubebuilder:rbac:groups=admissionregistration.k8s.io,resources=mutatingwebhookconfigurations,resourceNames=tender,verbs=get;list;watch;update

// registrations watches the two objects that tell the API server to call this manager's webhook.
// They have informers of their own. In the manager's cache, a missing permission would hold up every other watch.
type registrations struct {
	validating, mutating toolscache.SharedIndexInformer
}

func newRegistrations(mgr ctrl.Manager, namespace string) (registrations, error) {
	admission, err := admissionclient.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return registrations{}, err
	}
	byName := fields.OneTermEqualSelector("metadata.name", manifests.ClusterScopedName(manifests.WebhookConfiguration, namespace))
	watch := func(resource string, kind client.Object) toolscache.SharedIndexInformer {
		return toolscache.NewSharedIndexInformer(toolscache.NewListWatchFromClient(admission.RESTClient(), resource, "", byName), kind, 0, nil)
	}
	return registrations{
		validating: watch("validatingwebhookconfigurations", &admissionv1.ValidatingWebhookConfiguration{}),
		mutating:   watch("mutatingwebhookconfigurations", &admissionv1.MutatingWebhookConfiguration{}),
	}, nil
}

// list returns copies of the registrations that exist.
func (r registrations) list() []client.Object {
	var copies []client.Object
	for _, cached := range slices.Concat(r.validating.GetStore().List(), r.mutating.GetStore().List()) {
		copies = append(copies, cached.(client.Object).DeepCopyObject().(client.Object))
	}
	return copies
}

// clientConfigs points at the client configuration of each webhook in a registration.
func clientConfigs(registration client.Object) []*admissionv1.WebhookClientConfig {
	var configs []*admissionv1.WebhookClientConfig
	switch typed := registration.(type) {
	case *admissionv1.ValidatingWebhookConfiguration:
		for i := range typed.Webhooks {
			configs = append(configs, &typed.Webhooks[i].ClientConfig)
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i := range typed.Webhooks {
			configs = append(configs, &typed.Webhooks[i].ClientConfig)
		}
	}
	return configs
}

// ensureCABundles updates each registration that has a webhook with another caBundle.
func ensureCABundles(ctx context.Context, hub client.Client, registrations []client.Object, caBundle []byte) error {
	for _, registration := range registrations {
		changed := false
		for _, clientConfig := range clientConfigs(registration) {
			changed = changed || !bytes.Equal(clientConfig.CABundle, caBundle)
			clientConfig.CABundle = caBundle
		}
		if !changed {
			continue
		}
		gvk, err := hub.GroupVersionKindFor(registration)
		if err == nil {
			err = hub.Update(ctx, registration)
		}
		if err != nil {
			return fmt.Errorf("writing the caBundle of %s %s: %w", gvk.Kind, registration.GetName(), err)
		}
		log.FromContext(ctx).Info("Gave the API server the webhook's certificate authority", "kind", gvk.Kind, "registration", registration.GetName())
	}
	return nil
}
