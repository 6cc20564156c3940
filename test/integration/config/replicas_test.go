package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/internal/config/configstatus"
	"github.com/tenderfleet/tender/manifests"
	"github.com/tenderfleet/tender/test/harness"
)

// mount copies the ConfigMap to the managers' files as it changes, in place of a kubelet, until the test ends.
func mount(t *testing.T, managers ...manager) {
	for _, m := range managers {
		m.Mount(t)
	}
}

func TestTwoReplicas(t *testing.T) {
	t.Parallel()
	leader := start(t)
	standby := manager{leader.Replica(t)}

	t.Run("each reports for itself", func(t *testing.T) {
		harness.Must(t, contains(standby.applied(t).Behind, "no pod"))
		standby.WriteFile(t, badText)
		if standby.rejected(t, badTextFaults()...).Leader {
			t.Error("both lead")
		}
		leader.leads(t)
		standby.waitMetric(t, 0, reloadSuccessful)
		leader.waitMetric(t, 1, reloadSuccessful)
	})

	t.Run("set waits for both, and keeps comments", func(t *testing.T) {
		mount(t, leader, standby)
		leader.writeConfigMap(t, "# Ours.\n"+leader.text(t))
		out := leader.tenderctl(t, "config", "set", "logging.verbosity=2", "controllers.cluster.concurrency=7").OK(t)
		for _, m := range []manager{leader, standby} {
			if cfg := m.configz(t); cfg.Logging.Verbosity != 2 || cfg.Controllers.Cluster.Concurrency != 7 {
				t.Errorf("set returned before %s had it", m.Name)
			}
		}
		// The standby started on addresses of its own.
		harness.Must(t, contains(out, leader.Name+" has it in force", standby.Name+" has it, but must restart for health.bindAddress"))
		harness.Must(t, contains(leader.text(t), "# Ours.\n"))
	})

	t.Run("set refuses an invalid result, and leaves GitOps its file", func(t *testing.T) {
		before := leader.text(t)
		harness.Must(t, contains(leader.tenderctl(t, "config", "set", "clientConnection.qps=-1").Stderr, "nothing was changed", "clientConnection.qps"))
		harness.Must(t, contains(leader.tenderctl(t, "config", "set", "logging.verbosity=3", "--dry-run").OK(t), "+  verbosity: 3"))

		configMap := leader.configMap(t, manifests.ConfigMap)
		leader.Hub.MergePatch(t, configMap, `{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/name":"hub"}}}`)
		out := leader.tenderctl(t, "config", "set", "logging.verbosity=3")
		harness.Must(t, contains(out.Stdout+out.Stderr, "-  verbosity: 2\n+  verbosity: 3\n", "Flux owns"))
		if out.Code != 1 || leader.text(t) != before {
			t.Errorf("exit code %d, and the text is now:\n%s", out.Code, leader.text(t))
		}
		leader.Hub.MergePatch(t, configMap, `{"metadata":{"labels":null}}`)
	})

	t.Run("a deleted status comes back", func(t *testing.T) {
		harness.Must(t, leader.Hub.Delete(t.Context(), leader.configMap(t, configstatus.ConfigMap)))
		leader.leads(t)
		standby.applied(t)
	})

	t.Run("the standby takes over from a killed leader", func(t *testing.T) {
		leader.Kill()
		standby.leads(t)
		standby.waitMetric(t, 7, workers, `controller="cluster"`)
		harness.Eventually(t, func() error {
			if replicas := standby.status(t).Replicas(); len(replicas) != 1 {
				return fmt.Errorf("the reports are %+v", replicas)
			}
			return nil
		})
	})
}

func TestSetOutlastsADeadStandbyAndNamesAFileThatDoesNotFollow(t *testing.T) {
	t.Parallel()
	leader := start(t)
	standby := manager{leader.Replica(t)}
	standby.applied(t)
	standby.Kill()

	out := leader.tenderctl(t, "config", "set", "logging.verbosity=2")
	harness.Must(t, contains(out.Stderr, leader.Name+" does not have it", leader.File, "edit the file itself"))
	if out.Code != 1 || strings.Contains(out.Stdout+out.Stderr, standby.Name) {
		t.Errorf("got %+v", out)
	}
}
