package config_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/internal/config/probation"
	"github.com/tenderfleet/tender/internal/fleet/view"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestAFluentBitSettingThatFailsReachesOneClusterAndIsUndone(t *testing.T) {
	t.Parallel()
	const badOutput = `controllers.cluster.fluentBit.outputs=[{name: forward, properties: {host: ` + harness.Unhealthy + `}}]`
	m := start(t, probationOf(time.Hour), func(c *harness.Config) { c.Reload.MaxHarmed.StrVal = "50%" })
	clusters := m.healthyClusters(t, "", "", "", "")
	shops, reached := map[string]*simulated.Cluster{}, map[string]bool{}
	for _, cluster := range clusters {
		shops[cluster.Name] = m.Hub.JoinSimulated(t, m.Fleet, cluster.Name)
		shops[cluster.Name].Unhealthy = harness.Unhealthy
	}
	pollUntil := func(check func() error) {
		t.Helper()
		harness.Eventually(t, func() (err error) {
			for name, shop := range shops {
				if err = errors.Join(err, shop.Poll()); shop.Has(harness.Unhealthy) {
					reached[name] = true
				}
			}
			return errors.Join(err, check())
		})
	}
	allApplied := func() error {
		for _, cluster := range clusters {
			harness.Must(t, m.Hub.Get(t.Context(), client.ObjectKeyFromObject(cluster), cluster))
			release := view.ReleaseOf(cluster, fleetv1.FluentBitRelease)
			if release.State != fleetv1.ReleaseApplied || !view.IsConnected(cluster) || shops[cluster.Name].Has(harness.Unhealthy) {
				return fmt.Errorf("%s has %+v", cluster.Name, release)
			}
		}
		return nil
	}
	pollUntil(allApplied)
	m.Mount(t)
	harness.Must(t, contains(m.tenderctl(t, "config", "plan", badOutput).OK(t), "changes 4 clusters", "by a ramp, in about 3 rounds"))

	m.tenderctl(t, "config", "set", badOutput).OK(t)
	pollUntil(func() error {
		return contains(string(probation.Read(m.configMap(t, probation.ConfigMap)).Verdict), string(configstatus.Undone))
	})
	report := m.reports(t, func(r configstatus.Replica) bool { return r.Verdict() == configstatus.Undone })
	harness.Must(t, contains(report.Rejection, outputsField, "it failed on 1 Cluster, which stopped the ramp of the release fluent-bit"))
	pollUntil(allApplied)
	if len(reached) != 1 {
		t.Errorf("the setting reached %v, want one cluster", reached)
	}
	watched := m.Hub.Tenderctl(t, "", "rollout", "status", "--namespace", m.Fleet, "store-0-fluent-bit", "--watch").OK(t)
	harness.Must(t, contains(watched, m.Fleet+"/fluent-bit", "4 of 4 applied"))
}
