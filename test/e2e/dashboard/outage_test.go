package dashboard_test

import (
	"strings"
	"syscall"
	"testing"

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
