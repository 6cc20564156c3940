package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestVerbosityTwoExplainsAMissingCRDAndEachPlugin(t *testing.T) {
	t.Parallel()
	f := fleetOf(t, suite.Hub().StartManager(t, withPlugins, withoutDelivery))
	cluster := f.register("troubled", selectedBy(clusterInfo), func(c *fleetv1.Cluster) {
		c.Spec.InfrastructureRef = &fleetv1.ProviderRef{APIGroup: "absent.example.com", Kind: "AbsentCluster", Name: "troubled"}
		c.Spec.Values = map[string]string{"till-count": "1", "till.count": "2"}
	})
	f.notReady(cluster, fleetv1.CRDMissingReason)

	// The level is raised only after the status has settled, as it would be by someone who looks into the problem.
	f.hub.Tenderctl(t, "", "log-level", "2", "-n", f.manager.Namespace, "--cluster", f.namespace+"/troubled").OK(t)
	for _, parts := range [][]string{
		{"A condition is not met", "the hub has no CRD for AbsentCluster in absent.example.com", "install its provider"},
		{"Running a plugin", clusterInfo},
		{"Called a plugin", clusterInfo, `"result":"error"`, "VALUE_TILL_COUNT"},
		{"Skipping a plugin", `"clusterSelector":"agent-monitoring-sa=on"`, `"labels":{"cluster-info":"on"}`},
	} {
		harness.Eventually(t, func() error {
			for line := range strings.Lines(f.manager.Log()) {
				if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
					return nil
				}
			}
			return fmt.Errorf("no line of the log has %q", parts)
		})
	}
}
