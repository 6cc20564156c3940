// Package dashboard_test uses `tenderctl dashboard` in a real browser, against a real hub with simulated shops.
package dashboard_test

import (
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/tenderfleet/tender/test/browser"
	"github.com/tenderfleet/tender/test/harness"
)

var suite harness.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// fleet is one test's namespace on the hub.
type fleet struct {
	*harness.APIServer
	t         *testing.T
	namespace string
}

func newFleet(t *testing.T) fleet {
	return fleet{suite.Hub(), t, suite.Hub().NewNamespace(t, "shops")}
}

// withManager returns a fleet that has a manager of its own.
func withManager(t *testing.T, edits ...func(*harness.Config)) (fleet, *harness.Manager) {
	manager := suite.Hub().StartManager(t, edits...)
	return fleet{suite.Hub(), t, manager.Fleet}, manager
}

// open starts a dashboard with the rights of a kubeconfig, and a browser on its first page.
func (f fleet) open(kubeconfig string, flags ...string) *browser.Tab {
	f.t.Helper()
	return browser.Open(f.t, f.StartDashboard(f.t, kubeconfig, f.namespace, flags...).NextAddress(f.t))
}

// tenderctl runs a command line, split at its spaces, in the namespace.
func (f fleet) tenderctl(stdin, line string, more ...string) string {
	f.t.Helper()
	return f.Tenderctl(f.t, stdin, append(append(strings.Fields(line), more...), "--namespace", f.namespace)...).OK(f.t)
}

func (f fleet) kubectl(stdin, line string) string {
	f.t.Helper()
	return f.Kubectl(f.t, stdin, append(strings.Fields(line), "--namespace", f.namespace)...).OK(f.t)
}

// withStages returns a fleet of the shops lab, north and south, with the strategy shops, which needs an approval after the first.
func withStages(t *testing.T) fleet {
	f, _ := withManager(t)
	f.tenderctl("name,label:ring\nlab,lab\nnorth,\nsouth,\n", "cluster import -")
	for _, name := range []string{"lab", "north", "south"} {
		f.JoinPolling(t, f.namespace, name)
	}
	f.kubectl(`{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: shops}, spec: {stages: [
		{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: shops, upTo: 100%, approval: true}]}}`, "apply -f -")
	return f
}

// confirm presses a button once it is enabled, and says yes to its question.
func confirm(tab *browser.Tab, button string, question ...string) {
	tab.Click(button + ":not([aria-disabled])")
	tab.WaitText("dialog", question...)
	tab.Click("#confirm")
	tab.WaitText("dialog", "Done.")
	tab.Press(input.Escape)
}

// focused is a script that gives the name under which the element with the focus is read out.
const focused = `document.activeElement.ariaLabel ?? document.activeElement.innerText`

// cells is a script that gives the names of the clusters on the map.
const cells = `[...document.querySelectorAll(".map .cell")].map(cell => cell.title.split(":")[0]).join(" ")`
