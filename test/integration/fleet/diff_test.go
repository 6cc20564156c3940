package fleet_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
)

// inGit returns a SyncedObject as it is kept in Git. Its manifests start on line 8.
func inGit(name, fields, manifests string) string {
	return fmt.Sprintf("---\napiVersion: tenderfleet.io/v1alpha1\nkind: SyncedObject\nmetadata: {name: %s}\nspec:\n  %s\n  manifests: |\n    %s\n",
		name, fields, strings.ReplaceAll(strings.TrimSpace(manifests), "\n", "\n    "))
}

func clusterInGit(name, labels, values string) string {
	return fmt.Sprintf("---\n{apiVersion: tenderfleet.io/v1alpha1, kind: Cluster, metadata: {name: %s, labels: {%s}}, spec: {type: edge, values: {%s}}}\n",
		name, labels, values)
}

func (f fleet) apply(text string) {
	f.t.Helper()
	f.Kubectl(f.t, text, "apply", "--server-side", "-n", f.namespace, "-f", "-").OK(f.t)
}

// asReviewer returns a function that runs a command line with only the rights of the role tender-diff.
func (f fleet) asReviewer() func(stdin, line string) harness.Output {
	f.t.Helper()
	f.Kubectl(f.t, "", "create", "serviceaccount", "reviewer", "-n", f.namespace).OK(f.t)
	f.Kubectl(f.t, "", "create", "rolebinding", "reviewer", "-n", f.namespace, "--clusterrole=tender-diff", "--serviceaccount="+f.namespace+":reviewer").OK(f.t)
	env := []string{"KUBECONFIG=" + f.ServiceAccountKubeconfig(f.t, f.namespace, "reviewer")}
	run := func(stdin, line string) harness.Output {
		return f.TenderctlWith(f.t, env, stdin, append(strings.Fields(line), "--namespace", f.namespace)...)
	}
	harness.Eventually(f.t, func() error {
		if out := run("", "status"); out.Code != 0 {
			return fmt.Errorf("the role does not work yet: %s", out.Stderr)
		}
		return nil
	})
	return run
}

