package upgrade_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenderfleet/tender/test/harness"
)

// shopNamespace is where testdata/fleet.yaml puts the user's objects on the cluster.
const shopNamespace = "shop"

// edge is the cluster with real Flux that joined the earlier release.
type edge struct {
	*harness.Edge
	t *testing.T
}

// userObjects returns the UID and resourceVersion of each delivered object. No
// controller runs on this cluster but Flux, so only an apply can change them.
func (e *edge) userObjects() map[string]string {
	e.t.Helper()
	versions := map[string]string{}
	for _, name := range []string{
		"Namespace shop", "PersistentVolumeClaim data", "Job migrate", "Deployment till", "Service till",
		"Secret pay", "ConfigMap till", "ConfigMap prices", "ConfigMap banner",
	} {
		obj := &metav1.PartialObjectMetadata{}
		obj.Kind, obj.Name, _ = strings.Cut(name, " ")
		obj.APIVersion = map[string]string{"Job": "batch/", "Deployment": "apps/"}[obj.Kind] + "v1"
		harness.Must(e.t, e.Get(e.t.Context(), client.ObjectKey{Namespace: shopNamespace, Name: obj.Name}, obj))
		versions[name] = fmt.Sprintf("uid %s, resourceVersion %s", obj.UID, obj.ResourceVersion)
	}
	return versions
}

// credentials returns the data of the Secrets that the join created, which hold the token and the CA.
func (e *edge) credentials() map[string]map[string][]byte {
	e.t.Helper()
	data := map[string]map[string][]byte{}
	for _, name := range []string{"tender-pull", "tender-pull-ca", "tender-events", "tender-events-ca"} {
		secret := &corev1.Secret{}
		harness.Must(e.t, e.Get(e.t.Context(), client.ObjectKey{Namespace: harness.FluxNamespace, Name: name}, secret))
		data[name] = secret.Data
	}
	return data
}

func (e *edge) waitConfigMap(name, text string) {
	e.t.Helper()
	harness.Eventually(e.t, func() error {
		got := &corev1.ConfigMap{}
		if err := e.Get(e.t.Context(), client.ObjectKey{Namespace: shopNamespace, Name: name}, got); err != nil || got.Data["text"] == text {
			return err
		}
		return fmt.Errorf("ConfigMap %s has %q, want %q", name, got.Data, text)
	})
}

func (e *edge) waitPaymentKey(key string) {
	e.t.Helper()
	harness.Eventually(e.t, func() error {
		got := &corev1.Secret{}
		if err := e.Get(e.t.Context(), client.ObjectKey{Namespace: shopNamespace, Name: "pay"}, got); err != nil || string(got.Data["key"]) == key {
			return err
		}
		return fmt.Errorf("the Secret has %q, want %q", got.Data, key)
	})
}

// reapply makes Flux apply releases again, as it does every ten minutes, and waits until it has succeeded.
// Whatever the current index would change on the cluster has been changed by then.
func (e *edge) reapply(releases ...string) {
	e.t.Helper()
	for _, release := range releases {
		kustomization := &unstructured.Unstructured{}
		kustomization.SetAPIVersion("kustomize.toolkit.fluxcd.io/v1")
		kustomization.SetKind("Kustomization")
		kustomization.SetNamespace(harness.FluxNamespace)
		kustomization.SetName("tender-" + release)
		request := time.Now().Format(time.RFC3339Nano)
		e.MergePatch(e.t, kustomization, fmt.Sprintf(`{"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": %q}}}`, request))

		const state = `jsonpath={.status.lastHandledReconcileAt} {.status.conditions[?(@.type=="Ready")].status}`
		harness.Eventually(e.t, func() error {
			got := e.Kubectl(e.t, "", "get", "-n", harness.FluxNamespace, "kustomization", kustomization.GetName(), "-o", state).OK(e.t)
			if got != request+" True" {
				return fmt.Errorf("release %s: the last handled request and Ready are %q", release, got)
			}
			return nil
		})
	}
}
