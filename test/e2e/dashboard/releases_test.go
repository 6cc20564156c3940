package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"

	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

const changes = "[aria-label=Changes]"

func TestAnyTwoRevisionsAreComparedTruly(t *testing.T) {
	f := withStages(t)
	tab := f.open(f.Kubeconfig)
	tab.WaitFor(`document.querySelectorAll(".map .Applied").length`, "3")
	f.tenderctl(build.ConfigMaps("one", "pos"), "sync pos -f - --all --wait")
	tab.Go("/releases/pos")
	tab.WaitText("tbody", "1 stable")
	f.tenderctl(build.ConfigMaps("two", "pos"), "sync pos -f - --rollout-strategy shops")
	tab.WaitText("main", "Revision 2", "Awaiting approval")

	// The focus stays on a revision's button when a newer one is listed above it.
	tab.Eval(`document.querySelector("[aria-label='Diff of revision 2']").focus()`)
	f.tenderctl(build.ConfigMaps("two", "pos", "till"), "sync pos -f -")
	tab.WaitText("main", "Revision 3", "Awaiting approval", "Superseded")
	tab.WaitFor(focused, "Diff of revision 2")
	tab.Press(input.Enter)
	tab.WaitText(changes, "From revision 1 to revision 2")

	tab.Click("[aria-label='Diff of revision 3']")
	tab.WaitText(changes, "From revision 1 to revision 3", "one", "till")
	tab.Choose("select[name=from]", "Revision 2")
	if text := tab.WaitText(changes, "From revision 2 to revision 3", "till"); strings.Contains(text, "one") {
		t.Errorf("revision 2 does not have that: %s", text)
	}

	// A shop that the newest revision no longer selects keeps the release until its stage.
	f.tenderctl("", "sync pos --selector ring=lab")
	tab.Go("/clusters/north")
	tab.WaitText("[aria-label=Releases]", "the cluster keeps the release until its rollout lets it go")

	tab.Go("/releases/pos?diff=1")
	tab.WaitText(changes, "Revision 1 is the first", "one")
	f.kubectl("", "delete tso pos")
	f.tenderctl(build.ConfigMaps("reborn", "pos"), "sync pos -f - --all --wait")
	tab.WaitText(changes, "reborn")

	f.kubectl("", `patch tso pos --type=merge --patch={"spec":{"revisionHistoryLimit":1}}`)
	for _, version := range []string{"second", "third", "fourth"} {
		f.tenderctl(build.ConfigMaps(version, "pos"), "sync pos -f - --wait")
	}
	tab.WaitText(changes, "The diff cannot be shown")
	tab.WaitFor(`[...document.querySelectorAll("tbody tr")].map(row => row.dataset.key)`, "4")
	tab.Click("[aria-label='Diff of revision 4']")
	tab.WaitText(changes, "are no longer kept", "kind: ConfigMap")
	tab.WaitFor(`document.querySelectorAll(".diff .added").length`, "0")
}

func TestAReleaseIsCompleteOnlyIfItsClustersSaySo(t *testing.T) {
	f := withStages(t)
	tab := f.open(f.Kubeconfig)
	tab.WaitFor(`document.querySelectorAll(".map .Applied").length`, "3")
	f.tenderctl(build.ConfigMaps("one", "pos"), "sync pos -f - --all --wait")
	tab.Go("/releases/pos")
	tab.WaitText(".title", "pos Complete")
	f.tenderctl("", "sync pos --paused")
	tab.WaitText(".title", "pos Paused")
	f.tenderctl(build.ConfigMaps(harness.Unhealthy, "pos"), "sync pos -f - --paused=false")
	tab.WaitText("main", "pos Failed", "3 failed", "2 Failed", "1 stable Complete")

	f.kubectl("", "annotate tso pos meta.helm.sh/release-name=shops")
	tab.WaitText(".obstacles", "Helm manages this release")
	tab.WaitFor(`document.querySelectorAll("[data-verb=undo][aria-disabled]").length`, "2")
	f.kubectl("", "annotate tso pos meta.helm.sh/release-name-")
	confirm(tab, ".title [data-verb=undo]", "Undo revision 2 of pos")
	tab.WaitText("main", "pos Complete", "3 of 3 applied")

	f.kubectl("", `patch clusters.tenderfleet.io north --type=merge --patch={"metadata":{"finalizers":["example.com/keep"]}}`)
	f.kubectl("", "delete clusters.tenderfleet.io north --wait=false")
	tab.Go("/clusters/north")
	tab.WaitText(".title", "Removing", "Being deleted")
}

func TestAHaltedReleaseListsTheShopsThatHaveGoneSilent(t *testing.T) {
	f, _ := withManager(t, func(c *harness.Config) { c.Delivery.PollInterval.Duration = 2 * time.Second })
	f.tenderctl("name\nnorth\n", "cluster import -")
	f.kubectl(`{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: shops}, spec: {stages: [{name: all, upTo: 100%}]}}`,
		"apply -f -")
	north := f.JoinSimulated(t, f.namespace, "north")
	north.FailureOf = map[string]string{"pos": "the till does not start"}
	harness.Must(t, north.Poll())
	f.tenderctl(build.ConfigMaps("one", "pos"), "sync pos -f - --all --rollout-strategy shops")
	harness.Eventually(t, func() error {
		err := north.Poll()
		if phase := f.kubectl("", "get tso/pos -o jsonpath={.status.rollout.phase}"); phase != "Halted" {
			return fmt.Errorf("the rollout is %s: %w", phase, err)
		}
		return nil
	})
	tab := f.open(f.Kubeconfig)
	tab.WaitFor(`document.querySelectorAll(".map .Offline").length`, "1")
	tab.Go("/releases/pos")
	tab.WaitText("[aria-label='Needs attention']", "Failed", "the till does not start", "north")
	tab.Click("[aria-label='Needs attention'] a.end")
	tab.WaitFor(cells, "north")
}
