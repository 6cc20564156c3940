package flux_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/fluentbit"
	"github.com/tenderfleet/tender/internal/delivery/flux"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAHubIsLostAndRestoredAndTheEdgeLosesNothing(t *testing.T) {
	// The CRDs are deleted here, so the hub is this test's own.
	f := ownFleet(t, func() *harness.APIServer {
		hub := harness.StartHub(t)
		hub.StartControllerManager(t)
		return hub
	})
	f.north.label(t, "ring=canary")
	f.north.join(t)
	f.tenderctl(t, "", "cluster", "rotate-token", "north").OK(t)
	f.sync(t, "restored", note("restored", "stable"), "--all", "--deletion-policy", "Delete")
	f.sync(t, "restored-canary", note("restored", "canary")+note("restored-extra", "canary"),
		"--release", "restored", "--priority", "1", "--selector", "ring=canary", "--deletion-policy", "Delete", "--wait")
	uid, extraUID := f.north.waitNote(t, "restored", "canary"), f.north.waitNote(t, "restored-extra", "canary")
	outdated := f.deliverBeforeTheBackup(t)
	f.north.waitToken(t, 2)
	f.north.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseApplied)
	// An edit of the configuration must not reach the paused release, before the restore or after it.
	f.Hub.MergePatch(t, f.syncedObject(fleetv1.SyncedObjectName("north", fleetv1.FluentBitRelease)), `{"spec":{"paused":true}}`)
	f.north.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseHeld, "paused")
	f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Cluster.FluentBit.RecordLabels = []string{"ring"} })
	keeps := func() {
		t.Helper()
		if text := f.north.fluentBitConfiguration(t); strings.Contains(text, "cluster_label_ring") {
			t.Fatalf("the paused release was updated:\n%s", text)
		}
		f.north.mustKeep(t, "restored", "canary", uid)
		f.north.mustKeep(t, "restored-extra", "canary", extraUID)
	}

	identity := f.backUp(t, object("v1", "Secret", f.Namespace, "tender-identity"))[0]
	fleetObjects := readBackup(t, f.Hub.BackUpAsDocumented(t, f.Fleet))
	outdated.editAfterTheBackup(t)
	// restore does as the documentation says, with the delivery controller off until the end.
	restore := func(objects ...*unstructured.Unstructured) {
		f.Stop()
		f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = false })
		f.Start(t)
		for _, obj := range objects {
			harness.Must(t,
				f.Hub.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(obj.DeepCopy()), client.FieldOwner("restore"), client.ForceOwnership))
		}
		f.EditAccepted(t, func(c *harness.Config) { c.Controllers.Delivery.Enabled = true })
		f.north.waitPolls(t)
		f.Hub.WaitCondition(t, f.north.cluster(), fleetv1.ConnectedCondition, metav1.ConditionTrue, "")
		f.north.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseHeld, "paused")
		f.north.catchUp(t, "restored", fleetv1.FluentBitRelease)
		keeps()
		outdated.mustBeHeld(t)
	}

	t.Log("The fleet's namespace is deleted, and does not hang.")
	f.Hub.Kubectl(t, "", "delete", "namespace", f.Fleet, "--timeout", harness.Patience.String()).OK(t)
	f.north.waitRefused(t)
	keeps()
	f.Hub.MustCreate(t, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.Fleet}})
	restore(fleetObjects...)

	t.Log("The CRD of SyncedObjects is deleted, while the Cluster goes on polling; then the rest is lost.")
	f.Hub.Kubectl(t, "", "delete", "crd", "syncedobjects."+fleetv1.Group, "--timeout", harness.Patience.String()).OK(t)
	f.north.pollNow(t)
	keeps()
	f.Hub.Kubectl(t, "", "delete", "crd", "clusters."+fleetv1.Group, "--timeout", harness.Patience.String()).OK(t)
	f.Stop()
	harness.Must(t, f.Hub.Delete(t.Context(), identity.DeepCopy()))
	f.Hub.Install(t, manifests.Namespace)
	keeps()

	t.Log("The restore goes the other way round, and the identity comes last, after the manager has made a new one.")
	slices.Reverse(fleetObjects)
	f.Start(t)
	harness.Eventually(t, func() error { return f.Hub.Get(t.Context(), client.ObjectKeyFromObject(identity), &corev1.Secret{}) })
	restore(append(fleetObjects, identity)...)

	outdated.endTheHolds(t)
	f.sync(t, "restored-canary", note("restored", "after")+note("restored-extra", "canary"), "--wait")
	f.north.mustKeep(t, "restored", "after", uid)

	f.Hub.MergePatch(t, f.syncedObject(fleetv1.SyncedObjectName("north", fleetv1.FluentBitRelease)), `{"spec":{"paused":false}}`)
	// The hub has no record of the settings from before the pause, so it takes a person to replace them.
	f.north.requestReconcile(t, kustomization(flux.ReleasePrefix+fleetv1.FluentBitRelease))
	f.north.waitState(t, fleetv1.FluentBitRelease, fleetv1.ReleaseHeld, "restore from an older backup")
	f.tenderctl(t, "", "rollout", "promote", fleetv1.FluentBitRelease).OK(t)
	harness.Eventually(t, func() error {
		if text := f.north.fluentBitConfiguration(t); !strings.Contains(text, "cluster_label_ring") {
			return fmt.Errorf("the resumed release was not updated:\n%s", text)
		}
		return nil
	})
}

func (s *site) fluentBitConfiguration(t *testing.T) string {
	t.Helper()
	var configMap corev1.ConfigMap
	harness.Must(t, s.Get(t.Context(), client.ObjectKey{Namespace: fluentbit.Namespace, Name: fluentbit.ConfigMap}, &configMap))
	return configMap.Data[fluentbit.Key]
}

// readBackup decodes a stream of JSON objects.
func readBackup(t *testing.T, path string) (objects []*unstructured.Unstructured) {
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(text)); decoder.More(); {
		obj := &unstructured.Unstructured{}
		harness.Must(t, decoder.Decode(obj))
		objects = append(objects, obj)
	}
	return objects
}

// backUp returns objects as Git would have them: with no status, and nothing that the API server or the manager adds.
func (f *fleet) backUp(t *testing.T, objects ...*unstructured.Unstructured) []*unstructured.Unstructured {
	for _, obj := range objects {
		key := client.ObjectKeyFromObject(obj)
		harness.Must(t, f.Hub.Get(t.Context(), key, obj))
		labels := obj.GetLabels()
		delete(obj.Object, "status")
		delete(obj.Object, "metadata")
		obj.SetNamespace(key.Namespace)
		obj.SetName(key.Name)
		obj.SetLabels(labels)
	}
	return objects
}

// pollNow makes the edge poll, and waits until it has acted on whatever it was told.
func (s *site) pollNow(t *testing.T) {
	t.Helper()
	for _, obj := range []*unstructured.Unstructured{ociRepository("tender"), kustomization("tender")} {
		request := s.requestReconcile(t, obj)
		harness.Eventually(t, func() error {
			read, err := s.flux(t.Context(), obj)
			if err == nil && read.Status.LastHandledReconcileAt != request {
				err = fmt.Errorf("the %s has not been reconciled: %+v", obj.GetKind(), read.Status)
			}
			return err
		})
	}
}
