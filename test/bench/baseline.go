package main

import (
	"fmt"
	"path/filepath"
	"time"

	"github.com/tenderfleet/tender/test/harness"
)

// baselineConfiguration is that of the other benchmarks, in the fields that the baseline release knows.
const baselineConfiguration = `apiVersion: config.tenderfleet.io/v1beta1
kind: ControllerManagerConfiguration
clientConnection: {qps: 100000, burst: 100000}
health: {bindAddress: %q}
metrics: {bindAddress: %q, secure: false}
webhook: {bindAddress: %q}
delivery: {bindAddress: %q, url: %q, pollInterval: 1h}
`

// version prepares a manager of one version of Tender.
type version func(*harness.Manager)

// bothVersions measures the baseline release, which gets its own CRDs, and then this checkout.
func bothVersions[T any](b *bench, measure func(name string, prepare version) T) (baseline, current T) {
	baseline = measure("baseline", func(m *harness.Manager) {
		c := m.Config
		m.SetText(b, fmt.Sprintf(baselineConfiguration,
			c.Health.BindAddress, c.Metrics.BindAddress, c.Webhook.BindAddress, c.Delivery.BindAddress, c.Delivery.URL))
		m.Program = harness.Baseline.Binary(b, "tender")
		m.Hub.Kubectl(b, "", "replace", "-f", filepath.Join(harness.Baseline.Source(b), "manifests", "crds.yaml")).OK(b)
	})
	b.Close()
	return baseline, measure("current", func(*harness.Manager) {})
}

// fleetOf returns a fleet that has applied everything, and holds long polls if its version has them.
func (b *bench) fleetOf(prepare version, size, releases int) *fleet {
	f := b.unjoinedFleet(size, releases, prepare)
	f.join()
	f.waitApplied()
	f.pollAll()
	f.holdLongPolls()
	return f
}

// besideBaseline compares the CPU time for one edit with that of the baseline release.
func (b *bench) besideBaseline() {
	baseline, now := bothVersions(b, b.costOfARollout)
	work := fmt.Sprintf("%d Clusters with 10 releases, beside the baseline release: ", b.compared)
	b.cheaper(work+"the hub's CPU for one edit", "s", now.hubCPU, baseline.hubCPU, 1)
	b.compare(work+"the manager's part of that", "s", now.managerCPU, baseline.managerCPU)
}

// rolloutCost has medians of the CPU time from an edit until every status shows it as applied, and every cluster has the index
// after that. hubCPU is that of the manager, the API server and etcd.
type rolloutCost struct{ hubCPU, managerCPU float64 }

func (b *bench) costOfARollout(name string, prepare version) rolloutCost {
	f := b.fleetOf(prepare, b.compared, 9)
	var times, managers []float64
	for range min(b.rounds, 3) {
		before, own, start := b.hubCPU(f.manager), b.cpuSeconds(f.manager.Process), time.Now()
		if f.holding {
			f.wakeAll()
		} else {
			// Real clusters poll up to a minute later, which leaves a manager the time to write what it wants to.
			f.sendEdit("")
			b.idle(f.manager)
			f.pull(f.members)
		}
		f.waitApplied()
		f.settle()
		times, managers = append(times, b.hubCPU(f.manager)-before), append(managers, b.cpuSeconds(f.manager.Process)-own)
		b.say("%s: %.1f s of CPU time, %.1f s in the manager; %v writes",
			name, times[len(times)-1], managers[len(managers)-1], f.writesSince(start))
	}
	return rolloutCost{median(times), median(managers)}
}

// settle has the clusters fetch the index that settles their last change, if their version has one.
func (f *fleet) settle() {
	if f.holding {
		f.pollAll()
	}
}

// restBesideBaseline compares the hub's CPU use at rest, beyond that of an empty hub. It then edits the fleet, which holds long polls.
func (b *bench) restBesideBaseline() {
	baseline, now := bothVersions(b, func(name string, prepare version) float64 {
		empty := b.newHub()
		prepare(empty)
		empty.Start(b)
		b.idle(empty)
		start, before := time.Now(), b.hubCPU(empty)
		time.Sleep(b.rest / 5)
		idle := (b.hubCPU(empty) - before) / time.Since(start).Seconds()
		b.Close()

		f := b.fleetOf(prepare, b.fleet, b.releases)
		writes, cores := f.atRest(b.rest + 10*time.Second) // Every hold then ends once.
		b.say("%s: %.3f cores and %v writes at rest, and %.3f cores when empty", name, cores, writes, idle)
		if f.holding {
			f.editWhileHolding()
		}
		return cores - idle
	})
	b.cheaper(fmt.Sprintf("%d Clusters, beside the baseline release: the hub's CPU at rest", b.fleet), "cores", now, baseline, 4)
}

// newReleasesBesideBaseline compares the manager's CPU time for 50 new releases.
func (b *bench) newReleasesBesideBaseline() {
	baseline, now := bothVersions(b, func(_ string, prepare version) float64 {
		f := b.fleetOf(prepare, b.compared, 1)
		before := b.cpuSeconds(f.manager.Process)
		f.addReleases()
		f.settle()
		return b.cpuSeconds(f.manager.Process) - before
	})
	work := fmt.Sprintf("%d Clusters, beside the baseline release: the manager's CPU for %d new releases", b.compared, newReleases)
	b.cheaper(work, "s", now, baseline, 2)
}
