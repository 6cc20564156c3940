package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/tenderfleet/tender/test/harness"
)

// planSeconds is the limit for `tenderctl config plan`.
const planSeconds = 3

// configPlan times the preview of an edit that needs every Cluster, and Fluent Bit's configuration for each, twice.
func (b *bench) configPlan() {
	hub := b.unjoinedFleet(b.fleet, b.releases, func(*harness.Manager) {}).manager.Hub
	const edit = `controllers.cluster.fluentBit.outputs=[{name: loki, properties: {host: logs.example.com, labels: "store=${cluster.values.id}"}}]`
	harness.Binary(b, "tenderctl")
	var times []float64
	for range b.rounds {
		start := time.Now()
		plan := hub.Tenderctl(b, "", "config", "plan", edit).OK(b)
		times = append(times, time.Since(start).Seconds())
		if !strings.Contains(plan, fmt.Sprintf("changes %d clusters", b.fleet)) {
			b.Fatalf("the plan does not cover the fleet:\n%s", plan)
		}
	}
	b.say("plans took %.3f s", times)
	b.atMost(fmt.Sprintf("%d Clusters: tenderctl config plan for a new Fluent Bit output", b.fleet), "s", median(times), planSeconds)
}
