package dashboard_test

import (
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/tenderfleet/tender/test/demo"
	"github.com/tenderfleet/tender/test/harness"
)

func TestTheFleetAtAGlance(t *testing.T) {
	const shops = 12
	f, _ := withManager(t, func(c *harness.Config) { c.Delivery.PollInterval.Duration = demo.PollInterval(shops) })
	demo.Start(t, f.APIServer, f.namespace, shops)
	tab := f.open(f.Kubeconfig)
	tab.WaitText(".title", "12 clusters", "12 simulated")
	tab.WaitText(".tiles", "1 + Never joined", "1 ○ Offline", "1 ‖ Held", "3 ✕ Failed")
	tab.WaitText("[aria-label='Needs attention']", "release payments 2 clusters", "shop-0004 shop-0010", "release signage 1 cluster")
	tab.WaitText("[aria-label='Drift in the last day']", "Flux repaired ConfigMap/default/signage on 1 cluster", "shop-0009")

	// Each filter is in the address, so a reload and the Back button keep it.
	tab.Click(".tile[data-key=Failed]")
	tab.WaitFor(cells, "shop-0004 shop-0010 shop-0012")
	tab.Choose("select[name=group]", "region")
	tab.WaitText(".map", "americas 1 ✕ shop-0010 asia-pacific 2 ✕ shop-0004 ✕ shop-0012")
	tab.Press(input.Slash)
	tab.Type("region=americas")
	tab.WaitFor(cells, "shop-0010")
	tab.Go(tab.Eval("location.pathname + location.search"))
	tab.WaitFor(cells+` + " " + document.querySelector("#search")?.value`, "shop-0010 region=americas")
	tab.Go("/")
	tab.Click("[aria-label='Needs attention'] a.end")
	tab.WaitFor(cells, "shop-0004 shop-0010")
	tab.Eval("history.back()")
	tab.WaitFor(`document.querySelectorAll(".map .cell").length`, "12")

	// The map follows the search field and the two menus in the order of the Tab key.
	tab.Press(input.Slash, input.Tab, input.Tab, input.Tab, input.ArrowRight, input.ArrowRight, input.ArrowRight, input.ArrowRight, input.Enter)
	tab.WaitText("main", "shop-0005 ○ Offline", "last seen", "Connected: False", "What it does not get", "lab-tools", "History")

	checkOnAPhone(t, tab)

	tab.Go("/?release=pos")
	tab.WaitText(".legend", "Revision 2", "Revision 1", "No revision yet")
	tab.Go("/clusters/shop-0009")
	tab.WaitText("[aria-label=Drift]", "signage", "ConfigMap/default/signage")
	tab.Go("/clusters/shop-0003")
	tab.WaitText("main", "shop-0003 ? Not reporting", "flux suspend")
	tab.Go("/releases")
	tab.WaitText("tbody", "lab-tools", "payments", "pos", "2 failed")

	tab.PreferTheme("light")
	const background = "getComputedStyle(document.body).backgroundColor"
	light := tab.Eval(background)
	if tab.Click("#theme"); tab.Eval(background) == light {
		t.Errorf("both themes have the background %s", light)
	}
}

