package fleet_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func troubledFleet(t *testing.T) fleet {
	f := newFleet(t)
	base := release("base", fleetv1.ReleaseApplied, "")
	f.report(f.cluster("broken", "region=emea"), true, base, release("pos", fleetv1.ReleaseFailed, "no room\n\x1b]0;title\a \u009b2J \u202e"))
	f.report(f.cluster("fine", "region=emea"), true, base, release("pos", fleetv1.ReleaseApplied, ""))
	f.report(f.cluster("gone", ""), false, base, release("pos", fleetv1.ReleasePending, ""))
	f.cluster("new", "")
	f.ok(note("base", "1"), "sync base -f - --all")
	f.ok(note("pos", "1"), "sync pos -f - --all")
	f.writeStatus("base", fleetv1.ClusterCounts{Targeted: 3, Applied: 3})
	f.writeStatus("pos", fleetv1.ClusterCounts{Targeted: 3, Applied: 1, Failed: 1, Offline: 1})
	generated := &fleetv1.SyncedObject{ObjectMeta: f.meta("fine-fluent-bit"), Spec: fleetv1.SyncedObjectSpec{ClusterName: "fine", Manifests: note("logs", "1")}}
	generated.Labels = map[string]string{fleetv1.ComponentLabel: "cluster"}
	f.MustCreate(t, generated)
	return f
}

func TestStatusSaysWhereThingsAreNotRunningAndWhy(t *testing.T) {
	f := troubledFleet(t)
	const (
		clusters = "CLUSTER | TYPE | READY | CONNECTED | STATE | APPLIED | MESSAGE\n"
		broken   = "broken | edge | True | True | Failed | 1/2 | pos: no room \ufffd]0;title\ufffd \ufffd2J \ufffd\n"
		fine     = "fine | edge | True | True | Applied | 2/2\n"
		gone     = "gone | edge | True | False | Offline | 1/2 | not heard since noon\n"
		unseen   = "new | edge | Unknown | Unknown | Pending | 0/0 | The hub has not acted on the latest edit yet.\n"
		objects  = "\nSYNCEDOBJECT | READY | APPLIED | PENDING | OFFLINE | FAILED | HELD | MESSAGE\n"
		base     = "base | True | 3/3 | 0 | 0 | 0 | 0\n"
		pos      = "pos | True | 1/3 | 0 | 1 | 1 | 0 | as counted\n"
	)
	for line, want := range map[string]string{
		"status":                        clusters + broken + fine + gone + unseen + objects + base + pos,
		"status --state FAILED,offline": clusters + broken + gone + objects + pos,
		"status --state applied":        clusters + fine + objects + base,
		"status clusters -l region":     clusters + broken + fine,
		"status --state held":           "",
		"status syncedobject/pos --state offline,applied": `SyncedObject: | NAMESPACE/pos
Release: | pos, at priority 0
Selects: | all clusters
Clusters: | 1 of 3 applied, 1 offline, 1 failed

CONDITION | STATUS | REASON | MESSAGE
Ready | True | Test
Applied | False | Test | as counted

CLUSTER | STATE | REVISION | MESSAGE
gone | Offline | 0123456789ab | not heard since noon
fine | Applied | 0123456789ab
`,
		"status tcl gone -o wide": `Cluster: | NAMESPACE/gone
Type: | edge
State: | Offline
Token: | 1

CONDITION | STATUS | REASON | MESSAGE
Ready | True | Test
Published | True | Test
Connected | False | Test | not heard since noon

RELEASE | SYNCEDOBJECT | STATE | REVISION | MESSAGE
base | base | Applied | sha256:0123456789abcdef
pos | pos | Offline | sha256:0123456789abcdef | not heard since noon
`,
	} {
		got := regexp.MustCompile(` +\n`).ReplaceAllString(strings.ReplaceAll(f.ok("", line), f.namespace, "NAMESPACE"), "\n")
		if diff := cmp.Diff(want, regexp.MustCompile(`  +`).ReplaceAllString(got, " | ")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", line, diff)
		}
	}
	mustHave(t, f.ok("", "status -o wide"), "fine-fluent-bit", "SELECTS")
	mustHave(t, f.ok("", "status -A --state failed"), "NAMESPACE ", f.namespace+" ")

	for _, format := range []string{"json", "yaml"} {
		text := f.ok("", "status --state failed -o", format)
		mustLack(t, text, "\x1b", "\u009b", "\u202e", `\u001b`, `\e`)
		var report struct {
			Clusters, SyncedObjects []struct{ Name, State string }
		}
		harness.Must(t, yaml.Unmarshal([]byte(text), &report))
		if len(report.Clusters) != 1 || report.Clusters[0].State != "Failed" || len(report.SyncedObjects) != 1 || report.SyncedObjects[0].Name != "pos" {
			t.Errorf("-o %s:\n%s", format, text)
		}
	}

	f.ok("", "sync base --priority 1")
	mustHave(t, f.ok("", "status syncedobject/base"), "Outdated")
	mustLack(t, f.ok("", "status --state applied"), "base")
}

