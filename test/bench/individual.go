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
	smallEdit, smallDeletion := b.costOfEach(few, few)
	b.Close()
	edit, deletion := b.costOfEach(many, few)
	work := fmt.Sprintf("A SyncedObject for each of %d Clusters, as a multiple of %d: the hub's CPU for ", many, few)
	b.atMost(work+"an edit", "x", edit/smallEdit, 1.3)
	b.atMost(work+"a deletion", "x", deletion/smallDeletion, 1.3)
}

// costOfEach returns the hub's CPU time for each edit and each deletion of a sample of the SyncedObjects, which are changed one by one.
func (b *bench) costOfEach(size, sample int) (edit, deletion float64) {
	objects := make([]*fleetv1.SyncedObject, size)
	f := b.unjoinedFleet(size, 1, func(m *harness.Manager) {
		harness.Parallel(b, size, writers, func(i int) error {
			objects[i] = build.SyncedObject(namespace, "own-"+clusterName(i), release("own", "1"), build.Release("own", 0), build.Removing)
			objects[i].Spec.AllClusters, objects[i].Spec.ClusterName = false, clusterName(i)
			return m.Hub.Create(context.Background(), objects[i])
		})
	})
	m := f.manager
	each := func(name string, change func(*fleetv1.SyncedObject) error) float64 {
		before, own := b.hubCPU(m), b.cpuSeconds(m.Process)
		go b.profile(m, fmt.Sprint("individual-", name, "-", size), "profile?seconds=6")
		f.timeUntilPublished(sample, func() { harness.Parallel(b, sample, 1, func(i int) error { return change(objects[i]) }) })
		b.idle(m)
		cpu := b.hubCPU(m) - before
		b.say("at %d Clusters, %d times %s took %.2f s of CPU time, %.2f s in the manager", size, sample, name, cpu, b.cpuSeconds(m.Process)-own)
		return cpu / float64(sample)
	}
	edit = each("edit", func(so *fleetv1.SyncedObject) error {
		patch := client.MergeFrom(so.DeepCopy())
		so.Spec.Manifests = release("own", "2")
		return m.Hub.Patch(context.Background(), so, patch)
	})
	return edit, each("delete", func(so *fleetv1.SyncedObject) error { return m.Hub.Delete(context.Background(), so) })
}
