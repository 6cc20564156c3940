package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/tenderfleet/tender/test/harness"
)

// runDir is the checkout's .run, which has what a person needs to reach the local hub.
type runDir struct {
	t   harness.T
	dir string
}

// claimRunDir takes the folder for this process, until it ends. Only the configuration is left behind.
func claimRunDir(t harness.T) runDir {
	d := runDir{t: t, dir: filepath.Join(harness.Root(), ".run")}
	harness.Must(t, os.MkdirAll(d.dir, 0o700))
	lock, err := os.Open(d.dir)
	harness.Must(t, err)
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		t.Fatalf("Another `make run` is using %s: stop it with Ctrl-C first.", d.dir)
	}
	tidy := func() {
		for _, name := range []string{"bin", "env", "kubeconfig", "tender.log"} {
			_ = os.RemoveAll(d.path(name))
		}
	}
	tidy() // After a run that was killed.
	t.Cleanup(func() {
		tidy()
		_ = lock.Close()
	})
	return d
}

func (d runDir) path(name string) string { return filepath.Join(d.dir, name) }

func (d runDir) link(name, target string) {
	harness.Must(d.t, os.MkdirAll(filepath.Dir(d.path(name)), 0o700))
	harness.Must(d.t, os.Symlink(target, d.path(name)))
}

// writeEnv writes a kubeconfig with a context for the hub and for each edge, and a script that makes a shell use it.
func (d runDir) writeEnv(hub *harness.APIServer, edges []edge) {
	kubeconfig := clientcmdapi.NewConfig()
	add := func(name, namespace string, server *harness.APIServer) {
		kubeconfig.Clusters[name] = &clientcmdapi.Cluster{Server: server.Config.Host, CertificateAuthorityData: server.Config.CAData}
		kubeconfig.AuthInfos[name] = &clientcmdapi.AuthInfo{ClientCertificateData: server.Config.CertData, ClientKeyData: server.Config.KeyData}
		kubeconfig.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	}
	kubeconfig.CurrentContext = "hub"
	add("hub", sampleNamespace, hub)
	for _, e := range edges {
		add(e.context, "", e.APIServer)
	}
	harness.Must(d.t, clientcmd.WriteToFile(*kubeconfig, d.path("kubeconfig")))

	quoted := func(name string) string { return "'" + strings.ReplaceAll(d.path(name), "'", `'\''`) + "'" }
	harness.WriteFile(d.t, d.dir, "env", fmt.Appendf(nil, "export KUBECONFIG=%s\nexport PATH=%s:\"$PATH\"\n", quoted("kubeconfig"), quoted("bin")))
}
