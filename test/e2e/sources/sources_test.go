package sources_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tenderfleet/tender/test/harness"
)

func TestACommitThatChangesTheObjectsIsARevision(t *testing.T) {
	f := newFleet(t, hubWithFlux)
	first := f.commit("base/kustomization.yaml", "resources: [note.yaml]", "base/note.yaml", note("pos", "first at ${cluster.values.id}"),
		"shops/kustomization.yaml", "resources: [../base]\nnamePrefix: shop-", "docs/old notes.yaml", "")
	pos := syncedObject("pos", "substitute: true, deletionPolicy: Delete, sourceRef: {kind: GitRepository, name: apps, path: ./shops}")
	mustHave(t, f.tenderctl(pos, "diff -f -").Stderr, "its objects are not shown")
	f.apply(pos)
	f.waitHeld("pos", "there is none in the namespace")
	f.followGit()
	f.tenderctl("", "sync pos --wait").OK(t)
	f.waitFor("pos", "first at 0042")

	f.waitRead("pos", f.commit("base/note.yaml", "# A comment.\n"+note("pos", "first at ${cluster.values.id}"), "other/note.yaml", note("other", "1")))
	second := f.commit("base/note.yaml", note("pos", "second"))
	f.waitFor("pos", "second")
	f.Hub.Kubectl(t, "", "wait", "tso/pos", "-n", f.Fleet, "--for=jsonpath={.status.rollout.revision}=2", "--timeout", harness.Patience.String()).OK(t)
	mustHave(t, f.tenderctl("", "rollout history pos").OK(t), "main@sha1:"+first, "main@sha1:"+second, "GitRepository apps")
	mustHave(t, f.tenderctl("", "rollout diff pos").OK(t), "+  text: second")
	mustHave(t, f.tenderctl("", "rollout undo pos").Stderr, "revert the change there")
	if diff := f.tenderctl(pos, "diff -f - --exit-code").OK(t); diff != "" || f.revisions("pos") != 2 {
		t.Errorf("there are %d revisions, and the same file changes:\n%s", f.revisions("pos"), diff)
	}

	t.Log("Whatever is wrong with the source holds the release, and its return is no revision.")
	f.commit("shops/kustomization.yaml", "resources: [../typo]")
	f.waitHeld("pos", "kustomize cannot build shops", "typo")
	f.commit("shops/kustomization.yaml", "resources: []\nnamePrefix: none-")
	f.waitHeld("pos", "has no objects")
	f.applySource("GitRepository", "apps", fmt.Sprintf("url: %q, ref: {branch: typo}", f.url))
	f.waitHeld("pos", "Flux says")
	f.Hub.Kubectl(t, "", "delete", "gitrepository/apps", "-n", f.Fleet).OK(t)
	f.waitHeld("pos", "there is none in the namespace")
	f.Stop()
	f.Start(t)
	mustHave(t, f.tenderctl("", "status --summary").Stdout, "SourceNotReady")
	if !f.shop.Has("second") {
		t.Error("the cluster has lost the release")
	}
	third := f.commit("shops/kustomization.yaml", "resources: [../base]\nnamePrefix: shop-")
	f.followGit()
	f.waitRead("pos", third)
	f.waitFor("pos", "second")
	if count := f.revisions("pos"); count != 2 {
		t.Errorf("there are %d revisions", count)
	}
}

func TestAFolderWithoutAKustomizationAndAnOCIArtifactAreBuiltAsFluxBuildsThem(t *testing.T) {
	f := newFleet(t, hubWithFlux)
	f.commit("a.yml", note("a", "plain"), "deep/er/b.yaml", "\ufeff"+strings.ReplaceAll(note("b", "nested"), "\n", "\r\n"), "notes.txt", "not YAML: [",
		"own/kustomization.yaml", "resources: [c.yaml]", "own/c.yaml", note("c", "listed"), "own/d.yaml", note("d", "unlisted"))
	repository := "oci://" + harness.StartDistribution(t, harness.DistributionOptions{}) + "/apps"
	harness.Run(t, nil, "", harness.Tool(t, "flux-cli", "flux"), "push", "artifact", repository+":v1", "--insecure-registry",
		"--path="+f.checkout, "--source=test", "--revision=v1").OK(t)
	f.applySource("OCIRepository", "apps", fmt.Sprintf("url: %q, ref: {tag: v1}, insecure: true", repository))
	f.apply(syncedObject("pos", "sourceRef: {kind: OCIRepository, name: apps}"))
	for _, text := range []string{"plain", "nested", "listed"} {
		f.waitFor("pos", text)
	}
	if f.shop.Has("unlisted") {
		t.Error("a file that its folder's kustomization leaves out was delivered")
	}
}

