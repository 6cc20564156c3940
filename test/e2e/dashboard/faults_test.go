package dashboard_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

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
	tab.WaitFor(cells+` + document.querySelector("#notices").innerText`, "north south")
	tab.Go("/clusters/west")
	tab.WaitText("h1", "west")
}

func TestAMissingRightIsNamed(t *testing.T) {
	f := newFleet(t)
	f.tenderctl("name\nnorth\n", "cluster import -")
	f.tenderctl(build.ConfigMaps("1", "pos"), "sync pos -f - --all")
	f.kubectl("", "create serviceaccount viewer")
	f.kubectl("", "create role viewer --verb=get,list,watch --resource=syncedobjects.tenderfleet.io")
	f.kubectl("", "create rolebinding viewer --role=viewer --serviceaccount="+f.namespace+":viewer")
	tab := f.open(f.ServiceAccountKubeconfig(t, f.namespace, "viewer"))
	tab.WaitText("body", "The clusters cannot be shown", "You may not list Clusters in the namespace "+f.namespace)
	tab.Go("/releases/pos")
	tab.Click("[data-verb=abort]")
	tab.WaitText("dialog", "That is not possible", `cannot patch resource "syncedobjects"`)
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

func TestOnlyTheUsersOwnBrowserGetsIn(t *testing.T) {
	f := newFleet(t)
	dashboard, jar := f.StartDashboard(t, f.Kubeconfig, f.namespace), filepath.Join(t.TempDir(), "cookies")
	address := dashboard.NextAddress(t)
	origin, _, _ := strings.Cut(address, "/?")
	if !strings.HasPrefix(origin, "http://127.0.0.1:") {
		t.Fatalf("it listens at %s", origin)
	}
	fleetView, abort := origin+"/api/fleet", origin+"/api/releases/none/abort"
	for _, request := range []struct{ what, args, want string }{
		{"no token", fleetView, "401"},
		{"a wrong token", origin + "/?token=wrong", "401"},
		{"the token", "--cookie-jar " + jar + " " + address, "303"},
		{"the token again", address, "401"},
		{"the cookie", "--cookie " + jar + " " + fleetView, "200"},
		{"another host", "--header Host:example.com " + fleetView, "403"},
		{"another origin", "--cookie " + jar + " --header Origin:http://example.com " + fleetView, "403"},
		{"a change with no origin", "--cookie " + jar + " --request POST " + abort, "403"},
		{"a change from the page", "--cookie " + jar + " --request POST --header Origin:" + origin + " " + abort, "409"},
	} {
		args := strings.Fields("--silent --noproxy * --output /dev/null --write-out %{http_code} " + request.args)
		if got := harness.Run(t, nil, "", harness.SystemProgram(t, "curl"), args...).OK(t); got != request.want {
			t.Errorf("with %s, the status is %s, want %s", request.what, got, request.want)
		}
	}
}
