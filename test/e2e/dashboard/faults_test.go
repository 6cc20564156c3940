package dashboard_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tenderfleet/tender/test/browser"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

func TestAnEmptyFleetAndAHubThatIsAwayAreExplained(t *testing.T) {
	f := newFleet(t)
	link := harness.StartLink(t, f.Address)
	direct, err := os.ReadFile(f.Kubeconfig)
	harness.Must(t, err)
	tab := f.open(harness.WriteFile(t, t.TempDir(), "kubeconfig", []byte(strings.ReplaceAll(string(direct), f.Address, link.Address))))
	tab.WaitText("main", "There are no clusters in the namespace "+f.namespace, "tenderctl cluster import")
	f.tenderctl("name\nnorth\n", "cluster import -")
	tab.WaitFor(cells, "north")

	link.Cut()
	tab.WaitText("body", "The hub does not answer", "Not live", "1 cluster")
	f.tenderctl("name\nsouth\n", "cluster import -")
	link.Restore()
	tab.WaitFor(cells+` + " " + document.body.innerText.includes("The hub does not answer")`, "north south false")
	tab.WaitText("#notices", "No manager watches namespace "+f.namespace)
	tab.Go("/clusters/west")
	tab.WaitText("h1", "west")
}

func TestAManagerThatIsKilledMakesThePageStale(t *testing.T) {
	f, manager := withManager(t)
	tab := f.open(f.Kubeconfig, "--manager-namespace", manager.Namespace)
	tab.Go("/configuration")
	tab.WaitText("body", "● Live", "leader", "Applied")
	manager.Kill()
	tab.WaitText("body", "○ Stale", "The status is stale. It was last kept up to date", "no longer renews its Lease")
	tab.WaitText("[aria-label=Replicas] .badge", "Unknown")
	manager.Start(t)
	tab.WaitText("header", "● Live")
}

func TestAMissingRightIsNamed(t *testing.T) {
	f := newFleet(t)
	f.tenderctl("name\nnorth\n", "cluster import -")
	f.tenderctl(build.ConfigMaps("1", "pos"), "sync pos -f - --all")
	f.kubectl("", "create serviceaccount viewer")
	f.kubectl("", "create role viewer --verb=get,list,watch --resource=syncedobjects.tenderfleet.io")
	f.kubectl("", "create rolebinding viewer --role=viewer --serviceaccount="+f.namespace+":viewer")
	tab := f.open(f.ServiceAccountKubeconfig(t, f.namespace, "viewer"))
	tab.WaitText("body", "The clusters cannot be shown", "You may not list Clusters in the namespace "+f.namespace,
		"Not checked", "You may not read the manager's status")
	tab.Go("/releases/pos")
	tab.Click("[data-verb=abort]")
	tab.WaitText("dialog", "That is not possible", "the right to create RolloutRequests")
	tab.WaitText(".obstacles", "You may not approve, promote or abort", "You may not undo or restore")
	tab.WaitFor(`document.querySelectorAll("[data-verb]:not([aria-disabled])").length`, "0")
	tab.Go("/configuration")
	tab.WaitText("main", "A right is missing", "tender-config-status")
}

func TestTextFromClustersAndManifestsStaysText(t *testing.T) {
	const markup = `<img id=intruder src=x>`
	f, _ := withManager(t)
	f.tenderctl("name,value:note\nnorth,"+markup+"\n", "cluster import -")
	f.tenderctl(build.ConfigMaps(markup, "pos"), "sync pos -f - --all", "-m", markup)
	cluster := f.JoinSimulated(t, f.namespace, "north")
	cluster.FailureOf = map[string]string{"pos": "it says `" + markup + "` and " + markup}
	harness.Eventually(t, func() error {
		if err := cluster.Poll(); err != nil || cluster.Releases["pos"] == nil {
			return fmt.Errorf("the cluster does not have the release: %w", err)
		}
		return nil
	})
	tab := f.open(f.Kubeconfig)
	for _, place := range []struct{ path, selector string }{
		{"/", "[aria-label='Needs attention']"},
		{"/clusters/north", "[aria-label=Values]"},
		{"/releases/pos", "[aria-label=History]"},
		{"/releases/pos?diff=1", ".diff"},
		{"/?namespace=" + url.QueryEscape(markup), "h1"},
	} {
		tab.Go(place.path)
		if tab.WaitText(place.selector, markup); tab.Eval(`document.getElementById("intruder")`) != "null" {
			t.Errorf("%s has made an element of the text", place.path)
		}
	}
}

