package fleet_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// generate creates a SyncedObject as a plugin would.
func (f fleet) generate(cluster, release, manifests string) {
	f.t.Helper()
	obj := build.SyncedObject(f.namespace, fleetv1.SyncedObjectName(cluster, release), manifests, build.Release(release, 0))
	obj.Spec.AllClusters, obj.Spec.ClusterName = false, cluster
	obj.Labels = map[string]string{fleetv1.ComponentLabel: release, fleetv1.ClusterLabel: cluster}
	f.MustCreate(f.t, obj)
}

// sample returns a file of testdata, with its objects in the test's namespace.
func (f fleet) sample(name string) string {
	f.t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	harness.Must(f.t, err)
	return strings.ReplaceAll(string(text), "namespace: stores", "namespace: "+f.namespace)
}

func TestAPreviewSeesEveryGeneratedRelease(t *testing.T) {
	f := newFleet(t)
	for i := range 201 {
		f.generate(fmt.Sprint("a-", i), "info", note("info", "1"))
	}
	f.cluster("z", "")
	f.generate("z", "logs", note("collector", "1")+"---\n{apiVersion: v1, kind: Namespace, metadata: {name: logging}}\n")
	f.generate("z", "info", note("info", "1")+note("only-on-z", "1"))

	mustHave(t, f.ok(note("mine", "1"), "sync mine -f - --all --release logs --priority 1 --dry-run"),
		"comes from mine in place of z-logs", "- ConfigMap default/collector")
	mustHave(t, f.ok(note("only-on-z", "2"), "sync mine -f - --all --dry-run"), "is held")
	mustLack(t, f.ok(note("mine", "1"), "sync mine -f - --all --depends-on logs --target-namespace logging --strict --dry-run"), "is held")
}

func TestAValueThatFillsASecretIsMaskedInEveryOutput(t *testing.T) {
	f := newFleet(t)
	shared := inGit("till", "allClusters: true\n  substitute: true", note("till", "Bearer${cluster.values.payKey} for ${cluster.name}"))
	before, after := f.sample("diff-shows-secret-value/before.yaml"), f.sample("diff-shows-secret-value/after.yaml")
	mustLack(t, f.ok(before+shared, "diff -f -"), "made-up")
	f.apply(before + shared)
	f.generate("store-0900", "info", note("info", "VALUE_PAYKEY made-up-old"))
	onlyTheCluster, _, _ := strings.Cut(after, "---\n")

	for _, c := range []struct{ stdin, line, want string }{
		{after, "diff -f -", "-    payKey: '*** (before)'\n+    payKey: '*** (after)'\n"},
		{after, "diff -f -", "+  text: Bearer*** (after) for store-0900\n"},
		{after, "diff -f - -o json", "payKey: '*** (after)'"},
		{onlyTheCluster, "diff -f -", "payKey: '*** (after)'"},
		{onlyTheCluster, "diff -f - --prune", "payKey: '*** (after)'"},
		{strings.Replace(before, "values: {", "values: {city: Bonn, ", 1), "diff -f -", "+    city: Bonn\n     payKey: '***'\n"},
		{shared, "diff -f - --prune", "-    payKey: '***'\n"},
		{note("till", "none"), "sync till -f - --dry-run --diff", "for store-0900"},
		{note("mine", "1"), "sync mine -f - --all --release info --priority 1 --dry-run --diff", "VALUE_PAYKEY ***"},
		{"name,value:payKey,value:city\nstore-0900,made-up-new,Bonn\n", "cluster import - --dry-run", `payKey changes; value:city is set to "Bonn"`},
		{"name,value:payKey\nstore-0900,\n", "cluster import - --dry-run", "value:payKey is removed"},
		{"name,value:payKey\nstore-0900,with-a-comma,made-up\n", "cluster import -", "is under no heading"},
	} {
		out := f.run(c.stdin, c.line)
		mustHave(t, out.Stdout+out.Stderr, c.want)
		mustLack(t, out.Stdout+out.Stderr, "made-up")
	}
}

func TestAnotherSpellingOfTheSameObjectIsNoChange(t *testing.T) {
	f := newFleet(t)
	f.cluster("a", "")
	before, after := f.sample("false-diff/before.yaml"), f.sample("false-diff/after.yaml")
	f.ok(before, "sync pos -f - --all")
	for _, out := range []string{
		f.ok(after, "sync pos -f - --dry-run"), f.ok(after, "sync pos -f - --dry-run --diff"),
		f.ok(inGit("pos", "allClusters: true", after), "diff -f -"),
	} {
		mustHave(t, out, "would affect 0 of 1 cluster")
	}
	out := f.ok(strings.Replace(after, "1Gi", "2Gi", 1), "sync pos -f - --dry-run --diff")
	mustHave(t, out, "-    memory: 1024Mi\n+    memory: 2Gi\n")
	mustLack(t, out, "-    cpu", "Secret")
}

func TestTheYAMLForGitIsMarkedAgainstFluxsSubstitution(t *testing.T) {
	f := newFleet(t)
	f.apply(f.ok(note("a", "${cluster.name} ${HOME}"), "sync pos -f - --all --substitute --dry-run -o yaml"))
	if got := f.syncedObject("pos").Annotations; got["kustomize.toolkit.fluxcd.io/substitute"] != "disabled" {
		t.Errorf("the annotations are %v", got)
	}
}