func TestADiffGroupsClustersAndNamesThoseThatAreHeldOrLose(t *testing.T) {
	f := newFleet(t)
	const fields = "allClusters: true\n  substitute: true\n  secretRefs: [{name: card-key}]"
	secret := func(value string) string {
		return "---\n{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: " + value + "}}\n"
	}
	clusters := clusterInGit("a", "", "tills: '2'") + clusterInGit("b", "", "tills: '2'") + clusterInGit("c", "", "tills: '3'") + clusterInGit("d", "", "")
	before := clusters + inGit("pos", fields, note("edited", "old")+note("dropped", "1")+secret("hunter2"))
	f.apply(before)
	run := f.asReviewer()
	if out := run(before, "diff -f - --exit-code"); out.Code != 0 || out.Stdout != "" {
		t.Errorf("with no change, the exit code is %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}

	after := clusters + inGit("pos", fields, note("edited", "${cluster.values.tills} tills")+secret("hunter3"))
	out := run(after, "diff -f -")
	mustHave(t, out.OK(t), "# Release pos on 2 clusters: a, b\n--- a/ConfigMap/default/edited", "-  text: old\n+  text: 2 tills\n",
		"# Release pos on 1 cluster: c\n", "+  text: 3 tills\n", "--- a/ConfigMap/default/dropped", "+  password: '*** (after)'",
		"# It is held, so the cluster keeps what it has: the Cluster has no tills", "1 cluster would be held: d", "3 clusters would lose objects: a, b, c")
	mustLack(t, out.Stdout, "hunter", "Secret/default/card-key")
	mustHave(t, out.Stderr, "you may not list Secrets")

	asJSON := run(after, "diff -f - -o json --exit-code")
	var report struct {
		Namespaces []struct{ Held, Losing []string }
	}
	harness.Must(t, json.Unmarshal([]byte(asJSON.Stdout), &report))
	if got := report.Namespaces[0]; asJSON.Code != 1 || !slices.Equal(got.Held, []string{"d"}) || len(got.Losing) != 3 {
		t.Errorf("exit code %d:\n%s", asJSON.Code, asJSON.Stdout)
	}
	mustLack(t, asJSON.Stdout+asJSON.Stderr, "hunter", "error")

	mustHave(t, run(note("edited", "new"), "sync pos -f - --dry-run").OK(t), "~ ConfigMap default/edited")
	mustHave(t, run(note("edited", "new"), "sync pos -f - --dry-run --diff").OK(t), "# Release pos on 4 clusters", "-  text: old\n+  text: new\n")
	mustHave(t, f.ok(after, "diff -f -"), "there is no Secret "+f.namespace+"/card-key")
}

func TestAnEditThatComesOutInManyWaysIsShownOnceWithItsPlaceholders(t *testing.T) {
	f := newFleet(t)
	for i := range 12 {
		f.MustCreate(t, build.Cluster(f.namespace, fmt.Sprint("store-", i)))
	}
	const fields = "allClusters: true\n  substitute: true"
	f.apply(inGit("pos", fields, note("a", "at ${cluster.name}")))
	out := f.ok(inGit("pos", fields, note("a", "now at ${cluster.name}")), "diff -f -")
	if mustHave(t, out, "# Release pos on 12 clusters", "+  text: now at ${cluster.name}"); strings.Count(out, "# Release") != 1 {
		t.Errorf("want one group:\n%s", out)
	}
}

func TestADiffFollowsClustersStrategiesAndDeletions(t *testing.T) {
	f := newFleet(t)
	const fields = "clusterSelector: {matchLabels: {ring: canary}}\n  substitute: true\n  deletionPolicy: Delete"
	pos := inGit("pos", fields, note("a", "${cluster.values.tills}"))
	f.apply(pos + inGit("old", "allClusters: true\n  deletionPolicy: Delete", note("old", "1")) +
		clusterInGit("a", "ring: canary", "tills: '1'") + clusterInGit("b", "ring: canary", "tills: '1'"))
	for _, name := range []string{"a", "b"} {
		cluster := &fleetv1.Cluster{ObjectMeta: f.meta(name)}
		f.MergePatch(t, cluster, `{"metadata": {"labels": {"byHand": "yes"}}}`)
		f.report(cluster, true, release("pos", fleetv1.ReleaseApplied, ""), release("old", fleetv1.ReleaseApplied, ""))
	}
	files := pos + clusterInGit("a", "ring: canary", "tills: '5'") + clusterInGit("b", "", "tills: '1'") + clusterInGit("new", "ring: canary", "tills: '9'") +
		"---\n{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: shops}, spec: {stages: [{name: first, upTo: 1}]}}\n" +
		"---\n{apiVersion: v1, kind: Namespace, metadata: {name: passed-over}}\n"
	out := f.ok(files, "diff -f -")
	mustHave(t, out, "-  text: \"1\"\n+  text: \"5\"\n", "# Release pos on 1 cluster: b\n# It is removed.", "+  text: \"9\"", "-    ring: canary",
		"+++ b/RolloutStrategy/", "goes through the stages of the RolloutStrategy shops", "1 cluster would lose objects: b")
	mustLack(t, out, "-    byHand", "--- a/SyncedObject")
	mustHave(t, f.ok(files, "diff -f - --prune"), "--- a/SyncedObject/"+f.namespace+"/old", "2 clusters would lose objects: a, b")
}

func TestADiffFindsWhatAPullRequestDeletesOrBreaks(t *testing.T) {
	f := newFleet(t)
	const strategy = "---\n{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: shops}, spec: {stages: [{name: a, upTo: 1}]}}\n"
	kept := clusterInGit("a", "", "") + inGit("pos", "allClusters: true\n  rolloutStrategy: shops", note("a", "1")+"dta: {}")
	f.apply(kept + strategy + clusterInGit("b", "", ""))
	f.ok("name,label:ring\nimported,lab\n", "cluster import -")

	out := f.run(kept+clusterInGit("imported", "", ""), "diff -f -")
	if mustHave(t, out.Stderr, "dta is an unknown field"); out.OK(t) != "" {
		t.Errorf("nothing would change, and the diff is:\n%s", out.Stdout)
	}
	pruned := f.ok(kept, "diff -f - --prune")
	mustHave(t, pruned, "--- a/Cluster/"+f.namespace+"/b", "--- a/RolloutStrategy/"+f.namespace+"/shops", "would be held: a")
	mustLack(t, pruned, "--- a/Cluster/"+f.namespace+"/imported")

	f.refuses(strings.Replace(kept, "type: edge", "type: rack", 1), "diff -f -", "spec.type is immutable")
	f.refuses(strings.Replace(kept, "type: edge", "type: edge, timeZone: Europe/Berlinn", 1), "diff -f -", "Europe/Berlinn")
	for _, line := range []string{"diff --prnue --exit-code", "diff -f - --exit-code -o jsn", "status --bogus --summary --exit-code"} {
		if out := f.run(kept, line); out.Code != 2 {
			t.Errorf("%s: exit code %d", line, out.Code)
		}
	}
}

func TestAPreviewKnowsThatAPausedDependencyWithASecretIsMet(t *testing.T) {
	f := newRunningFleet(t)
	f.apply("{apiVersion: v1, kind: Secret, metadata: {name: key, labels: {tenderfleet.io/syncable: 'true'}}, stringData: {a: b}}")
	f.ok(note("db", "1"), "sync db -f - --all --secret key --wait")
	f.ok(note("pos", "1"), "sync pos -f - --all --depends-on db --wait")
	f.ok("", "sync db --paused")
	f.shows("status --summary", "3 clusters held, release db")
	out := f.ok(note("pos", "2"), "sync pos -f - --dry-run")
	mustHave(t, out, "~ ConfigMap default/pos")
	mustLack(t, out, "held")
}

func TestADiffNamesTheLineOfAMistake(t *testing.T) {
	f := newFleet(t)
	const strategy = "{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: s}, " +
		"spec: {stages: [{name: a, upTo: 5}, {name: b, upTo: 4}]}}"
	for text, want := range map[string]string{
		inGit("pos", "allClusters: true\n  substitutes: true", note("a", "1")):  `line 2: SyncedObject pos: strict decoding error: unknown field`,
		inGit("pos", "allClusters: 'yes'", note("a", "1")):                      "spec.allClusters must be of type boolean",
		inGit("pos", "priority: 1", note("a", "1")):                             "set exactly one of",
		inGit("pos", "allClusters: true", note("a", "1")+note("a", "2")):        "standard input, line 14: ConfigMap default/a is defined twice",
		clusterInGit("a", "", "") + clusterInGit("a", "", ""):                   "line 4: Cluster a: it is defined twice",
		clusterInGit("Shop_1", "", ""):                                          "line 2: Cluster Shop_1: that cannot be a name",
		clusterInGit("a", "", "store: 0042"):                                    "spec.values.store must be of type string",
		strategy:                                                                "standard input, line 1",
		note("a", "1"):                                                          "--dry-run --diff",
		inGit("pos", "allClusters: true", note("a", "1")+"dta: {}"):             "standard input, line 13: ConfigMap default/a: dta is an unknown field",
		inGit("pos", "allClusters: true\n  repairInterval: 1s", note("a", "1")): "between 10s and 24h",
	} {
		out := f.run(text, "diff -f - --exit-code --strict")
		if mustHave(t, out.Stderr, want); out.Code != 2 {
			t.Errorf("exit code %d for:\n%s", out.Code, text)
		}
	}
}
