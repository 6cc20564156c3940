package main

import (
	"fmt"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// throughRegistry measures what the registry publisher costs, and how much of a rate limit it puts to use.
func (b *bench) throughRegistry() {
	const perSecond, burst = 100, 300
	registry := harness.StartRegistry(b, harness.Passwords)
	f := b.unjoinedFleet(b.pushed, b.releases, func(m *harness.Manager) { m.PublishTo(b, registry) })
	work, size := fmt.Sprintf("%d Clusters through a registry: ", f.size), float64(f.size)
	// edit also checks that it was each cluster's own release and index that arrived.
	edit := func() (seconds, requests float64) {
		registry.TakeTraffic()
		seconds = f.edit()
		traffic, manifests := registry.TakeTraffic(), 0
		for _, path := range traffic.Pushes {
			if strings.Contains(path, "/manifests/") {
				manifests++
			}
		}
		if manifests != 2*f.size {
			b.Fatalf("the registry got %d manifests for %d Clusters", manifests, f.size)
		}
		f.manager.Hub.WaitCondition(b, f.edited, fleetv1.ReadyCondition, "True", "")
		b.idle(f.manager)
		return seconds, float64(traffic.Requests)
	}

	seconds, needed := edit()
	b.add(row{Work: work + "one edit until all can pull it", Unit: "s", Tender: seconds})
	b.add(row{Work: work + "its requests for each", Tender: needed / size})

	f.manager.Stop()
	f.manager.Start(b)
	b.idle(f.manager)
	restart := registry.TakeTraffic()
	b.atMost(work+"pushes of a restart", "", float64(len(restart.Pushes)), 0)
	b.add(row{Work: work + "requests of a restart, for each", Tender: float64(restart.Requests) / size})

	registry.Limit(perSecond, burst)
	seconds, _ = edit()
	b.compare(fmt.Sprintf("%sone edit at %d requests a second, beside the least that allows", work, perSecond), "s", seconds, max(needed-burst, 0)/perSecond)
}
