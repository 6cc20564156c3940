package main

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// individualObjects measures how the cost of one SyncedObject grows with the fleet, when every cluster has one of its own.
func (b *bench) individualObjects() {
	few, many := b.individual/10, b.individual
	small := b.costOfEach(few)
	b.Close()
	large := b.costOfEach(many)
	work := fmt.Sprintf("A SyncedObject for each of %d Clusters, as a multiple of %d: the hub's CPU for ", many, few)
	b.atMost(work+"an edit", "x", large.edit/small.edit, 1.3)
	b.atMost(work+"a deletion", "x", large.deletion/small.deletion, 1.3)
	b.add(row{Work: work + "the first deletion", Unit: "x", Tender: large.firstDeletion / small.firstDeletion})
}

// individualCosts are CPU times of the hub. deletion is the mean of all, including the first. That one costs more, because the manager
// lists the namespace to confirm it, and the later ones build on that list.
type individualCosts struct{ edit, firstDeletion, deletion float64 }

// costOfEach returns the hub's CPU time for each edit and each deletion, when the SyncedObjects are all changed one by one.
func (b *bench) costOfEach(size int) (costs individualCosts) {
	objects := make([]*fleetv1.SyncedObject, size)
	f := b.unjoinedFleet(size, 1, func(m *harness.Manager) {
		harness.Parallel(b, size, writers, func(i int) error {
			objects[i] = build.SyncedObject(namespace, "own-"+clusterName(i), release("own", "1"), build.Release("own", 0), build.Removing)
			objects[i].Spec.AllClusters, objects[i].Spec.ClusterName = false, clusterName(i)
			return m.Hub.Create(context.Background(), objects[i])
		})
	})
	m := f.manager
	each := func(name string, changed []*fleetv1.SyncedObject, change func(*fleetv1.SyncedObject) error) float64 {
		before, own := b.hubCPU(m), b.cpuSeconds(m.Process)
		go b.profile(m, fmt.Sprint("individual-", name, "-", size), "profile?seconds=6")
		f.timeUntilPublished(len(changed), func() { harness.Parallel(b, len(changed), 1, func(i int) error { return change(changed[i]) }) })
		b.idle(m)
		cpu := b.hubCPU(m) - before
		b.say("at %d Clusters, %d times %s took %.2f s of CPU time, %.2f s in the manager", size, len(changed), name, cpu, b.cpuSeconds(m.Process)-own)
		return cpu
	}
	costs.edit = each("edit", objects, func(so *fleetv1.SyncedObject) error {
		patch := client.MergeFrom(so.DeepCopy())
		so.Spec.Manifests = release("own", "2")
		return m.Hub.Patch(context.Background(), so, patch)
	}) / float64(size)
	remove := func(so *fleetv1.SyncedObject) error { return m.Hub.Delete(context.Background(), so) }
	costs.firstDeletion = each("first-delete", objects[:1], remove)
	costs.deletion = (costs.firstDeletion + each("delete", objects[1:], remove)) / float64(size)
	return costs
}
