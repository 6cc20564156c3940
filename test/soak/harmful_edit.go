package main

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const harmedMetric = "tender_config_undone_edit_harmed_clusters"

// harmfulEdit makes an edit that breaks every cluster, waits until probation has undone it, and then takes it back.
// The edit itself switches probation on, because the other faults, such as disabling delivery, must stay in force.
func (s *soak) harmfulEdit(number int32, killLeader bool) {
	s.waitAllReady()
	s.configure(func(c *harness.Config) {
		c.Reload.Probation.Duration = 30 * time.Second
		if number%4 == 0 {
			c.Cache.Namespaces = []string{"storse"}
		} else {
			c.Controllers.Cluster.FluentBit.Outputs = []configv1.FluentBitOutput{
				{Name: "forward", Properties: map[string]string{"host": "${cluster.values.absent}"}},
			}
		}
	})
	if killLeader {
		time.Sleep(time.Duration(s.random.IntN(700)) * time.Millisecond) // This can fall before, during or after the probation.
		s.leader().Kill()
	}
	harness.Eventually(s, func() error {
		_, err := s.leader().Metric(harmedMetric)
		return err
	})
	s.waitAllReady()

	defaults := configv1.Default()
	s.configure(func(c *harness.Config) {
		c.Reload.Probation.Duration, c.Cache.Namespaces, c.Controllers.Cluster.FluentBit = 0, nil, defaults.Controllers.Cluster.FluentBit
	})
	harness.Eventually(s, func() error {
		if harmed, err := s.leader().Metric(harmedMetric); err == nil {
			return fmt.Errorf("the leader still reports an undone edit that harmed %v clusters", harmed)
		}
		return nil
	})
}

func (s *soak) waitAllReady() {
	for i := range s.fleet.members {
		s.hub.WaitCondition(s, build.Cluster(namespace, clusterName(i)), fleetv1.ReadyCondition, metav1.ConditionTrue, "")
	}
}
