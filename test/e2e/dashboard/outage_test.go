package dashboard_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenderfleet/tender/test/harness"
)

func TestAHubWhoseEtcdHangsIsNotLive(t *testing.T) {
	f := newFleet(t)
	f.tenderctl("name\nnorth\n", "cluster import -")
	tab := f.open(f.Kubeconfig)
	tab.WaitFor(cells, "north")
	harness.Must(t, syscall.Kill(f.Etcd.PID(), syscall.SIGSTOP))
	resume := func() { harness.Must(t, syscall.Kill(f.Etcd.PID(), syscall.SIGCONT)) }
	defer resume()
	tab.WaitText("body", "The hub does not answer", "Not live", "north")
	resume()
	f.tenderctl("name\nsouth\n", "cluster import -")
	tab.WaitFor(cells+` + " " + /does not answer|catching up/.test(document.body.innerText)`, "north south false")
}

// proxy starts a server in front of the API server, and returns it with a kubeconfig for it. wrap is given the handler that forwards.
func (f fleet) proxy(wrap func(forward http.Handler) http.HandlerFunc) (server *httptest.Server, kubeconfig string) {
	transport, err := rest.TransportFor(f.Config)
	harness.Must(f.t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: f.Address})
	forward.Transport, forward.FlushInterval, forward.ErrorLog = transport, -1, log.New(io.Discard, "", 0)
	server = httptest.NewServer(wrap(forward))
	f.t.Cleanup(server.Close)
	direct, err := os.ReadFile(f.Kubeconfig)
	harness.Must(f.t, err)
	proxied := strings.ReplaceAll(string(direct), "https://"+f.Address, server.URL)
	return server, harness.WriteFile(f.t, f.t.TempDir(), "kubeconfig", []byte(proxied))
}

func TestAHubThatIsBackIsNotLiveUntilThePageHasCaughtUp(t *testing.T) {
	f, _ := withManager(t)
	var away, slow atomic.Bool
	listClusters := make(chan struct{})
	proxy, kubeconfig := f.proxy(func(forward http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if away.Load() {
				http.Error(w, "the API server is starting", http.StatusServiceUnavailable)
				return
			}
			if slow.Load() && strings.HasSuffix(r.URL.Path, "/clusters") {
				select {
				case <-listClusters:
				case <-r.Context().Done():
				}
			}
			forward.ServeHTTP(w, r)
		}
	})
	f.tenderctl("name\nnorth\n", "cluster import -")
	tab := f.open(kubeconfig)
	tab.WaitFor(cells, "north")
	tab.WaitText("header", "● Live")

	slow.Store(true)
	away.Store(true)
	proxy.CloseClientConnections()
	tab.WaitText("body", "○ Not live", "The hub does not answer")
	f.tenderctl("name\nsouth\n", "cluster import -")

	t.Log("The hub answers again, but has not listed the Clusters.")
	away.Store(false)
	tab.WaitText("body", "◔ Catching up", "The hub is back, and the page is catching up", "this is what the hub said before")
	tab.WaitFor(cells+` + " " + /Live|does not answer/.test(document.body.innerText)`, "north false")

	close(listClusters)
	tab.WaitText("header", "● Live")
	if got := tab.Eval(cells + ` + " " + /catching up/i.test(document.body.innerText)`); got != "north south false" {
		t.Errorf("the page is live, and has %q", got)
	}
}

func TestCredentialsThatNoLongerWorkAskForALogin(t *testing.T) {
	f := newFleet(t)
	f.kubectl("", "create serviceaccount ann")
	f.kubectl("", "create rolebinding ann --clusterrole=cluster-admin --serviceaccount="+f.namespace+":ann")
	folder := t.TempDir()
	token := strings.TrimSpace(f.kubectl("", "create token ann"))
	logIn := func(token string) string {
		// It has expired already, so the plugin is asked for each request.
		return harness.WriteFile(t, folder, "credential", []byte(`{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
			"status": {"expirationTimestamp": "2020-01-01T00:00:00Z", "token": "`+token+`"}}`))
	}
	tab := f.open(f.WriteKubeconfig(t, &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: "client.authentication.k8s.io/v1", Command: "cat", Args: []string{logIn(token)}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
	}}))
	tab.WaitText("main", "There are no clusters")
	for credential, cause := range map[string]string{"expired": "Unauthorized", "": "getting credentials"} {
		logIn(credential)
		tab.WaitText("#notices", "Log in again", cause)
		logIn(token)
		tab.WaitFor(`document.body.innerText.includes("Log in again")`, "false")
	}
}