func TestStatusSaysHowLongAClusterWithoutALongPollTakes(t *testing.T) {
	f := newFleet(t)
	cluster := f.cluster("slow", "")
	for state, want := range map[fleetv1.LongPollState]string{
		"":                          "Off, so a change may take 15m to arrive\n",
		fleetv1.LongPollInterrupted: "Interrupted, so a change may take 15m to arrive\n",
		fleetv1.LongPollWorking:     "Working\n",
	} {
		cluster.Status.Delivery.LongPoll, cluster.Status.Delivery.PollInterval.Duration = state, 15*time.Minute
		f.report(cluster, true)
		mustHave(t, f.ok("", "status cluster/slow"), want)
	}
}

func TestStatusWatchesUntilItIsInterrupted(t *testing.T) {
	f := newFleet(t)
	watch := f.start("status --watch")
	waitPrinted(t, watch, "There is nothing in namespace")
	cluster := f.cluster("one", "")
	waitPrinted(t, watch, "Pending")
	f.report(cluster, true, release("pos", fleetv1.ReleaseFailed, "no room"))
	waitPrinted(t, watch, "pos: no room")
	if code := watch.Stop(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, watch.Log())
	}
}

func TestMistakesGetTheirFix(t *testing.T) {
	f := newFleet(t)
	f.cluster("store-0042", "")
	f.refuses("", "status store-0042", "cluster/store-0042 or syncedobject/store-0042")
	f.refuses("", "status cluster/store-042", "did you mean store-0042?")
	f.refuses("", "status --state broken", "failed, held, offline")
	f.refuses("", "cluster render", "by name, with --selector, or with --all")
	f.refuses("", "cluster render -l ring=none", "has the labels ring=none")
	f.refuses("", "cluster jion store-0042", "jion")
	mustHave(t, f.Tenderctl(t, "", "cluster", "join", "store-0042").Stderr, "in namespace default: did you mean --namespace "+f.namespace+"?")

	f.refuses("", "status --watch --as nobody", "forbidden")
}

func TestTheShellCompletesNames(t *testing.T) {
	f := newFleet(t)
	f.cluster("store-1", "")
	f.cluster("store-2", "")
	f.cluster("factory", "")
	f.ok(note("a", "1"), "sync pos -f - --all")
	for line, want := range map[string]string{
		"cluster join st":                 "store-1\nstore-2\n",
		"cluster rotate-token store-1 st": "store-2\n",
		"sync pos --cluster f":            "factory\n",
		"unsync p":                        "pos\n",
		"status cluster/f":                "cluster/factory\n",
		"status syncedobject/":            "syncedobject/pos\n",
	} {
		out := f.Tenderctl(t, "", append([]string{"__complete", "--namespace", f.namespace}, strings.Fields(line)...)...).OK(t)
		if got, _, _ := strings.Cut(out, ":"); got != want {
			t.Errorf("%s: want %q, got %q", line, want, got)
		}
	}
}
