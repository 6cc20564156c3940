package flux_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func TestADeliveredHelmReleaseIsInstalledUpgradedAndUninstalled(t *testing.T) {
	helm, env, charts := harness.Tool(t, "helm", "helm"), harness.HelmEnv(t), t.TempDir()
	f := steadyFleet(t)
	repository := httptest.NewServer(http.FileServer(http.Dir(charts)))
	defer repository.Close()
	harness.Run(t, env, "", helm, "package", harness.SampleChart(), "--destination", charts).OK(t)
	harness.Run(t, env, "", helm, "repo", "index", charts).OK(t)

	// No pod runs on the edge, so the chart's hooks would never end.
	const manifests = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: by-helm, namespace: default}
spec: {url: %q, interval: 1h}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: by-helm, namespace: default}
spec:
  interval: 1h
  chart: {spec: {chart: till, sourceRef: {kind: HelmRepository, name: by-helm}}}
  install: {disableHooks: true, crds: Skip}
  upgrade: {disableHooks: true}
  uninstall: {disableHooks: true}
  values: {greeting: %q}
`
	for _, greeting := range []string{"installed", "upgraded"} {
		f.sync(t, "by-helm", fmt.Sprintf(manifests, repository.URL, greeting), "--cluster", "south", "--deletion-policy", "Delete", "--wait")
		f.south.waitNote(t, "by-helm", greeting)
	}
	f.unsync(t, "by-helm")
	f.south.waitGone(t, noteObject("by-helm"))
}
