package fleet_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

// runningFleet has a manager, and three simulated clusters: lab, which has the label ring=lab, north and south.
type runningFleet struct {
	fleet
	manager  *harness.Manager
	clusters map[string]*harness.PollingCluster
}

func newRunningFleet(t *testing.T) runningFleet {
	t.Parallel()
	manager := suite.Hub().StartManager(t, func(c *harness.Config) {
		c.Controllers.Cluster.Enabled, c.Controllers.Kubeconfig.Enabled, c.Webhook.Enabled = false, false, false
		c.LeaderElection.LeaderElect = false
	})
	f := runningFleet{fleet{APIServer: suite.Hub(), t: t, namespace: manager.Fleet}, manager, map[string]*harness.PollingCluster{}}
	for name, labels := range map[string]string{"lab": "ring=lab", "north": "ring=shop", "south": "ring=shop"} {
		f.cluster(name, labels)
		f.clusters[name] = f.JoinPolling(t, f.namespace, name)
	}
	for name := range f.clusters {
		f.WaitCondition(t, &fleetv1.Cluster{ObjectMeta: f.meta(name)}, fleetv1.ConnectedCondition, "True", fleetv1.ConnectedReason)
	}
	return f
}

// labThenApproval is a strategy whose second stage has the two shops.
const labThenApproval = `{stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}}, {name: shops, upTo: 100%, approval: true}]}`

func (f fleet) strategy(name, spec string) {
	f.t.Helper()
	f.kubectl(fmt.Sprintf("{apiVersion: tenderfleet.io/v1alpha1, kind: RolloutStrategy, metadata: {name: %s}, spec: %s}", name, spec), "apply -f -")
}

func (f fleet) kubectl(stdin, line string) string {
	f.t.Helper()
	return f.Kubectl(f.t, stdin, append(strings.Fields(line), "--namespace", f.namespace)...).OK(f.t)
}

