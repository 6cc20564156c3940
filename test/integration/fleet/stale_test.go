package fleet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// newLedFleet has a manager that holds a Lease, and the cluster north, which runs pos.
func newLedFleet(t *testing.T) (fleet, *harness.Manager) {
	t.Parallel()
	manager := suite.Hub().StartManager(t, func(c *harness.Config) {
		c.Controllers.Cluster.Enabled, c.Controllers.Kubeconfig.Enabled, c.Webhook.Enabled = false, false, false
	})
	f := fleet{APIServer: suite.Hub(), t: t, namespace: manager.Fleet}
	north := f.cluster("north", "")
	f.JoinPolling(t, f.namespace, "north")
	f.WaitCondition(t, north, fleetv1.ConnectedCondition, "True", fleetv1.ConnectedReason)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	f.shows("status cluster/north", "pos | pos | Applied")
	mustLack(t, f.checkExitsWith(0, "1 cluster: 1 applied\n"), "warning")
	return f, manager
}

// checkExitsWith waits until the morning check has that exit code and prints the parts, in which TIME stands for any time.
func (f fleet) checkExitsWith(code int, parts ...string) (text string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		out := f.run("", "status --summary --exit-code")
		text = out.Stdout + out.Stderr
		for _, part := range parts {
			if out.Code != code || !strings.Contains(timestamp.ReplaceAllString(text, "TIME"), part) {
				return fmt.Errorf("want exit code %d and %q, got %d:\n%s", code, part, out.Code, text)
			}
		}
		return nil
	})
	return text
}

func TestEveryFormOfStatusSaysSinceWhenTheManagerIsDown(t *testing.T) {
	f, manager := newLedFleet(t)
	configStatus := func() harness.Output { return f.Tenderctl(t, "", "config", "status", "-n", manager.Namespace) }
	staleSinceLastRenewal := func() string {
		var lease coordinationv1.Lease
		harness.Must(t, f.Get(t.Context(), client.ObjectKey{Namespace: manager.Namespace, Name: "tender"}, &lease))
		return "the status is stale since " + lease.Spec.RenewTime.UTC().Format(time.RFC3339) + ": the manager in " + manager.Namespace
	}
	mustHave(t, configStatus().OK(t), "Applied")
	watch := f.start("status --watch")
	waitPrinted(t, watch, "north")

	manager.Kill()
	text := f.checkExitsWith(2, "1 applied (stale)")
	stale := staleSinceLastRenewal() + " no longer renews its Lease"
	mustHave(t, text, stale)
	for _, line := range []string{
		"status", "status -A", "status clusters", "status syncedobjects", "status cluster/north", "status syncedobject/pos",
		"status --summary", "explain north", "rollout status pos", "rollout status pos --watch", "cluster render north --running",
	} {
		f.shows(line, timestamp.ReplaceAllString(stale, "TIME"))
	}
	for _, line := range []string{"status", "status cluster/north", "status tso/pos", "status --summary", "explain north", "rollout status pos"} {
		var report struct {
			Stale []struct{ Reason, Since string }
		}
		harness.Must(t, json.Unmarshal([]byte(f.ok("", line, "-o", "json")), &report))
		if len(report.Stale) != 1 || report.Stale[0].Reason != "ManagerDown" || report.Stale[0].Since == "" {
			t.Errorf("%s -o json has %+v", line, report)
		}
	}
	waitPrinted(t, watch, stale)
	if out := configStatus(); out.Code != 1 || strings.Contains(out.Stdout, "Applied") || !strings.Contains(out.Stderr, stale) {
		t.Errorf("config status gives %+v", out)
	}

	manager.Start(t)
	f.checkExitsWith(0, "1 applied\n")
	manager.Stop()
	stale = staleSinceLastRenewal() + " has stopped"
	mustHave(t, f.checkExitsWith(2, "(stale)"), stale)
	mustHave(t, configStatus().Stderr, stale)
}

func TestTheStatusIsStaleOnceTheManagerLeavesTheFleetAlone(t *testing.T) {
	f, manager := newLedFleet(t)
	usual := manager.Config.DeepCopy()
	for why, edit := range map[string]func(*harness.Config){
		"no manager watches namespace " + f.namespace:                             func(c *harness.Config) { c.Cache.Namespaces = []string{manager.Namespace} },
		"cache.watchFilter leaves out Clusters such as " + f.namespace + "/north": func(c *harness.Config) { c.Cache.WatchFilter = "typo" },
		"has its delivery controller switched off":                                func(c *harness.Config) { c.Controllers.Delivery.Enabled = false },
		"has its syncedObject controller switched off":                            func(c *harness.Config) { c.Controllers.SyncedObject.Enabled = false },
	} {
		before := time.Now().Truncate(time.Second)
		manager.EditAccepted(t, edit)
		text := f.checkExitsWith(2, "stale since TIME", why)
		_, stale, _ := strings.Cut(text, "stale since")
		if since, err := time.Parse(time.RFC3339, timestamp.FindString(stale)); err != nil || since.Before(before) {
			t.Errorf("the edit was at %s, and it says %s", before.UTC(), stale)
		}
		manager.EditAccepted(t, func(c *harness.Config) { *c = *usual.DeepCopy() })
		f.checkExitsWith(0, "1 cluster: ")
	}
}

func TestAUserWhoMayNotCheckTheManagerIsToldSo(t *testing.T) {
	f, manager := newLedFleet(t)
	f.kubectl("", "create role reader --verb=get,list --resource=clusters.tenderfleet.io,syncedobjects.tenderfleet.io")
	f.kubectl("", "create rolebinding reader --role=reader --user="+f.namespace)
	check := "status --summary --exit-code --as " + f.namespace
	f.shows(check, "1 applied\n", "not known whether the status is current", "list the ConfigMaps named tender-config-status")

	f.kubectl("", "create clusterrole "+f.namespace+" --verb=list --resource=configmaps --resource-name=tender-config-status")
	f.kubectl("", "create clusterrolebinding "+f.namespace+" --clusterrole="+f.namespace+" --user="+f.namespace)
	f.shows(check, "not known whether the status is current", "get Lease "+manager.Namespace+"/tender")
}