func TestAValueThatFillsASecretIsMasked(t *testing.T) {
	f := newFleet(t)
	f.tenderctl("name,value:pin,value:city\nnorth,hunter2,Kiel\n", "cluster import -")
	f.tenderctl(`{apiVersion: v1, kind: Secret, metadata: {name: pos}, stringData: {pin: "${cluster.values.pin}"}}`, "sync pos -f - --all --substitute")
	tab := f.open(f.Kubeconfig)
	tab.Go("/clusters/north")
	if values := tab.WaitText("[aria-label=Values]", "Kiel", "***"); strings.Contains(values, "hunter2") {
		t.Errorf("the values are %s", values)
	}
	for search, want := range map[string]string{"kiel": "1", "hunter": "0"} {
		tab.WaitFor(`import("/address.js").then(({ask}) => ask("/fleet?q=`+search+`")).then(({view}) => view.shown)`, want)
	}
}

func TestOnlyTheUsersOwnBrowserGetsIn(t *testing.T) {
	f := newFleet(t)
	address := f.StartDashboard(t, f.Kubeconfig, f.namespace).NextAddress(t)
	origin, _, _ := strings.Cut(address, "/?")
	if !strings.HasPrefix(origin, "http://127.0.0.1:") {
		t.Fatalf("it listens at %s", origin)
	}
	page, err := harness.Fetch(address)
	harness.Must(t, err)
	keyInPage := regexp.MustCompile(`data-key="(\w*)"`)
	key := "--oauth2-bearer " + keyInPage.FindStringSubmatch(page)[1] + " "
	if again, err := harness.Fetch(address); err == nil || keyInPage.FindStringSubmatch(again)[1] != "" {
		t.Errorf("the token works twice:\n%s", again)
	}
	fleetView, abort := origin+"/api/fleet", origin+"/api/releases/none/abort"
	for _, request := range []struct{ what, args, want string }{
		{"no token", fleetView, "401"},
		{"a wrong token", origin + "/?token=wrong", "401"},
		{"no key for the changes", origin + "/api/changes?key=", "401"},
		{"a wrong key", "--oauth2-bearer wrong " + fleetView, "401"},
		{"a change with no key", "--request POST --header Origin:" + origin + " " + abort, "401"},
		{"the key", key + fleetView, "200"},
		{"another host", key + "--header Host:example.com " + fleetView, "403"},
		{"another origin", key + "--header Origin:http://example.com " + fleetView, "403"},
		{"a change with no origin", key + "--request POST " + abort, "403"},
		{"a change from the page", key + "--request POST --header Origin:" + origin + " " + abort, "409"},
	} {
		args := strings.Fields("--silent --noproxy * --output /dev/null --write-out %{http_code} " + request.args)
		if got := harness.Run(t, nil, "", harness.SystemProgram(t, "curl"), args...).OK(t); got != request.want {
			t.Errorf("with %s, the status is %s, want %s", request.what, got, request.want)
		}
	}
}

func TestAnotherServerOnLoopbackGetsNothing(t *testing.T) {
	f := newFleet(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "It got [%s%s%s]", r.Header.Get("Cookie"), r.Header.Get("Authorization"), r.Referer())
	}))
	defer other.Close()
	address := f.StartDashboard(t, f.Kubeconfig, f.namespace).NextAddress(t)
	tab := browser.Open(t, address)
	tab.WaitText("main", "There are no clusters")
	tab.WaitFor(`location.search.includes("token")`, "false")

	tab.Visit(other.URL)
	if got := tab.WaitText("body", "It got") + tab.Eval("document.cookie + localStorage.length + sessionStorage.length"); got != "It got []00" {
		t.Errorf("the other server has %q", got)
	}

	// A bookmark and the used address still work in this browser, and in no other.
	tab.Go("/releases")
	tab.WaitText("header", f.namespace)
	_, query, _ := strings.Cut(address, "/?")
	tab.Go("/?" + query)
	tab.WaitText("main", "There are no clusters")
	browser.Open(t, address).WaitText("#notices", "This browser has not been let in", "Each one works once")
}
