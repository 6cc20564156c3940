package fleet_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func (f fleet) withHelm(stdin, line string, more ...string) harness.Output {
	f.t.Helper()
	return f.TenderctlWith(f.t, harness.HelmEnv(f.t), stdin, append(append(strings.Fields(line), more...), "--namespace", f.namespace)...)
}

func TestAChartIsRenderedAsHelmWouldInstallIt(t *testing.T) {
	f := newFleet(t)
	f.cluster("a", "store=0042")
	out := f.withHelm("greeting: Hello from ${cluster.name}\nunused: ${cluster.labels.typo}\n# ${cluster.labels.comment}\n",
		"sync pos --all --render --substitute --target-namespace shop --create-namespace --values - --set password=key-${cluster.labels.store} "+
			"--kube-version 1.31.0 --api-versions monitoring.coreos.com/v1 --chart", harness.SampleChart())
	mustHave(t, out.OK(t), "created: 6 objects for 1 cluster")
	mustHave(t, out.Stderr, "left out Job pos-wipe, which is a Helm hook for pre-delete", "left out Job pos-revert", "left out Pod ping-",
		"Job pos-migrate is a Helm hook", "needs Helm itself", "placeholder ${cluster.labels.typo} is in the values and in none")
	mustLack(t, out.Stderr, "comment", "nothing creates")

	rendered := f.ok("", "cluster render a")
	mustHave(t, rendered, "text: Hello from a", "kubernetes: v1.31.0", "kind: CustomResourceDefinition", "kind: Namespace", "stringData:\n  password:",
		"kustomize.toolkit.fluxcd.io/force: enabled", "kind: ServiceMonitor\nmetadata:\n  name: pos\n  namespace: shop")
	mustLack(t, rendered, "wipe", "revert", "ping", "ttlSeconds")
	if chart := f.syncedObject("pos").Annotations[fleetv1.ChartAnnotation]; chart != "till 1.2.3" {
		t.Errorf("the chart is recorded as %q", chart)
	}

	f.ok(note("plain", "1"), "sync pos -f -")
	if so := f.syncedObject("pos"); so.Annotations[fleetv1.ChartAnnotation] != "" || !strings.Contains(so.Spec.Manifests, "kind: Namespace") {
		t.Errorf("after a sync of files, the chart must be gone and --create-namespace must hold: %v\n%s", so.Annotations, so.Spec.Manifests)
	}
	f.ok("", "sync pos --create-namespace=false")
	mustLack(t, f.syncedObject("pos").Spec.Manifests, "Namespace")
}

func TestAChartComesFromAFolderAnArchiveARepositoryOrARegistry(t *testing.T) {
	f := newFleet(t)
	dir, helm := t.TempDir(), func(args ...string) {
		harness.Run(t, harness.HelmEnv(t), "", harness.Tool(t, "helm", "helm"), args...).OK(t)
	}
	repository := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer repository.Close()
	archive, registry := filepath.Join(dir, "till-1.2.3.tgz"), "oci://"+harness.StartDistribution(t, harness.DistributionOptions{})+"/charts"
	helm("package", harness.SampleChart(), "--destination", dir)
	helm("package", harness.SampleChart(), "--destination", dir, "--version", "2.0.0")
	helm("repo", "index", dir, "--url", repository.URL)
	helm("push", archive, registry, "--plain-http")

	mustHave(t, f.withHelm("", "sync pos --all --chart", harness.SampleChart()).OK(t), "created")
	for _, chart := range []string{archive, "till --version 1.2.3 --repo " + repository.URL, registry + "/till --version 1.2.3", registry + "/till"} {
		mustHave(t, f.withHelm("", "sync pos --chart "+chart).OK(t), "unchanged")
	}
	mustHave(t, f.withHelm("", "sync pos --dry-run -o yaml --render --chart till --repo "+repository.URL).OK(t), fleetv1.ChartAnnotation+": till 2.0.0")
	mustHave(t, f.withHelm("", "sync pos --version 9.9.9 --chart "+registry+"/till").Stderr, "cannot be downloaded", "--version")
}

