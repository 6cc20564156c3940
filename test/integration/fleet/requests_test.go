package fleet_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func requestText(metadata, spec string) string {
	return fmt.Sprintf("{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutRequest, metadata: {%s}, spec: {%s}}", metadata, spec)
}

func (f fleet) kubectlRefuses(stdin, line, part string) {
	f.t.Helper()
	out := f.Kubectl(f.t, stdin, append(strings.Fields(line), "--namespace", f.namespace)...)
	if out.Code == 0 || !strings.Contains(out.Stderr, part) {
		f.t.Errorf("kubectl %s %s: exit code %d; want %q in: %s", line, stdin, out.Code, part, out.Stderr)
	}
}

func TestTheDocumentedRolesDecideWhoSteers(t *testing.T) {
	f := newRunningFleet(t)
	page, err := os.ReadFile("../../../docs/security.md")
	harness.Must(t, err)
	_, roles, _ := strings.Cut(string(page), "```yaml\n")
	roles, _, _ = strings.Cut(roles, "```")
	f.kubectl(strings.ReplaceAll(roles, "namespace: stores", "namespace: "+f.namespace), "apply -f -")
	f.kubectl("", "create rolebinding ship --role=ship-releases --user=bob")
	f.kubectl("", "create rolebinding approve --role=approve-releases --user=ann")
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	f.strategy("shops", labThenApproval)
	f.ok(note("pos", "two"), "sync pos -f - --rollout-strategy shops")
	f.shows("rollout approve pos --dry-run --as bob", "the stage shops starts")
	f.shows("rollout approve pos --dry-run --as ann", "the stage shops starts")

	f.refuses("", "rollout approve pos --as bob", "bob may not approve", "RolloutStrategy shops")
	f.refuses("", "rollout promote pos --as bob", "the verb promote")
	const promote = "syncedObject: pos, revision: 2, action: Promote, strategy: shops, user: ann"
	const history = "name: old, labels: {tenderfleet.io/outcome: Done}, annotations: {tenderfleet.io/requested-at: '2026-01-02T03:04:05Z'}"
	f.kubectlRefuses(requestText("name: a", promote), "create -f -", "spec.user must be your own name, admin")
	f.kubectlRefuses(requestText(history, promote), "create -f - --as bob", "leave it out of a new request")
	f.kubectlRefuses(requestText("name: a", "action: Abort, user: admin"), "create -f -", "set either syncedObject")
	f.kubectlRefuses(requestText("name: a", "syncedObject: pos, action: Abort, user: admin"), "create -f -", "set revision")
	f.kubectlRefuses(requestText("name: a", "release: pos, action: Approve, user: admin"), "create -f -", "set strategy")
	for _, verb := range []string{"approve", "promote", "abort"} {
		f.kubectlRefuses("", "annotate tso pos tenderfleet.io/"+verb+"=2:abc", "Create a RolloutRequest")
	}

	t.Log("A restored request is history, and a right on another strategy does not count.")
	f.kubectl(requestText(history, promote), "create -f -")
	f.kubectl(requestText("name: other", strings.Replace(promote, "shops", "default", 1)), "create -f - --as ann")
	f.kubectlRefuses("", "label trr old tenderfleet.io/outcome-", "cannot be removed")
	f.kubectlRefuses("", `patch trr other --type merge -p {"spec":{"strategy":"shops"}}`, "immutable")
	f.shows("rollout history pos -o yaml", "it was restored from a backup", "but shops governs the release")
	f.shows("rollout history pos", "| ANSWER", "| ann | Promote | revision 2 | Refused | - | ", "but shops governs the release")
	f.shows("rollout status pos", "AwaitingApproval")

	f.ok("", "rollout abort pos --as bob")
	f.ok("", "rollout promote pos --as ann -m CHG-7")
	f.waitOn("two", "lab", "north", "south")
	f.shows("rollout history pos --as bob", "| bob | Abort | revision 2 | Done", "| ann | Promote | revision 2 | Done | CHG-7")
	mustHave(t, f.ok("", "rollout history pos"), "2026-01-02T03:04:05Z")
}

