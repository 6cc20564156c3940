package main

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/helm"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// sharedChart compares a chart of 900 KiB, which has each cluster's own values, with a small release that has them too.
func (b *bench) sharedChart() {
	f := b.newFleet(b.fleet, 1)
	smallCPU, smallPeak := f.costOfEdits("pos", func(int) { f.sendEdit("") })

	chart, err := helm.Files{helm.MetadataFile: []byte("{name: large, version: 1.0.0}"), "noise": []byte(noise(1190 << 10))}.Pack()
	harness.Must(b, err)
	b.say("the chart has %d KiB", len(chart.Archive)>>10)
	valued := func(edit int) *fleetv1.HelmSpec {
		values := fmt.Appendf(nil, `{"version": "%d for ${cluster.values.id} at ${cluster.name}"}`, edit)
		return &fleetv1.HelmSpec{Chart: chart.Archive, Values: &runtime.RawExtension{Raw: values}}
	}
	large := build.SyncedObject(namespace, "large", "")
	large.Spec.Helm = valued(0)
	before := b.cpuSeconds(f.manager.Process)
	firstPeak := b.peakMiBDuring(f.manager.Process, func() {
		f.timeUntilPublished(f.size, func() { f.manager.Hub.MustCreate(b, large) })
		f.pollAll()
		f.pullCharts(chart)
		f.idle(f.manager)
	})
	firstCPU := b.cpuSeconds(f.manager.Process) - before
	cpu, peak := f.costOfEdits("large", func(edit int) {
		patch := client.MergeFrom(large.DeepCopy())
		large.Spec.Helm = valued(edit)
		harness.Must(b, f.manager.Hub.Patch(context.Background(), large, patch))
	})

	work := fmt.Sprintf("%d Clusters, a chart of 900 KiB beside a small release: ", f.size)
	b.atMost(work+"the manager's CPU for an edit of values", "x", cpu/smallCPU, 1.2)
	b.atMost(work+"peak memory", "x", max(peak, firstPeak)/smallPeak, 1.2)
	b.add(row{Work: work + "the manager's CPU while each cluster pulls the chart", Unit: "x", Tender: firstCPU / smallCPU})
}

// costOfEdits returns the manager's median CPU time until every cluster has applied an edit of a release, and its peak memory.
func (f *fleet) costOfEdits(release string, edit func(number int)) (cpu, peak float64) {
	var times []float64
	peak = f.peakMiBDuring(f.manager.Process, func() {
		for round := range min(f.rounds, 3) {
			f.pollAll()
			if round == 0 {
				go f.profile(f.manager, "edit-of-"+release+"-cpu", "profile?seconds=20")
			}
			before := f.cpuSeconds(f.manager.Process)
			f.timeUntilPublished(f.size, func() { edit(round + 1) })
			f.pollAll()
			f.idle(f.manager)
			times = append(times, f.cpuSeconds(f.manager.Process)-before)
		}
	})
	f.say("the edits of %s took %.1f s of CPU time, and up to %.0f MiB", release, times, peak)
	return median(times), peak
}

// pullCharts has every cluster pull a chart, which a simulated one does not do by itself.
func (f *fleet) pullCharts(chart *helm.Chart) {
	harness.Parallel(f, f.size, writers, func(i int) error {
		_, err := f.members[i].Pull(chart.Digest)
		return err
	})
}