func TestAChartThatCannotBeUsedSendsNothing(t *testing.T) {
	f := newFleet(t)
	for flags, want := range map[string][]string{
		"--set a=1,build=87654321":                         {"--set build", "--set-string"},
		"--strict --substitute --set a=${cluster.value.a}": {"${cluster.value.a} is a placeholder that is not filled in"},
		"--strict --set greeting=null":                     {"cannot be rendered", "greeting is required"},
		"--render --set greeting=null":                     {"cannot be rendered", "greeting is required"},
		"--render --set generatePassword=true":             {"each time it is rendered", "Secret pos in till/templates/settings.yaml: data.password"},
		"--render --values-from login":                     {"--values-from needs a chart that Helm installs"},
		"--values-from Not_A_Name":                         {"spec.helm.valuesFrom[0]"},
		"--restart-on-change":                              {"restartOnChange"},
		"--values missing.yaml":                            {"missing.yaml"},
		"--version 2.0.0":                                  {"is version 1.2.3"},
		"--chart ./missing":                                {"there is no chart ./missing"},
		"--chart " + t.TempDir():                           {"Chart.yaml"},
	} {
		if !strings.HasPrefix(flags, "--chart") {
			flags += " --chart " + harness.SampleChart()
		}
		out := f.withHelm("", "sync pos --all "+flags)
		if mustHave(t, out.Stderr, want...); out.Code != 1 {
			t.Errorf("%s: exit code %d", flags, out.Code)
		}
	}
	withoutHelm := f.TenderctlWith(t, []string{"PATH=" + t.TempDir()}, "", "sync", "pos", "--all", "-n", f.namespace, "--chart", harness.SampleChart())
	mustHave(t, withoutHelm.Stderr, "not on PATH: install it")
	f.refuses(note("a", "1"), "sync pos --all -f - --set a=b", "--set needs --chart")
	mustLack(t, f.Kubectl(t, "", "get", "tso", "-n", f.namespace).OK(t), "pos")
}

func TestAnOverlayIsBuiltAsKustomizeBuildsIt(t *testing.T) {
	f := newFleet(t)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"base/kustomization.yaml":  "resources: [note.yaml]\nconfigMapGenerator: [{name: settings, literals: ['store=${cluster.name}']}]\n",
		"base/note.yaml":           note("note", "1"),
		"shops/kustomization.yaml": "resources: [../base]\nnamePrefix: shop-\n",
		"empty/kustomization.yaml": "resources: []\nnamePrefix: none-\n",
	} {
		harness.Must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(name)), 0o755))
		harness.WriteFile(t, filepath.Join(dir, filepath.Dir(name)), filepath.Base(name), []byte(text))
	}
	f.ok("", "sync pos --all --substitute -k", filepath.Join(dir, "shops"))
	want := f.Kubectl(t, "", "kustomize", filepath.Join(dir, "shops")).OK(t)
	if got := f.syncedObject("pos").Spec.Manifests; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	f.refuses("", "sync pos -k "+dir, "kustomize cannot build", "kustomization.yaml")
	f.refuses("", "sync pos -k "+filepath.Join(dir, "empty"), "has no objects")
}

func TestWarningsNameTheFileAndStrictSendsNothing(t *testing.T) {
	f := newFleet(t)
	file := harness.WriteFile(t, t.TempDir(), "app.yaml", []byte(note("a", "1")+"dta: {}\n"))
	args := "sync pos --all --target-namespace shop -f - -f " + file
	f.refuses(note("first", "${cluster.name}"), args+" --strict", "standard input, document 1, line 5: ConfigMap shop/first: data.text has a",
		"app.yaml, document 1, line 6: ConfigMap shop/a: dta is an unknown field", "nothing creates the namespace shop", "3 warnings")
	mustLack(t, f.Kubectl(t, "", "get", "tso", "-n", f.namespace).OK(t), "pos")

	f.ok("{apiVersion: v1, kind: Namespace, metadata: {name: shop}}", "sync base --all -f -")
	out := f.run(note("first", "1"), args)
	mustHave(t, out.OK(t), "created")
	mustLack(t, out.Stderr, "nothing creates")
	f.ok("", "sync pos --paused --strict")
}

func TestTheYAMLForGitStaysReadableWithSpacesAtTheEndsOfLines(t *testing.T) {
	f := newFleet(t)
	text := "  # indented \napiVersion: v1 \nkind: ConfigMap\t\nmetadata: {name: a}\ndata:\n  text: |\n    one \n     \n    two 🛒\n\n"
	printed := f.ok(text, "sync pos --all -f - --dry-run -o yaml")
	mustHave(t, printed, "\n    apiVersion: v1 \n    kind: ConfigMap\t\n")
	f.Kubectl(t, printed, "apply", "-f", "-").OK(t)
	if got := f.syncedObject("pos").Spec.Manifests; got != text {
		t.Errorf("kubectl read it as %q", got)
	}
}

func TestWhatIsWrittenBelowTheCreatedNamespacesIsKept(t *testing.T) {
	f := newFleet(t)
	f.ok(note("a", "1"), "sync pos --all -f - --create-namespace")
	f.ok("", "sync pos --target-namespace shop")
	so := f.syncedObject("pos")
	so.Spec.Manifests += note("by-hand", "1")
	harness.Must(t, f.Update(t.Context(), so))
	f.ok("", "sync pos --target-namespace till")
	manifests := f.syncedObject("pos").Spec.Manifests
	mustHave(t, manifests, "by-hand", `name: "till"`)
	mustLack(t, manifests, "shop")
}
