package config_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/manager/webhook"
	"github.com/tenderfleet/tender/internal/pki"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestWebhook(t *testing.T) {
	t.Parallel()
	m := start(t)
	invalid := &fleetv1.SyncedObject{
		ObjectMeta: metav1.ObjectMeta{Namespace: m.Fleet, Name: "early"},
		Spec:       fleetv1.SyncedObjectSpec{AllClusters: true, Manifests: "apiVersion: v1\nmetadata: {name: a}\n"},
	}
	m.Hub.MustCreate(t, invalid)
	registration := m.RegisterWebhooks(t).Validating
	refuses := func(t *testing.T) {
		t.Helper()
		harness.Eventually(t, func() error {
			return contains(fmt.Sprint(m.tryConfigMap(t, badText, client.DryRunAll)), badTextFaults()...)
		})
	}
	refuses(t)

	t.Run("a configuration", func(t *testing.T) {
		m.WriteFile(t, badText)
		harness.Must(t, contains(fmt.Sprint(m.tryConfigMap(t, badText)), "denied the request: "+m.rejected(t).Rejection))

		out := m.tenderctl(t, "config", "set", "metrics.secure=true", "--wait=false")
		out.OK(t)
		harness.Must(t, contains(out.Stderr, "pending until the manager's pods restart: metrics.secure"))

		renamed := m.configMap(t, manifests.ConfigMap)
		renamed.Data = map[string]string{"config.yml": header}
		harness.Must(t, contains(fmt.Sprint(m.Hub.Update(t.Context(), renamed)), "under the key config.yaml"))
		m.Hub.MustCreate(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.Namespace, Name: "other"},
			Data: map[string]string{manifests.ConfigKey: badText}})
	})

	t.Run("the next release's configuration, once", func(t *testing.T) {
		next := m.configMap(t, manifests.ConfigMap)
		next.Data[manifests.ConfigKey] += "newField: true\n"
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, configstatus.ReleaseAnnotation, "v99.0.0")
		harness.Must(t, m.Hub.Update(t.Context(), next))
		m.tenderctl(t, "log-level", "1").OK(t)
		refuses(t)
	})

	t.Run("a SyncedObject", func(t *testing.T) {
		m.Hub.WaitCondition(t, invalid, fleetv1.ReadyCondition, metav1.ConditionFalse, "")
		late := &fleetv1.SyncedObject{ObjectMeta: metav1.ObjectMeta{Namespace: m.Fleet, Name: "late"}, Spec: invalid.Spec}
		_, refusal, denied := strings.Cut(fmt.Sprint(m.Hub.Create(t.Context(), late)), "denied the request: ")
		if !denied {
			t.Fatal("an invalid SyncedObject was not denied")
		}
		harness.Must(t, contains(meta.FindStatusCondition(invalid.Status.Conditions, fleetv1.ReadyCondition).Message, refusal))

		m.Hub.MergePatch(t, invalid, `{"metadata":{"finalizers":["example.com/keep"]}}`)
		m.Hub.MergePatch(t, invalid, `{"spec":{"paused":true,"deletionPolicy":"Delete"}}`)
		patch := client.MergeFrom(invalid.DeepCopy())
		invalid.Spec.Priority++
		harness.Must(t, contains(fmt.Sprint(m.Hub.Patch(t.Context(), invalid, patch)), refusal))
		m.Hub.MergePatch(t, invalid, `{"spec":{"manifests":"{apiVersion: v1, kind: Namespace, metadata: {name: a}}"}}`)
	})

	t.Run("a certificate from another authority is replaced", func(t *testing.T) {
		ca, err := pki.NewCA("short-lived", time.Now(), time.Hour)
		harness.Must(t, err)
		pair, err := ca.IssueServer([]string{"127.0.0.1", manifests.WebhookService + "." + m.Namespace + ".svc"}, time.Now(), time.Hour)
		harness.Must(t, err)
		secret := &corev1.Secret{}
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKey{Namespace: m.Namespace, Name: webhook.Secret}, secret))
		secret.Data = map[string][]byte{"ca.crt": ca.CertPEM, "tls.crt": pair.CertPEM, "tls.key": pair.KeyPEM}
		harness.Must(t, m.Hub.Update(t.Context(), secret))

		harness.Eventually(t, func() error {
			harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(secret), secret))
			renewed, err := pki.Parse(secret.Data["tls.crt"], secret.Data["tls.key"])
			harness.Must(t, err)
			if renewed.Cert.Equal(pair.Cert) || !handshake(t, m.Config.Webhook.BindAddress, 0).PeerCertificates[0].Equal(renewed.Cert) {
				return errors.New("no new certificate is served")
			}
			return nil
		})
		refuses(t) // The registration has the new authority by now.
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(registration), registration))
		if !bytes.Contains(registration.Webhooks[0].ClientConfig.CABundle, ca.CertPEM) {
			t.Error("the authority before is no longer trusted")
		}
	})

	t.Run("a cleared caBundle is put back", func(t *testing.T) {
		harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(registration), registration))
		registration.Webhooks[0].ClientConfig.CABundle = nil
		harness.Must(t, m.Hub.Update(t.Context(), registration))
		harness.Eventually(t, func() error {
			harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(registration), registration))
			return contains(string(registration.Webhooks[0].ClientConfig.CABundle), "CERTIFICATE")
		})
	})

	t.Run("with no manager, everything is admitted", func(t *testing.T) {
		m.Kill()
		m.writeConfigMap(t, badText)
	})
}