func TestARolloutIsSteeredAfterAConfirmation(t *testing.T) {
	f := withStages(t)
	tab := f.open(f.Kubeconfig)
	tab.WaitFor(`document.querySelectorAll(".map .Applied").length`, "3")
	sync := func(version, flags string) {
		f.tenderctl("{apiVersion: v1, kind: Secret, metadata: {name: pos, labels: {version: "+version+"}}, stringData: {password: hunter-"+version+"}}",
			"sync pos -f - "+flags, "-m", "Ship "+version)
	}
	steer := func(verb string, question ...string) { confirm(tab, "[data-verb="+verb+"]", question...) }
	sync("one", "--all --wait")
	sync("two", "--rollout-strategy shops")
	tab.Go("/releases/pos?diff=2")
	tab.WaitText("main", "Awaiting approval", "✓ lab 1 of 1 applied", "shops 0 of 2 applied", "Ship two", "- version: one + version: two", "***")
	answer := tab.Eval(`import("/address.js").then(({ask}) => ask("/releases/pos/diff/2")).then(JSON.stringify)`)
	if !strings.Contains(answer, "version: two") || strings.Contains(answer, "hunter") {
		t.Errorf("the browser gets a Secret's value: %s", answer)
	}

	// Enter cancels, because that button has the focus.
	tab.Click("[data-verb=approve]")
	tab.WaitText("dialog", "2 clusters", "Cancel")
	tab.Press(input.Enter)
	if tab.WaitFor(`document.querySelector("dialog").open`, "false"); f.kubectl("", "get rolloutrequests -o name") != "" {
		t.Error("a request that was cancelled has reached the hub")
	}
	steer("approve", "2 clusters")
	tab.WaitText(".title", "Complete")

	sync("three", "")
	tab.WaitText("main", "Revision 3", "Awaiting approval")
	steer("abort", "1 cluster")
	tab.WaitText(".title", "Rolled back")
	tab.WaitText("[aria-label=Progress] > .progress", "0 of 3 applied, 3 on the stable revision 2")
	tab.Go("/clusters/lab")
	tab.WaitText("[aria-label=Releases]", "It gets revision 2, because revision 3 was rolled back")
	tab.Go("/releases/pos")

	// A confirmation is for the revision that it was shown for.
	sync("four", "")
	tab.WaitText("main", "Revision 4", "Awaiting approval")
	tab.Click("[data-verb=promote]")
	tab.WaitText("dialog", "Promote revision 4 of pos", "2 clusters")
	sync("five", "")
	tab.WaitText("main", "Revision 5")
	tab.DoubleClick("#confirm", func() {
		tab.WaitText("dialog", "It has failed")
		tab.Press(input.Enter)
	})
	tab.WaitFor(`document.querySelector("dialog").open`, "true")
	tab.Press(input.Escape)
	tab.WaitText("#notices", "Promote revision 4 of pos: it has failed")
	tab.WaitText("[aria-label='Who steered']", "admin Promote revision 4 Refused", "admin Abort revision 3 Done", "admin Approve revision 2 Done")
	tab.WaitText("main", "Revision 5", "Awaiting approval")
	steer("promote", "2 clusters")
	tab.WaitText("main", "pos Complete", "3 of 3 applied")

	steer("undo", "3 of 3")
	if manifests := f.kubectl("", "get tso/pos -o jsonpath={.spec.manifests}"); !strings.Contains(manifests, "version: two") {
		t.Errorf("after the undo, the manifests are %s", manifests)
	}
}

func TestTheConfigurationPageFollowsAnEditAndARejection(t *testing.T) {
	f, manager := withManager(t)
	tab := f.open(f.Kubeconfig, "--manager-namespace", manager.Namespace)
	tab.Go("/configuration")
	tab.WaitText("[aria-label=Replicas]", "leader", "Applied")
	manager.Edit(t, func(c *harness.Config) { c.Logging.Verbosity = 3 })
	tab.WaitText("[aria-label=History]", "Revision 2", "In force", "logging.verbosity", "→ 3")
	tab.Click("li[data-key='2'] summary")
	tab.WaitText(".diff", "+ verbosity: 3")
	f.Tenderctl(t, "", "log-level", "4", "--namespace", manager.Namespace).OK(t)
	tab.WaitText("main", "A log level is raised", "Verbosity 4 for everything until")
	manager.SetText(t, "apiVersion: config.tenderfleet.io/v1beta1\nkind: ControllerManagerConfiguration\nloging: {}\n")
	tab.WaitText("main", "The edit was rejected", "loging", "In the ConfigMap, and not in force")
	f.Kubectl(t, "", "delete", "configmap", "tender-config", "--namespace", manager.Namespace).OK(t)
	tab.WaitText("main", "The ConfigMap tender-config does not exist", "tenderctl init")
}