func TestAChartComesFromAFolderInGitOrFromAHelmChart(t *testing.T) {
	f := newFleet(t, hubWithFlux)
	f.commit("charts/pos/Chart.yaml", "apiVersion: v2\nname: pos\nversion: 1.0.0", "charts/pos/templates/note.yaml", note("pos", "{{ .Values.store }}"),
		"charts/pos/templates/second note.yaml", note("second", "with a space, {{ .Values.store }}"))
	f.followGit()
	f.applySource("HelmChart", "pos", "chart: ./charts/pos, sourceRef: {kind: GitRepository, name: apps}")
	const inGit = "sourceRef: {kind: GitRepository, name: apps, path: charts/pos}"
	f.apply(syncedObject("folder", inGit))
	f.waitHeld("folder", "charts/pos is a chart: add spec.helm")
	f.apply(syncedObject("folder", inGit+`, helm: {values: {store: "folder-${cluster.values.id}"}}`))
	f.apply(syncedObject("built", "sourceRef: {kind: HelmChart, name: pos}, helm: {values: {store: built}}"))
	f.waitFor("folder", "folder-0042")
	f.waitFor("built", "pos 1.0.0")
	mustHave(t, f.tenderctl(syncedObject("folder", inGit+", helm: {values: {store: edited}}"), "diff -f -").OK(t), "-  store: folder-0042", "+  text: edited",
		"with a space, edited")

	f.waitRead("folder", f.commit("README.md", "Nothing that the chart has."))
	f.commit("charts/pos/Chart.yaml", "apiVersion: v2\nname: pos\nversion: 1.1.0")
	for _, name := range []string{"folder", "built"} {
		harness.Eventually(t, func() error {
			if history := f.tenderctl("", "rollout history "+name).OK(t); !strings.Contains(history, "pos 1.1.0") || f.revisions(name) != 2 {
				return fmt.Errorf("the history is:\n%s", history)
			}
			return nil
		})
	}
}

func TestABuildReadsNothingElseAndCannotExhaustTheManager(t *testing.T) {
	f := newFleet(t, hubWithFlux)
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, note("remote", "remote"))
	}))
	defer server.Close()
	local := harness.WriteFile(t, t.TempDir(), "local.yaml", []byte(note("local", "local")))
	doubling := "resources: [a.yaml]\npatches:\n- target: {kind: ConfigMap}\n  patch: |\n"
	for i := range 40 {
		doubling += fmt.Sprintf("    - {op: copy, from: /data, path: /data/%d}\n", i)
	}
	f.commit("url/kustomization.yaml", fmt.Sprintf("resources: [%q]", server.URL+"/note.yaml"),
		"git/kustomization.yaml", fmt.Sprintf("resources: [%q]", f.url+"//url?ref=main"),
		"file/kustomization.yaml", fmt.Sprintf("configMapGenerator: [{name: a, files: [%q]}]", filepath.Join(strings.Repeat("../", 20), local)),
		"large/kustomization.yaml", doubling, "large/a.yaml", note("a", "1"), "good/a.yaml", note("a", "good"))
	f.followGit()
	want := map[string]string{
		"url": "names a remote resource", "git": "names a remote resource", "file": "kustomize cannot build",
		"large": "MiB of memory", "typo": "has no folder typo",
	}
	for _, folder := range []string{"url", "git", "file", "large", "typo", "good"} {
		f.apply(syncedObject(folder, "sourceRef: {kind: GitRepository, name: apps, path: "+folder+"}"))
	}
	for folder, failure := range want {
		f.waitHeld(folder, failure)
	}
	f.waitFor("good", "good")
	if requests.Load() > 0 {
		t.Error("a build has made a request")
	}
}

func TestAHubWithoutFluxSaysSoAndGoesOnOnceItHasIt(t *testing.T) {
	f := newFleet(t, func() *harness.APIServer { return harness.StartHub(t) })
	f.commit("a.yaml", note("a", "from Git"))
	f.apply(syncedObject("pos", "sourceRef: {kind: GitRepository, name: apps}"))
	f.waitHeld("pos", "install Flux's source-controller on the hub")
	f.Hub.StartSourceController(t)
	f.followGit()
	f.waitFor("pos", "from Git")
}
