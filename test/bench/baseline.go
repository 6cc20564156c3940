package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/tenderfleet/tender/test/harness"
)

// commonConfiguration has only fields that the baseline release knows too.
const commonConfiguration = `apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration
clientConnection: {qps: 100000, burst: 100000}
health: {bindAddress: %q}
metrics: {bindAddress: %q, secure: false}
webhook: {bindAddress: %q}
delivery: {bindAddress: %q, url: %q, pollInterval: 1h}
debugging: {enableProfiling: true}
`

// besideBaseline compares the hub's CPU time for one edit with that of the baseline release, which gets its own CRDs.
func (b *bench) besideBaseline() {
	program := harness.Baseline.Binary(b, "tender")
	baseline := b.costOfARollout("baseline", func(m *harness.Manager) {
		m.Program = program
		m.Hub.Kubectl(b, "", "replace", "-f", filepath.Join(harness.Baseline.Source(b), "manifests", "crds.yaml")).OK(b)
	})
	b.Close()
	now := b.costOfARollout("current", func(*harness.Manager) {})
	work := fmt.Sprintf("%d Clusters with 10 releases, beside the baseline release: ", b.compared)
	b.compare(work+"the hub's CPU for one edit", "s", now.hubCPU, baseline.hubCPU)
	b.compare(work+"the manager's part of that", "s", now.managerCPU, baseline.managerCPU)
	b.compare(work+"one edit until every index is built", "s", now.seconds, baseline.seconds)
}

// rolloutCost has medians. The CPU times are from an edit until every status shows it as applied, and hubCPU is that of the manager,
// the API server and etcd. seconds is the time until every index is published.
type rolloutCost struct{ hubCPU, managerCPU, seconds float64 }

func (b *bench) costOfARollout(name string, prepare func(*harness.Manager)) rolloutCost {
	f := b.unjoinedFleet(b.compared, 9, func(m *harness.Manager) {
		c := m.Config
		m.SetText(b, fmt.Sprintf(commonConfiguration,
			c.Health.BindAddress, c.Metrics.BindAddress, c.Webhook.BindAddress, c.Delivery.BindAddress, c.Delivery.URL))
		prepare(m)
	})
	f.join()
	f.waitApplied()
	var times, managers, edits []float64
	for range min(b.rounds, 3) {
		before, own := b.hubCPU(f.manager), b.cpuSeconds(f.manager.Process)
		edits = append(edits, f.timeUntilPublished(f.size, func() { f.sendEdit("") }))
		// Real clusters poll up to a minute later, which leaves a manager the time to write what it wants to.
		b.idle(f.manager)
		go b.profile(f.manager, name+"-cpu", "profile?seconds=8")
		go b.profileHub(f.manager.Hub, name+"-hub-cpu", 8)
		start := time.Now()
		f.pull(f.members)
		f.waitApplied()
		times, managers = append(times, b.hubCPU(f.manager)-before), append(managers, b.cpuSeconds(f.manager.Process)-own)
		b.say("%s: %.1f s of CPU time, %.1f s in the manager; %v writes after the polls",
			name, times[len(times)-1], managers[len(managers)-1], f.writesSince(start))
	}
	b.say("%s: the edits took %.3f s", name, edits)
	return rolloutCost{median(times), median(managers), median(edits)}
}
