package delivery_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// The Cluster's status may still wait for the report. test/histories counts its writes, on a clock that the test controls.
func TestTenderctlShowsAnOfferBeforeTheClustersStatusDoes(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub())
	m := f.join("store", "ring=canary")
	so := f.sync("pos", build.ConfigMaps("1", "a"), build.Selecting("ring=canary"))
	m.converge("a=1")
	m.waitReleases("pos:Applied")
	f.wait(so, fleetv1.AppliedCondition, yes, "")

	f.edit(so, build.ConfigMaps("2", "a"))
	f.wait(so, fleetv1.AppliedCondition, no, "")
	if out := f.Hub.Tenderctl(t, "", "status", "-n", f.Fleet, "cluster/store").OK(t); !strings.Contains(out, "Pending") {
		t.Errorf("tenderctl does not show the offer:\n%s", out)
	}
}

func TestALeaderThatStopsAnswersPollsUntilItsSuccessorDoes(t *testing.T) {
	t.Parallel()
	f := start(t, suite.Hub(), harness.AwaitingASlowSuccessor, func(c *harness.Config) { c.LeaderElection.LeaderElect = true })
	m := f.join("store")
	f.sync("pos", build.ConfigMaps("1", "a"))
	m.converge("a=1")
	m.waitReleases("pos:Applied")
	m.settle()
	standby := f.Replica(t)
	harness.Eventually(t, func() error {
		out := f.Hub.Kubectl(t, "", "get", "configmap", "tender-config-status", "-n", f.Namespace, "-o", "yaml")
		if !strings.Contains(out.Stdout, standby.Name) {
			return fmt.Errorf("the standby has not announced itself:\n%s", out.Stdout)
		}
		return nil
	})

	poll := func(manager *harness.Manager) error {
		m.Dial = manager.Config.Delivery.BindAddress
		digest, err := m.Head()
		if err == nil && digest != m.Index {
			t.Errorf("%s serves another index", manager.Name)
		}
		return err
	}
	go f.Stop()
	harness.Eventually(t, func() error {
		byLeader, byStandby := poll(f.Manager), poll(standby)
		if byLeader != nil && byStandby != nil {
			t.Fatalf("nobody answers the poll:\n%v\n%v", byLeader, byStandby)
		}
		return byStandby
	})
	<-f.Done()
	if response, err := m.Post(m.EventsURL(), simulated.Succeeded("", m.Index)); err != nil || response.Status != http.StatusAccepted || f.ExitCode() != 0 {
		t.Errorf("the leader exited with %d, and its successor answered a report with %d: %v", f.ExitCode(), response.Status, err)
	}
}
