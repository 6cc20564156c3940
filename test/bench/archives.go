package main

import (
	"context"
	"fmt"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// archives gives a manager 20 archives of nearly 16 MiB, each with a second revision that awaits approval, and then restarts it.
func (b *bench) archives() {
	const count, podLimit = 20, 512
	m := b.newHub()
	m.Env = []string{"GOMEMLIMIT=460MiB"}
	m.Start(b)
	m.Hub.MustCreate(b, build.Cluster(namespace, clusterName(0)))
	shop := m.Hub.JoinSimulated(b, namespace, clusterName(0))
	objects := make([]*fleetv1.SyncedObject, count)
	for i := range objects {
		objects[i] = build.SyncedObject(namespace, fmt.Sprint("archive-", i), "")
		objects[i].Spec.Archive = largeArchive(objects[i].Name)
		m.Hub.MustCreate(b, objects[i])
	}
	b.say("each archive is stored in %d KiB", len(objects[0].Spec.Archive)>>10)
	waitForAll := func(reason string) {
		for _, so := range objects {
			harness.EventuallyWithin(b, fleetTimeout, func() error {
				err := shop.Poll()
				clear(shop.Objects) // They would crowd the hub out of memory.
				if err == nil {
					err = m.Hub.Get(context.Background(), client.ObjectKeyFromObject(so), so)
				}
				if rollout := so.Status.Rollout; err == nil && (rollout == nil || string(rollout.Phase) != reason || so.Status.Clusters.Pending > 0) {
					err = fmt.Errorf("%s has the status %+v", so.Name, so.Status)
				}
				return err
			})
		}
		b.idle(m)
	}
	waitForAll(string(fleetv1.RolloutComplete))

	m.Hub.Kubectl(b, `{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: approved},
		spec: {stages: [{name: all, upTo: 100%, approval: true}]}}`, "apply", "-n", namespace, "-f", "-").OK(b)
	for _, so := range objects {
		patch := client.MergeFrom(so.DeepCopy())
		so.Spec.Archive, so.Spec.RolloutStrategy = largeArchive(so.Name), "approved"
		harness.Must(b, m.Hub.Patch(context.Background(), so, patch))
	}
	waitForAll(string(fleetv1.RolloutAwaitingApproval))
	work := fmt.Sprintf("%d archives of 16 MiB, each with a second revision that awaits approval: ", count)
	b.profile(m, "archives-heap", "heap?gc=1")
	b.atMost(work+"peak memory", "MiB", b.peakMiB(m.Process), podLimit)

	m.Stop()
	m.Start(b)
	harness.EventuallyWithin(b, fleetTimeout, shop.Poll)
	b.idle(m)
	b.atMost(work+"peak memory of a restart", "MiB", b.peakMiB(m.Process), podLimit)
}

// largeArchive returns 250 ConfigMaps of 64 KiB, which differ from those of any other call and compress to a twentieth.
func largeArchive(name string) []byte {
	var text strings.Builder
	for i := range 250 {
		text.WriteString(build.ConfigMaps(strings.Repeat(noise(3<<10)+" ", 21), fmt.Sprint(name, "-", i)))
	}
	return build.Gzip(text.String())
}
