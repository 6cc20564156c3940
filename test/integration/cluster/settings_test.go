package cluster_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// The subtests share a manager, and take turns to edit its configuration.
func TestSettings(t *testing.T) {
	t.Parallel()
	m := suite.Hub().StartManager(t, withoutDelivery)

	t.Run("GKE defaults reach new clusters only", func(t *testing.T) {
		installConfigConnectorCRDs(t)
		f := fleetOf(t, m)
		silent := func(c *fleetv1.Cluster) { c.Spec.GKE = &fleetv1.GKESpec{} }
		older := f.register("older", onGKE, silent)
		f.notReady(older, fleetv1.SettingMissingReason, "spec.gke.projectID", "controllers.cluster.gke.projectID")
		m.Edit(t, func(c *harness.Config) {
			c.Controllers.Cluster.GKE.ProjectID, c.Controllers.Cluster.GKE.Location = "acme-cloud", "us-east1"
		})
		f.notReady(older, fleetv1.ProvisioningReason)
		containerCluster, nodePool := f.gkeObjects(older)

		m.Edit(t, func(c *harness.Config) {
			c.Controllers.Cluster.GKE = configv1.GKE{
				ProjectID: "acme-next", Location: "asia-east1", MachineType: "n2-standard-8", DiskSizeGB: 20, NodeCount: 4, ReleaseChannel: "STABLE",
			}
		})
		f.await(containerCluster, func() bool { return field(containerCluster, "spec.releaseChannel.channel") == "STABLE" })
		newer := f.register("newer", onGKE, silent)
		f.notReady(newer, fleetv1.ProvisioningReason)
		equal(t, "the new cluster", newer.Status.GKE, fleetv1.GKEStatus{
			ProjectID: "acme-next", Location: "asia-east1", Name: newer.Status.GKE.Name, MachineType: "n2-standard-8", DiskSizeGB: 20, NodeCount: 4,
		})

		// A restore from a backup brings the Cluster back without its status.
		before := older.Status.GKE
		f.delete(older)
		older = f.register("older", onGKE, silent)
		f.notReady(older, fleetv1.ProvisioningReason)
		equal(t, "the restored cluster", older.Status.GKE, before)
		f.mustBeUntouched(containerCluster)
		f.mustBeUntouched(nodePool)
	})

	t.Run("Fluent Bit follows its settings and is never removed", func(t *testing.T) {
		f := fleetOf(t, m)
		cluster := f.register("shipping")
		f.awaitFluentBit(cluster, "name: stdout")
		m.EditAccepted(t, func(c *harness.Config) {
			c.Controllers.Cluster.FluentBit.Outputs = []configv1.FluentBitOutput{
				{Name: "loki", Properties: map[string]string{"tenant_id": "${cluster.values.tenant}"}},
			}
		})
		f.notReady(cluster, fleetv1.SettingMissingReason, "outputs[0]", "${cluster.values.tenant}")
		f.awaitFluentBit(cluster, "name: stdout")
		f.patch(cluster, `{"spec":{"values":{"tenant":"north"}}}`)
		f.awaitFluentBit(cluster, "tenant_id: north")

		for _, switchOff := range []func(*configv1.FluentBit){
			func(s *configv1.FluentBit) { s.ClusterSelector.MatchLabels = map[string]string{"logs": "on"} },
			func(s *configv1.FluentBit) { s.ClusterSelector, s.Enabled = metav1.LabelSelector{}, false },
		} {
			f.patch(cluster, `{"spec":{"values":null}}`)
			m.EditAccepted(t, func(c *harness.Config) { c.Controllers.Cluster.FluentBit.ClusterSelector = metav1.LabelSelector{} })
			f.notReady(cluster, fleetv1.SettingMissingReason)
			m.EditAccepted(t, func(c *harness.Config) { switchOff(&c.Controllers.Cluster.FluentBit) })
			f.ready(cluster)
			f.awaitFluentBit(cluster, "tenant_id: north")
		}
	})

	t.Run("a kubeconfig is renewed at half life with no event", func(t *testing.T) {
		f := fleetOf(t, m)
		f.createCASecret("renewed-ca", f.hub.CA)
		cluster := f.register("renewed", at(f.hub))
		file := f.awaitAccepted(cluster, f.hub.Address, nil)
		validity := func(d time.Duration) {
			m.EditAccepted(t, func(c *harness.Config) { c.Controllers.Kubeconfig.Validity.Duration = d })
		}
		validity(6 * time.Second)
		for range 2 {
			file = f.awaitAccepted(cluster, f.hub.Address, file)
		}
		f.awaitEvent(cluster, "Normal Renewed: generated Secret renewed-kubeconfig anew: its certificate had passed half its life")
		validity(time.Hour)
		if _, err := m.Metric(expiryMetric, `namespace="`+f.namespace+`"`, `cluster=""`); err != nil {
			t.Errorf("by default, the expiry is the namespace's: %v", err)
		}
	})

	t.Run("the watch filter and a disabled controller remove nothing", func(t *testing.T) {
		f := fleetOf(t, m)
		logged := len(m.Log())
		m.EditAccepted(t, func(c *harness.Config) { c.Cache.WatchFilter, c.Controllers.Kubeconfig.Enabled = "blue", false })
		harness.Eventually(t, func() error {
			if !strings.Contains(m.Log()[logged:], "The controllers are up") {
				return errors.New("the controllers have not been rebuilt")
			}
			return nil
		})
		// Ready does not wait for a kubeconfig that nobody will write.
		f.createSecret("blue-kubeconfig", nil)
		f.ready(f.register("blue", func(c *fleetv1.Cluster) { c.Labels = map[string]string{fleetv1.WatchFilterLabel: "blue"} }))
		green := f.register("green")
		f.ready(f.register("blue-too", func(c *fleetv1.Cluster) { c.Labels = map[string]string{fleetv1.WatchFilterLabel: "blue"} }))
		f.mustBeUntouched(green)
		f.patch(green, `{"metadata":{"labels":{%q:"blue"}}}`, fleetv1.WatchFilterLabel)
		f.ready(green)
	})
}
