package main

import (
	"fmt"
	"strings"
	"time"

	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/browser"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// diff measures `tenderctl diff` for an edit that comes out in another way on each cluster.
func (f *fleet) diff(work string) {
	edited := build.SyncedObject(namespace, f.edited.Name, release("pos", "next for ${cluster.values.id} at ${cluster.name}"), build.Substituting)
	edited.SetGroupVersionKind(fleetv1.GroupVersion.WithKind(fleetv1.SyncedObjectKind))
	text, err := yaml.Marshal(edited)
	harness.Must(f, err)
	harness.Binary(f, "tenderctl")
	var times []float64
	for range f.rounds {
		start := time.Now()
		out := f.manager.Hub.Tenderctl(f, string(text), "diff", "-f", "-").OK(f)
		if times = append(times, time.Since(start).Seconds()); !strings.Contains(out, fmt.Sprintf("affect %[1]d of %[1]d", f.size)) {
			f.Fatalf("the diff is:\n%.2000s", out)
		}
	}
	f.say("the diffs took %.2f s", times)
	f.atMost(work+"tenderctl diff", "s", median(times), 5)
}

// untilDrawn is a script that gives the time, in milliseconds since 1970, of the first frame after a condition holds.
func untilDrawn(condition string) string {
	return `new Promise(resolve => {
		const check = () => ` + condition + ` ? requestAnimationFrame(() => setTimeout(() => resolve(Date.now()))) : setTimeout(check, 10);
		check();
	})`
}

// dashboard measures the first page in a real browser, which caches nothing, and how soon it shows a change.
func (f *fleet) dashboard(work string) {
	hub, start := f.manager.Hub, time.Now()
	dashboard := hub.StartDashboard(f, hub.Kubeconfig, namespace)
	defer dashboard.Stop()
	tab, everyCell := browser.Open(f, dashboard.NextAddress(f)), fmt.Sprint(`document.querySelectorAll(".map .cell").length === `, f.size)
	tab.WaitFor(everyCell, "true")
	f.add(row{Work: work + "the dashboard's start, until its cache is filled", Unit: "s", Tender: time.Since(start).Seconds()})

	var loads, sizes, changes []float64
	for round := range f.rounds {
		start := float64(time.Now().UnixMilli())
		tab.Go("/")
		loads = append(loads, (f.number(tab.Eval(untilDrawn(everyCell)))-start)/1000)
		sizes = append(sizes, f.number(tab.Eval(`performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)`))/1000)

		cluster := build.Cluster(namespace, clusterName(round))
		start = float64(time.Now().UnixMilli())
		hub.MergePatch(f, cluster, `{"spec": {"paused": true}}`)
		changed := fmt.Sprintf(`!document.querySelector(".map .cell:nth-child(%d).Applied")`, round+1)
		changes = append(changes, (f.number(tab.Eval(untilDrawn(changed)))-start)/1000)
		hub.MergePatch(f, cluster, `{"spec": {"paused": false}}`)
		tab.WaitFor(`document.querySelectorAll(".map .Applied").length`, fmt.Sprint(f.size))
	}
	f.say("the page took %.2f s, and the changes %.2f s", loads, changes)
	f.atMost(work+"the dashboard's first page", "s", median(loads), 1)
	f.atMost(work+"what that page transfers", "KB", median(sizes), 300)
	f.atMost(work+"an edit of a Cluster until the page shows it", "s", median(changes), 2)
	f.add(row{Work: work + "the dashboard's peak memory", Unit: "MiB", Tender: f.peakMiB(dashboard.Process)})
	tab.Go("/icon.svg") // The page would go on asking a dashboard that has stopped.
}
