package dashboard_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/tenderfleet/tender/test/browser"
	"github.com/tenderfleet/tender/test/harness"
)

// offScreen is a script that gives the texts which reach past the side of the window. Code may scroll.
const offScreen = `[...document.querySelectorAll("header *, main *:not(pre *)")]
	.filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.textContent.slice(0, 40)).join("|")`

// checkOnAPhone visits each page of the demo fleet.
func checkOnAPhone(t *testing.T, tab *browser.Tab) {
	t.Helper()
	tab.Resize(360, 740)
	defer tab.Resize(1360, 900)
	for path, text := range map[string]string{
		"/": "Needs attention", "/releases": "2 failed", "/releases/pos?diff=2": "loyaltyCard", "/releases/payments": "Needs attention",
		"/clusters/shop-0004": "Failed",
	} {
		tab.Go(path)
		tab.WaitText("main", text)
		if got := tab.Eval(offScreen); got != "" {
			t.Errorf("on a phone, %s has these off screen: %s", path, got)
		}
	}
	tab.Go("/")
	tab.WaitFor(`[...document.querySelectorAll(".card")].sort((a, b) => a.offsetTop - b.offsetTop).slice(0, 2).map(card => card.ariaLabel)`,
		"Map,Needs attention")
}

func TestASearchFindsLabelsAndValuesAndNamesTheClusters(t *testing.T) {
	f := newFleet(t)
	longKey := "topology.infrastructure.retail.example.com/distribution-centre-that-supplies-this-shop"
	f.tenderctl("name,label:ring,label:"+longKey+",value:terminalID,value:street\n"+
		"lille,lab,northern,T1,Rue de la Paix (Nord)\nnice,,,T10,Quai Lunel\nparis,,,T2,Rue de la Paix\n", "cluster import -")
	tab := f.open(f.Kubeconfig)
	tab.WaitText(".map", "lille", "nice", "paris")
	for search, want := range map[string]string{
		"terminalID=T1": "lille", "ring": "lille", "Paix (Nord)": "lille", "paix": "lille paris", "ring!=lab": "nice paris",
		"terminalID in (T2,T10)": "nice paris", "street=Quai Lunel": "nice",
	} {
		tab.Go("/?q=" + url.QueryEscape(search))
		tab.WaitFor(cells, want)
	}
	tab.Press(input.Slash, input.End)
	tab.Type(" nowhere")
	if text := tab.WaitText("main", "No cluster matches"); strings.Contains(text, "Failed") || strings.Contains(text, "Needs attention") {
		t.Errorf("the page reassures about no clusters: %s", text)
	}
	tab.WaitFor("document.activeElement.id", "search")

	// The focus stays on a shop when another comes before it, and when it moves to another group.
	tab.Go("/?group=ring")
	tab.WaitFor(cells, "lille nice paris")
	tab.Press(input.Slash, input.Tab, input.Tab, input.Tab, input.End)
	f.tenderctl("name\nmetz\n", "cluster import -")
	tab.WaitFor(cells, "lille metz nice paris")
	tab.WaitFor(focused, "paris: Pending")
	f.kubectl("", "label clusters.tenderfleet.io paris ring=first")
	tab.WaitFor(cells, "paris lille metz nice")
	tab.WaitFor(focused, "paris: Pending")

	tab.Go("/clusters/lille")
	for _, width := range []int{1360, 360} {
		tab.Resize(width, 740)
		tab.WaitText("[aria-label=Labels]", "northern")
		tab.WaitFor(`[...document.querySelectorAll("[aria-label=Labels] dd")].every(e => e.offsetHeight < 30) + `+offScreen, "true")
	}
}

func TestALinkOpensTheSameViewInAColleaguesDashboard(t *testing.T) {
	f := newFleet(t)
	f.tenderctl("name\nnorth\nsouth\n", "cluster import -")
	_, port, err := net.SplitHostPort(harness.Address(t))
	harness.Must(t, err)
	mine := f.StartDashboard(t, f.Kubeconfig, f.namespace, "--port", port)
	tab := browser.Open(t, mine.NextAddress(t))
	tab.WaitFor(cells, "north south")
	tab.Press(input.Slash)
	tab.Type("south")
	tab.WaitFor(cells, "south")
	link := tab.Eval("location.href")
	mine.Stop()

	// The colleague's dashboard starts in another namespace. The link loads as soon as the browser has been let in.
	address := f.StartDashboard(t, f.Kubeconfig, "default", "--port", port).NextAddress(t)
	tab.Visit(link)
	tab.WaitText("#notices", "This browser has not been let in")
	tab.OpenAndClose(address)
	tab.WaitFor(cells, "south")

	chat := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "<!doctype html><a href=%q>Look</a>", link)
	}))
	defer chat.Close()
	tab.Visit(chat.URL)
	tab.Follow("a")
	tab.WaitFor(cells, "south")
	if text := tab.WaitText("body", f.namespace); strings.Contains(text, "another hub") {
		t.Errorf("the hub is taken for another: %s", text)
	}
	tab.Go("/?hub=staging.example.com")
	tab.WaitText("#notices", "This link was made for another hub", "staging.example.com")
}
