package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// undoTarget is how many seconds may pass between the harm of an edit and its undoing.
const undoTarget = 5

// undo measures how soon probation undoes two harmful edits, and what it adds to a harmless one. Each figure is the worst of the rounds.
func (b *bench) undo() {
	f := b.unjoinedFleet(b.fleet, b.releases, func(*harness.Manager) {})
	m, good := f.manager, f.manager.Config.DeepCopy()
	takeBack := func() {
		m.Edit(b, func(c *harness.Config) { *c = *good.DeepCopy() })
		b.idle(m)
	}
	var harmless, namespaces, outputs []float64
	for range b.rounds {
		start := time.Now()
		m.Edit(b, func(c *harness.Config) { c.ClientConnection.Burst++ })
		harmless = append(harmless, f.waitGauge("tender_config_on_probation").Sub(start).Seconds())
		takeBack()

		// This edit does its harm by itself, so the time counts from the edit.
		start = time.Now()
		m.Edit(b, func(c *harness.Config) { c.Cache.Namespaces = []string{"storse"} })
		namespaces = append(namespaces, f.waitUndone().Sub(start).Seconds())
		takeBack()

		outputs = append(outputs, f.undoMissingValue())
		takeBack()
	}
	work := fmt.Sprintf("%d Clusters: ", b.fleet)
	b.atMost(work+"a harmless edit until it is in force on probation", "s", slices.Max(harmless), 1)
	b.atMost(work+"a mistyped namespace until it is undone", "s", slices.Max(namespaces), undoTarget)
	b.atMost(work+"the harm of a missing value until it is undone", "s", slices.Max(outputs), undoTarget)
}

// undoMissingValue adds a Fluent Bit output with a value that no Cluster has. It returns the seconds from the status that takes the harm past
// reload.maxHarmed until the edit is undone.
func (f *fleet) undoMissingValue() float64 {
	ctx, cancel := context.WithTimeout(context.Background(), fleetTimeout)
	defer cancel()
	hub := f.manager.Hub
	var list fleetv1.ClusterList
	harness.Must(f, hub.List(ctx, &list, client.Limit(1)))
	changes, err := hub.Watch(ctx, &list, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.ResourceVersion}})
	harness.Must(f, err)
	defer changes.Stop()
	limit, err := f.manager.Config.Reload.HarmLimit(f.size)
	harness.Must(f, err)

	f.manager.Edit(f, func(c *harness.Config) {
		c.Controllers.Cluster.FluentBit.Outputs = []configv1.FluentBitOutput{
			{Name: "forward", Properties: map[string]string{"host": "${cluster.values.absent}"}},
		}
	})
	harmed := map[string]bool{}
	for change := range changes.ResultChan() {
		if cluster, ok := change.Object.(*fleetv1.Cluster); ok && !meta.IsStatusConditionTrue(cluster.Status.Conditions, fleetv1.ReadyCondition) {
			harmed[cluster.Name] = true
		}
		if len(harmed) > limit {
			start := time.Now()
			changes.Stop()
			return f.waitUndone().Sub(start).Seconds()
		}
	}
	f.Fatalf("the watch ended when only %d Clusters were harmed", len(harmed))
	return 0
}

func (f *fleet) waitUndone() time.Time {
	return f.waitGauge("tender_config_undone_edit_harmed_clusters")
}

// waitGauge returns the time at which one of the manager's metrics is first seen above zero.
func (f *fleet) waitGauge(name string) time.Time {
	for start := time.Now(); time.Since(start) < harness.Patience; time.Sleep(50 * time.Millisecond) {
		if value, _ := f.manager.Metric(name); value > 0 {
			return time.Now()
		}
	}
	f.Fatalf("%s stayed at zero", name)
	return time.Time{}
}
