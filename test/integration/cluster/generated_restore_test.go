package cluster_test

import (
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestARestoreKeepsUsersEditsOfGeneratedSyncedObjects(t *testing.T) {
	t.Parallel()
	f := stoppedFleet(t, withPlugins, withoutDelivery)
	f.manager.Start(t)
	f.register("shop", selectedBy(clusterInfo))
	releases := []string{fleetv1.FluentBitRelease, clusterInfo}
	for _, release := range releases {
		f.await(f.release("shop", release))
		f.patch(f.release("shop", release), `{"metadata":{"labels":{"team":"logs"},"annotations":{"why":"incident"}},"spec":{"paused":true}}`)
	}
	// Nothing would generate the SyncedObject of a paused Cluster again.
	frozen := f.register("frozen")
	f.awaitFluentBit(frozen, "cluster_name frozen")
	f.patch(frozen, `{"spec":{"paused":true}}`)
	generated := f.secret("shop-generated")
	generated.Labels = map[string]string{fleetv1.ComponentLabel: "example"}
	f.hub.MustCreate(t, generated, &corev1.Secret{ObjectMeta: f.meta("pay")})
	backup, err := os.ReadFile(f.hub.BackUpAsDocumented(t, f.namespace))
	harness.Must(t, err)

	for name, generatesFirst := range map[string]bool{"before the manager sees the Cluster": false, "after the manager has generated them again": true} {
		t.Run(name, func(t *testing.T) {
			restored := stoppedFleet(t, withPlugins, withoutDelivery)
			if generatesFirst {
				restored.manager.Start(t)
				restored.register("shop", selectedBy(clusterInfo))
				for _, release := range releases {
					restored.await(restored.release("shop", release))
				}
			}
			objects := strings.ReplaceAll(string(backup), f.namespace, restored.namespace)
			restored.hub.Kubectl(t, objects, "apply", "--server-side", "--force-conflicts", "-f", "-").OK(t)
			if !generatesFirst {
				restored.manager.Start(t)
			}
			shop := &fleetv1.Cluster{ObjectMeta: restored.meta("shop")}
			restored.ready(shop)
			for _, release := range releases {
				synced := restored.release("shop", release)
				restored.await(synced, func() bool { return metav1.IsControlledBy(synced, shop) })
				equal(t, "the pause of "+release, synced.Spec.Paused, true)
				equal(t, "the label and annotation of "+release, synced.Labels["team"]+" "+synced.Annotations["why"], "logs incident")
			}
			harness.Must(t, restored.get(restored.release("frozen", fleetv1.FluentBitRelease)))
			harness.Must(t, restored.get(restored.secret("pay")))
			restored.mustBeAbsent(restored.secret(generated.Name))
		})
	}
}