func TestARampThatHasStoppedIsApprovedAndPromoted(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(sheetOf("first"), "cluster import -")
	f.strategy("shops", "{}")
	f.ok(note("pos", "till-${cluster.values.till}"), "sync pos -f - --all --substitute --release till --rollout-strategy shops --wait")
	f.refuses("", "rollout approve till", "no ramp of the release till has stopped")
	f.refuses("", "rollout approve tilt", `there is no SyncedObject "tilt"`)
	f.ok(sheetOf(harness.Unhealthy), "cluster import -")
	f.shows("rollout approve pos --dry-run", "release/till approved (dry run): the ramp goes on to the remaining 2 clusters", "failure on 1 cluster")
	f.refuses("", "rollout abort pos", "change the input back")

	refused := func(spec fleetv1.RolloutRequestSpec, part string) {
		spec.Release = "till"
		f.Request(t, f.namespace, spec)
		f.shows("rollout history till -o json", part)
	}
	refused(fleetv1.RolloutRequestSpec{Action: fleetv1.ActionAbort}, "change the input back")
	refused(fleetv1.RolloutRequestSpec{Action: fleetv1.ActionApprove, Strategy: "default"}, "but shops governs")
	refused(fleetv1.RolloutRequestSpec{Action: fleetv1.ActionApprove, Strategy: "shops", Seen: fleetv1.Seen{Failed: new(int32(0))}}, "from 0 to 1")

	t.Log("An approval that is made while the manager is down lets one more cluster try.")
	f.shows("rollout status pos", "has stopped: 1 failed, 2 waiting")
	f.manager.Kill()
	f.timesOut("rollout approve pos", "kubectl delete rolloutrequest")
	f.manager.Start(t)
	f.shows("rollout status pos", "has stopped: 1 failed, 1 waiting")
	mustHave(t, f.ok("", "rollout promote till"), "release/till promoted: the change is offered now to the remaining 1 cluster")
	f.waitOn("till-"+harness.Unhealthy, "lab", "north", "south")
	f.shows("rollout history pos", "| admin | Approve | the ramp | Done", "| admin | Promote | the ramp | Done")
}

func TestTheRampOfAGeneratedReleaseIsSteeredByItsName(t *testing.T) {
	f := newRunningFleet(t)
	generate := func(text string) {
		var objects strings.Builder
		for name := range f.clusters {
			fmt.Fprintf(&objects, `---
{apiVersion: tenderfleet.io/v1alpha1, kind: SyncedObject, metadata: {name: %[1]s-fluent-bit, labels: {%[2]s: logs, %[3]s: %[1]s}},
 spec: {clusterName: %[1]s, release: fluent-bit, manifests: %[4]q}}
`, name, fleetv1.ComponentLabel, fleetv1.ClusterLabel, note("logs", text))
		}
		f.kubectl(objects.String(), "apply -f -")
	}
	generate("one")
	f.shows("rollout status fluent-bit", "3 of 3 applied")
	f.shows("rollout history fluent-bit", "no record that anyone has steered the ramp of the release fluent-bit")
	f.refuses("", "rollout history fluent-bat", `there is no SyncedObject "fluent-bat"`)
	generate(harness.Unhealthy)
	f.shows("rollout status fluent-bit", "has stopped: 1 failed, 2 waiting")
	mustHave(t, f.ok("", "rollout approve fluent-bit"), "release/fluent-bit approved")
	f.shows("rollout status fluent-bit", "has stopped: 1 failed, 1 waiting")
	mustHave(t, f.ok("", "rollout promote lab-fluent-bit"), "release/fluent-bit promoted")
	f.waitOn(harness.Unhealthy, "lab", "north", "south")
	for _, name := range []string{"fluent-bit", "lab-fluent-bit"} {
		f.shows("rollout history "+name, "| admin | Approve | the ramp | Done", "| admin | Promote | the ramp | Done")
	}
}

func TestARequestSaysHowManyClustersLoseTheRelease(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	f.strategy("default", labThenApproval)
	f.kubectl("", `patch tso pos --type merge -p {"spec":{"deletionPolicy":"Delete","allClusters":null,"clusterSelector":{"matchLabels":{"ring":"lab"}}}}`)
	const loss = "deletes the release from 2 clusters that it no longer selects"
	f.shows("rollout approve pos --dry-run", loss)
	f.shows("rollout promote pos --dry-run", "the remaining 0 clusters", loss)
}

func TestAnUndoGoesToWhatRanAndPromisesOnlyWhatItDoes(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait")
	for _, text := range []string{"-2", "-3"} {
		f.refuses(note("pos", harness.Unhealthy+text), "sync pos -f - --wait", "it is not running on 3 clusters")
	}
	mustHave(t, f.ok("", "rollout undo pos --wait"), "the content of revision 1 again")

	f.strategy("default", labThenApproval)
	f.ok(note("pos", "five"), "sync pos -f - --now --wait")
	mustHave(t, f.ok("", "rollout undo pos --dry-run"), "It would be promoted")
	f.ok("", "sync pos --paused")
	mustLack(t, f.ok("", "rollout undo pos --dry-run"), "promoted")
	mustHave(t, f.run("", "rollout undo pos").Stderr, "add --now to skip any stages")
	f.ok("", "sync pos --paused=false --now")
	f.waitOn("one", "lab", "north", "south")
}
