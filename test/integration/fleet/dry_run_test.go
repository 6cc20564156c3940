package fleet_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestADryRunShowsWhoGainsChangesAndLoses(t *testing.T) {
	f := newFleet(t)
	f.report(f.cluster("a", "old=yes,new=yes,store=1"), true, release("pos", fleetv1.ReleaseApplied, ""))
	f.report(f.cluster("b", "old=yes,new=yes,store=2"), true, release("pos", fleetv1.ReleaseApplied, ""))
	f.report(f.cluster("c", "old=yes"), true, release("pos", fleetv1.ReleaseApplied, ""))
	f.cluster("d", "new=yes,store=4")
	f.cluster("e", "new=yes")
	f.cluster("f", "")
	const namespace = "---\n{apiVersion: v1, kind: Namespace, metadata: {name: pos}}\n"
	f.ok(note("same", "1")+note("edited", "1")+note("dropped", "1")+namespace, "sync pos -f - --selector old=yes")
	before := f.syncedObject("pos").ResourceVersion
	next := note("same", "1") + note("edited", "${cluster.labels.store}!") + note("added", "1")

	for line, want := range map[string]string{
		"sync pos -f - --selector new=yes --substitute --dry-run": `a, b
  release pos
    ~ ConfigMap default/edited
    + ConfigMap default/added
    - ConfigMap default/dropped
    = Namespace pos leaves the release, and stays on the cluster

c
  release pos
    is no longer delivered, and its objects stay on the cluster

d
  release pos
    + ConfigMap default/same
    + ConfigMap default/edited
    + ConfigMap default/added

e
  release pos
    is held, so the cluster keeps what it has: HELD

Dry run: this would affect 5 of 6 clusters in namespace NAMESPACE.
`,
		"sync canary -f - --cluster c --release pos --priority 1 --health-check=false --dry-run": `c
  release pos
    comes from canary in place of pos
    is applied with another health check, time-out or dependencies
    ~ ConfigMap default/edited
    + ConfigMap default/added
    - ConfigMap default/dropped
    = Namespace pos leaves the release, and stays on the cluster

Dry run: this would affect 1 of 6 clusters in namespace NAMESPACE.
`,
		"unsync pos --dry-run": `a, b, c
  release pos
    is removed
    - ConfigMap default/same
    - ConfigMap default/edited
    - ConfigMap default/dropped
    = Namespace pos leaves the release, and stays on the cluster

Dry run: this would affect 3 of 6 clusters in namespace NAMESPACE.
`,
		"sync pos --dry-run": "Dry run: this would affect 0 of 6 clusters in namespace NAMESPACE.\n",
	} {
		got := strings.ReplaceAll(f.ok(next, line), f.namespace, "NAMESPACE")
		got = regexp.MustCompile(`keeps what it has: .*store.*`).ReplaceAllString(got, "keeps what it has: HELD")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
	f.refuses(next, "sync Not_A_Name -f - --all --dry-run", "metadata.name")
	names := f.Kubectl(t, "", "get", "tso", "-n", f.namespace, "-o", "name").OK(t)
	if strings.Count(names, "\n") != 1 || f.syncedObject("pos").ResourceVersion != before {
		t.Errorf("a dry run wrote:\n%s", names)
	}
}

func TestADryRunSaysThatMarkedObjectsStay(t *testing.T) {
	f := newFleet(t)
	f.report(f.cluster("a", ""), true, release("pos", fleetv1.ReleaseApplied, ""))
	marked := func(name, marks string) string {
		return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + ", " + marks + "}}\n"
	}
	f.ok(note("app", "1")+note("unmarked", "1")+
		marked("by-tender", `annotations: {tenderfleet.io/prune: "false"}`)+
		marked("by-helm", `annotations: {helm.sh/resource-policy: keep}`)+
		marked("by-flux", `annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}`)+
		marked("by-label", `labels: {kustomize.toolkit.fluxcd.io/prune: Disabled}`)+
		marked("ignored", `annotations: {kustomize.toolkit.fluxcd.io/ssa: Ignore}`), "sync pos -f - --all")

	for _, line := range []string{"sync pos -f - --dry-run", "unsync pos --dry-run"} {
		mustHave(t, f.ok(note("app", "1"), line), `
    - ConfigMap default/unmarked
    = ConfigMap default/by-tender leaves the release, and stays on the cluster
    = ConfigMap default/by-helm leaves the release, and stays on the cluster
    = ConfigMap default/by-flux leaves the release, and stays on the cluster
    = ConfigMap default/by-label leaves the release, and stays on the cluster
    = ConfigMap default/ignored leaves the release, and stays on the cluster unless Flux applied it before it was told to ignore it
`)
	}
}
