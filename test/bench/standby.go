package main

import (
	"time"

	"github.com/tenderfleet/tender/test/harness"
)

// handOver stops the leader while a standby waits, and returns for how many seconds neither answered a cluster's polls.
// There is no Service here, so the cluster tries both. The standby is the fleet's manager from then on.
func (f *fleet) handOver() (refused float64) {
	leader, standby := f.manager, f.manager.Replica(f)
	f.idle(standby)
	start := time.Now()
	go leader.Stop()

	const interval = 50 * time.Millisecond
	answers := func(m *harness.Manager, cluster int) bool {
		member := f.members[cluster%f.size]
		member.Dial = m.Config.Delivery.BindAddress
		_, err := member.Head()
		return err == nil
	}
	// The standby serves the whole fleet once it has answered for a second in which the leader was gone.
	for turn, served := 0, 0; served < int(time.Second/interval); turn++ {
		tried, cluster := time.Now(), turn*37
		byLeader := answers(leader, cluster)
		byStandby := !byLeader && answers(standby, cluster)
		time.Sleep(interval)
		switch {
		case byStandby:
			served++
		case !byLeader:
			served, refused = 0, refused+time.Since(tried).Seconds()
		}
		if time.Since(start) > fleetTimeout {
			f.Fatalf("the standby does not take over")
		}
	}
	f.say("the handover took %s", time.Since(start).Round(time.Second/10))
	for _, member := range f.members {
		member.Dial = standby.Config.Delivery.BindAddress
	}
	f.manager = standby
	f.idle(standby)
	return refused
}