var timestamp, padding = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z`), regexp.MustCompile(`  +`)

// shows waits until a command prints all the parts, in which " | " separates columns and TIME stands for any time.
func (f fleet) shows(line string, parts ...string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		out := f.run("", line)
		text := padding.ReplaceAllString(timestamp.ReplaceAllString(out.Stdout+out.Stderr, "TIME"), " | ")
		for _, part := range parts {
			if out.Code != 0 || !strings.Contains(text, part) {
				time.Sleep(250 * time.Millisecond) // Each try starts a process.
				return fmt.Errorf("%s: exit code %d; want %q in:\n%s", line, out.Code, part, text)
			}
		}
		f.t.Logf("$ tenderctl %s\n%s%s", line, out.Stdout, out.Stderr)
		return nil
	})
}

// waitOn waits until exactly these clusters have an object with the text.
func (f runningFleet) waitOn(text string, want ...string) {
	f.t.Helper()
	harness.Eventually(f.t, func() error {
		got := slices.DeleteFunc(slices.Sorted(maps.Keys(f.clusters)), func(name string) bool { return !f.clusters[name].Has(text) })
		if !slices.Equal(got, want) {
			return fmt.Errorf("%s is on %v, want %v", text, got, want)
		}
		return nil
	})
}

func exits(t *testing.T, process *harness.Process, want int, parts ...string) {
	t.Helper()
	if code := process.ExitCode(); code != want {
		t.Errorf("exit code %d, want %d:\n%s", code, want, process.Log())
	}
	t.Log(process.Log())
	mustHave(t, process.Log(), parts...)
}

func TestAStagedRolloutIsPreviewedFollowedAndApproved(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("pos", "one"), "sync pos -f - --all --wait -m", "The first version")
	f.refuses("", "rollout undo pos", "no earlier revision")
	f.strategy("shops", labThenApproval)
	f.cluster("unborn", "")
	second := harness.WriteFile(t, t.TempDir(), "pos.yaml", []byte(note("pos", "two")))
	f.shows("sync pos --rollout-strategy shops --health-check=false --dry-run -f "+second,
		"lab | 1 | - | - | lab\n", "shops | 2 (+1) | needed | - | north, south, unborn\n", "warning: the health check is off")
	f.kubectl("", "delete tcl unborn")

	sync := f.start("sync pos --rollout-strategy shops --wait -f " + second)
	waitPrinted(t, sync, "the stage shops awaits approval: tenderctl rollout approve -n "+f.namespace+" pos")
	f.waitOn("two", "lab")
	watch := f.start("rollout status pos --watch")
	f.shows("rollout status syncedobject/pos", "2 (the stable one is 1)", "lab | [########################] | 1/1 | 0 | 0 | passed at TIME",
		"shops | [------------------------] | 0/2 | 0 | 0 | awaits approval", "2 | waiting for revision 2 to reach the cluster's stage, shops",
		"rollout approve -n "+f.namespace+" pos | the stage shops starts, with 2 clusters")
	f.shows("status --state waiting", "north | edge", "pos | True | 1/3 | 0 | 0 | 0 | 0 | 2 | 2 | AwaitingApproval")
	f.shows("status syncedobject/pos", "1 of 3 applied, 2 waiting", "lab | [####", "| 2 since TIME | 2", "| 1 since TIME | 1 | waiting for")
	f.shows("status cluster/lab", "TIME | pos | 1 | Applied\n", "TIME | pos | 2 | Applied\n")
	f.shows("rollout history pos", "1 | TIME | tenderctl | Complete | 2 | The first version\n", "2 | TIME | tenderctl | AwaitingApproval | 1 | \n")
	f.shows("rollout diff pos", "From revision 1 to revision 2:\n--- a/ConfigMap/default/pos\n", "text: one\n+ | text: two\n")
	f.shows("cluster render north", "text: one", "from SyncedObject pos, revision 1", "warning: north: release pos is shown at revision 1")
	f.shows("cluster render north --newest", "text: two")
	mustLack(t, f.run("", "cluster render lab").Stderr, "warning")
	f.timesOut("sync pos --wait", "not complete after TIMEOUT", "needs approval")

	f.shows("rollout approve pos --dry-run", "(dry run): the stage shops starts")
	mustLack(t, f.ok("", "rollout history pos"), "Approve")
	waitPrinted(t, watch, "awaits approval")
	mustHave(t, f.ok("", "rollout approve pos -m CHG-1042"), "revision 2 approved: the stage shops starts, with 2 clusters")
	exits(t, sync, 0, "revision 2 has passed every stage")
	exits(t, watch, 0, "Complete")
	f.waitOn("two", "lab", "north", "south")
	f.refuses("", "rollout approve pos", "nothing to approve")
	f.refuses("", "rollout promote pos", "nothing to promote")
	f.refuses("", "rollout abort pos", "rollout undo")

	var status struct {
		Phase  string
		Stages []struct{ Name string }
	}
	harness.Must(t, json.Unmarshal([]byte(f.ok("", "rollout status pos -o json")), &status))
	var history struct{ Revisions []struct{ Number int } }
	harness.Must(t, json.Unmarshal([]byte(f.ok("", "rollout history pos -o json")), &history))
	if status.Phase != "Complete" || len(status.Stages) != 3 || len(history.Revisions) != 2 {
		t.Errorf("got %+v and %+v", status, history)
	}

	t.Log("The revision before was complete, so it needs no approval.")
	mustHave(t, f.ok("", "rollout undo pos --wait"), "the content of revision 1 again, for 3 clusters", "revision 3 promoted")
	f.waitOn("one", "lab", "north", "south")
	f.shows("rollout history pos", "| Complete | 3 | undo to revision 1\n",
		"TIME | admin | Approve | revision 2 | Done | CHG-1042\n", "| Promote | revision 3 | Done")

	f.kubectl("", `patch tso pos --type merge -p {"spec":{"revisionHistoryLimit":7}}`)
	f.ok("", "sync pos --priority 1")
	printed := f.ok(note("pos", "three"), "sync pos -f - --dry-run -o yaml -m", "For Git")
	mustHave(t, printed, "rolloutStrategy: shops", "revisionHistoryLimit: 7", "change-cause: For Git")
	mustLack(t, printed, "tenderfleet.io/approve", "tenderfleet.io/promote", "tenderfleet.io/author")
	if kept := f.syncedObject("pos").Annotations; kept[fleetv1.ChangeCauseAnnotation] == "" {
		t.Errorf("sync left the annotations %v", kept)
	}
}

func TestAHaltedRolloutIsAbortedAndUndone(t *testing.T) {
	f := newRunningFleet(t)
	f.strategy("default", labThenApproval)
	promoted := f.ok(note("pos", "one"), "sync pos -f - --all --now --wait")
	mustHave(t, promoted, "revision 1 promoted", "remaining")
	mustLack(t, promoted, "stage ")
	f.refuses(note("pos", harness.Unhealthy), "sync pos -f - --wait", "revision 2 is halted", "lab: health check failed")
	f.shows("rollout status pos", "lab | [!!!!!!!!!!!!!!!!!!!!!!!!] | 0/1 | 1 | 0 | halted", "lab | Failed | health check failed",
		"the failure on 1 cluster is accepted", "rollout abort", "rollout undo")

	f.ok("", "sync pos --paused")
	f.refuses("", "rollout status pos --watch", "paused")
	f.refuses("", "rollout approve pos", "it is paused")
	f.refuses("", "rollout promote pos", "it is paused")
	f.refuses("", "sync pos --now", "--paused=false")
	mustHave(t, f.ok("", "rollout abort pos"), "revision 2 aborted: revision 1 is restored on up to 1 cluster once")
	f.ok("", "sync pos --paused=false")
	f.waitOn("one", "lab", "north", "south")
	f.refuses("", "rollout abort pos", "rolled back already")
	f.refuses("", "rollout status pos --watch", "revision 2 was rolled back")
	f.refuses("", "rollout status pos --timeout 1m", "add --watch")
	mustHave(t, f.ok("", "rollout promote pos --dry-run --timeout 0"), "the revision that was rolled back is offered now to 3 clusters")
	f.shows("rollout status pos", "rolled back", "starts again from the first stage")
	f.shows("cluster render lab", "text: one", "revision 2 of SyncedObject pos was rolled back")

	t.Log("An undo passes over the revision that was rolled back, and works on an invalid spec.")
	f.ok(note("pos", "three"), "sync pos -f - --now --wait")
	mustHave(t, f.ok("", "rollout undo pos --dry-run"), "This would restore revision 1.", "It would be promoted", "3 of 3 clusters")
	f.kubectl("", `patch tso pos --type merge -p {"spec":{"manifests":"kind:["}}`)
	f.refuses("", "rollout promote pos", "its spec is invalid")
	mustHave(t, f.ok("", "rollout undo pos --wait"), "the content of revision 3 again")
	f.refuses("", "rollout undo pos --to-revision 3", "already")
	f.refuses("", "rollout undo pos --to-revision 9", "those that are kept are 1, 2, 3")
	out := f.ok("", "rollout undo pos --to-revision 2")
	mustHave(t, out, "never completed a rollout")
	mustLack(t, out, "promoted")
	f.shows("rollout status pos", "Halted", "its objects have halted a rollout before")
	f.ok("", "rollout approve pos")
	f.waitOn(harness.Unhealthy, "lab")

	f.kubectl("", "label tso pos kustomize.toolkit.fluxcd.io/name=fleet")
	f.refuses("", "rollout undo pos", "Flux owns", "--dry-run -o yaml", "rollout abort")
	mustHave(t, f.ok("", "rollout undo pos --dry-run -o yaml"), "three", "change-cause: undo to revision 3")
	f.ok("", "rollout abort pos")
	f.waitOn("three", "lab", "north", "south")
}

func TestWindowsAndMissingStrategiesHoldAChange(t *testing.T) {
	f := newRunningFleet(t)
	f.ok(note("pos", "one"), "sync pos -f - --all --now --wait")
	f.shows("rollout status pos", "[########################] 3 of 3 applied")
	f.refuses(note("pos", "two"), "sync pos -f - --rollout-strategy nights --wait",
		"warning: the release is held for as long as the RolloutStrategy nights does not exist", "error: syncedobject/pos: the release is held")
	f.refuses("", "rollout approve pos", "would do nothing")

	later := time.Now().UTC().Add(6 * time.Hour).Format("15:04")
	f.strategy("nights", `{windows: [{start: "`+later+`", duration: 1h, clusterSelector: {matchLabels: {ring: shop}}}]}`)
	f.waitOn("two", "lab")
	f.shows("sync pos --dry-run", "keep 2 of 3 clusters from changing now", later+" UTC")
	f.shows("rollout status pos", "2 | waiting for the cluster's window, which opens on", later+" UTC")

	t.Log("A user who may read neither revisions nor strategies can still do the rest.")
	f.kubectl("", "create role old --verb=* --resource=clusters.tenderfleet.io,syncedobjects.tenderfleet.io")
	f.kubectl("", "create rolebinding old --role=old --user=old")
	f.shows("cluster render north --as old", "text: two", "the cluster is offered revision 1")
	f.shows("sync pos --dry-run --as old", "the stages are not shown")
	f.shows("rollout status pos --as old", "rest | [########---")
	f.refuses("", "rollout history pos --as old", "forbidden")
	f.refuses("", "rollout promote pos --as old", "forbidden", "create, get and list rolloutrequests")
	f.kubectl(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: steer}, rules: [
		{apiGroups: [tenderfleet.io], resources: [rolloutrequests], verbs: [create, get, list]},
		{apiGroups: [tenderfleet.io], resources: [rolloutstrategies], verbs: [promote]}]}`, "create -f -")
	f.kubectl("", "create rolebinding steer --role=steer --user=old")
	harness.Eventually(t, func() error {
		if out := f.Kubectl(t, "", "auth", "can-i", "create", "rolloutrequests", "--as=old", "-n", f.namespace); out.Code != 0 {
			return fmt.Errorf("the role is not in force: %s", out.Stdout)
		}
		return nil
	})
	mustHave(t, f.ok("", "rollout promote pos --as old"), "the remaining 2 clusters")
	f.waitOn("two", "lab", "north", "south")

	f.ok(note("pos", "three"), "sync pos -f - --as old")
	f.waitOn("three", "lab")
	f.shows("rollout status pos", "Revision: | 3")
	f.manager.Stop()
	f.timesOut("rollout abort pos", "has not carried out the request yet")
	f.ok(note("pos", "four"), "sync pos -f -")
	f.refuses("", "rollout promote pos --timeout 2s", "nothing was requested")
	f.ok("", "unsync pos --as old")
}

