package harness

import (
	"context"
	"errors"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/manifests"
)

// Registrations are the objects that tell the API server to call a manager's webhooks.
type Registrations struct {
	Validating *admissionv1.ValidatingWebhookConfiguration
	Mutating   *admissionv1.MutatingWebhookConfiguration
}

// RegisterWebhooks creates the shipped registrations for a running manager, without the validating webhooks that except names, and waits
// until the API server calls them. They have a loopback URL in place of the Service, and cover only the manager's own fleet namespace.
func (m *Manager) RegisterWebhooks(t T, except ...string) Registrations {
	t.Helper()
	r := Registrations{&admissionv1.ValidatingWebhookConfiguration{}, &admissionv1.MutatingWebhookConfiguration{}}
	objects, err := manifests.Objects(m.Namespace)
	Must(t, err)
	for _, obj := range objects {
		switch obj.GetKind() {
		case "ValidatingWebhookConfiguration":
			Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, r.Validating))
		case "MutatingWebhookConfiguration":
			Must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, r.Mutating))
		}
	}
	unwanted := func(hook admissionv1.ValidatingWebhook) bool { return slices.Contains(except, hook.Name) }
	r.Validating.Webhooks = slices.DeleteFunc(r.Validating.Webhooks, unwanted)
	for i := range r.Validating.Webhooks {
		hook := &r.Validating.Webhooks[i]
		hook.ClientConfig, hook.NamespaceSelector, hook.TimeoutSeconds = m.onLoopback(hook.ClientConfig), m.orFleet(hook.NamespaceSelector), new(int32(30))
	}
	for i := range r.Mutating.Webhooks {
		hook := &r.Mutating.Webhooks[i]
		hook.ClientConfig, hook.NamespaceSelector, hook.TimeoutSeconds = m.onLoopback(hook.ClientConfig), m.orFleet(hook.NamespaceSelector), new(int32(30))
	}
	m.Hub.MustCreate(t, r.Validating, r.Mutating)
	t.Cleanup(func() {
		// The hub may have stopped by now, as after Ctrl-C.
		_ = m.Hub.Delete(context.Background(), r.Validating)
		_ = m.Hub.Delete(context.Background(), r.Mutating)
	})
	Eventually(t, m.webhooksAnswer)
	return r
}

func (m *Manager) onLoopback(shipped admissionv1.WebhookClientConfig) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{URL: new("https://" + m.Config.Webhook.BindAddress + *shipped.Service.Path)}
}

func (m *Manager) orFleet(shipped *metav1.LabelSelector) *metav1.LabelSelector {
	if shipped != nil || m.Fleet == "" {
		return shipped
	}
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: m.Fleet}}
}

// webhooksAnswer makes a dry run through each registration. The API server skips a webhook that it cannot call, so only the effects tell.
func (m *Manager) webhooksAnswer() error {
	probe := metav1.ObjectMeta{Namespace: m.Fleet, Name: "webhook-probe"}
	if m.Fleet == "" {
		probe.Namespace = m.Namespace
	}
	so := &fleetv1.SyncedObject{ObjectMeta: probe}
	so.Spec.AllClusters, so.Spec.Manifests = true, "{apiVersion: v1, kind: Namespace, metadata: {name: a}}"
	if err := m.Hub.Create(context.Background(), so, client.DryRunAll); err != nil {
		return err
	} else if so.Annotations[fleetv1.AuthorAnnotation] == "" {
		return errors.New("the mutating webhook is not called")
	}
	cluster := &fleetv1.Cluster{ObjectMeta: probe, Spec: fleetv1.ClusterSpec{Type: "edge", TimeZone: "Nowhere/Town"}}
	if m.Hub.Create(context.Background(), cluster, client.DryRunAll) == nil {
		return errors.New("the validating webhook is not called")
	}
	return nil
}