func TestAnApplyAfterAnUndoRemovesWhatTheUndoBroughtBack(t *testing.T) {
	f := newRunningFleet(t)
	for name, apply := range map[string]string{"client": "apply -f -", "server": "apply --server-side -f -"} {
		header := "apiVersion: tenderfleet.io/v1alpha1\nkind: SyncedObject\nmetadata: {name: " + name + "}\n"
		first := header + "spec: {clusterSelector: {matchLabels: {ring: lab}}, substitute: true, priority: 3, " +
			"objects: [{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {same: hunter1, key: hunter2}}]}"
		second := header + "spec: {allClusters: true, manifests: '{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, " +
			"stringData: {same: hunter1, key: hunter3}}'}"
		f.kubectl(first, apply)
		f.shows("rollout diff "+name, "Revision 1, which has none before it")
		f.shows("rollout history "+name, "Complete") // An undo goes only to a revision that has run.
		f.kubectl(second, apply)
		f.shows("rollout diff "+name+" 1 2", "+allClusters: true", "-substitute: true", "key: '*** (before)'", "key: '*** (after)'", "same: '***'")
		mustLack(t, f.ok("", "rollout diff "+name), "hunter", "aHVudGVy")

		f.ok("", "rollout undo "+name+" --wait")
		if spec := f.syncedObject(name).Spec; spec.AllClusters || spec.Manifests != "" || len(spec.Objects) != 1 || spec.Priority != 0 {
			t.Errorf("%s: after the undo, the spec is %+v", name, spec)
		}
		f.kubectl(second, apply)
		obj := f.syncedObject(name)
		if obj.Spec.ClusterSelector != nil || obj.Spec.Substitute || obj.Spec.Objects != nil || obj.Annotations[fleetv1.ChangeCauseAnnotation] != "" {
			t.Errorf("%s: after the apply, the spec is %+v and the annotations are %v", name, obj.Spec, obj.Annotations)
		}
		f.shows("rollout diff "+name+" 2 4", "have the same objects")
	}
}

func TestTheCommandsRefuseAHubWithAnOlderTender(t *testing.T) {
	t.Parallel()
	f := fleet{APIServer: harness.StartHub(t), t: t, namespace: "default"}
	f.kubectl("", "delete crd rolloutstrategies.tenderfleet.io")
	for _, line := range []string{"sync pos -f - --all --rollout-strategy shops", "status", "cluster render one", "rollout undo pos"} {
		f.refuses(note("pos", "one"), line, "older than this tenderctl", "tenderctl upgrade plan")
	}
}
