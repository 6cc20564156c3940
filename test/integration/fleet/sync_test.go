package fleet_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestSyncSetsWhatItIsToldAndKeepsTheRest(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "ring=canary")
	f.cluster("two", "ring=canary,region=emea")
	out := f.ok(note("a", "1"), "sync pos-canary -f - --selector ring=canary,region!=emea --release pos --priority 10 --substitute "+
		"--target-namespace pos --depends-on base,crds --secret pay-${cluster.name}=billing/pay --health-check=false --health-timeout 90s "+
		"--deletion-policy delete")
	mustHave(t, out, "syncedobject/pos-canary created: 2 objects for 1 cluster\n")
	want := fleetv1.SyncedObjectSpec{
		ClusterSelector: &metav1.LabelSelector{
			MatchLabels:      map[string]string{"ring": "canary"},
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: "region", Operator: metav1.LabelSelectorOpNotIn, Values: []string{"emea"}}},
		},
		Release: "pos", Priority: 10, Manifests: note("a", "1"), Substitute: true, TargetNamespace: "pos",
		DependsOn:  []fleetv1.ReleaseRef{{Name: "base"}, {Name: "crds"}},
		SecretRefs: []fleetv1.SecretRef{{Name: "pay-${cluster.name}", TargetNamespace: "billing", TargetName: "pay"}},
		Wait:       new(false), Timeout: &metav1.Duration{Duration: 90 * time.Second}, DeletionPolicy: fleetv1.DeletionPolicyDelete,
		RevisionHistoryLimit: new(int32(10)),
	}
	check := func() {
		t.Helper()
		if diff := cmp.Diff(want, f.syncedObject("pos-canary").Spec); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	check()

	mustHave(t, f.ok(note("a", "2"), "sync pos-canary -f -"), "updated")
	want.Manifests = note("a", "2")
	check()

	before := f.syncedObject("pos-canary").ResourceVersion
	mustHave(t, f.ok(note("a", "2"), "sync pos-canary -f -"), "unchanged")
	if f.syncedObject("pos-canary").ResourceVersion != before {
		t.Error("a sync that changes nothing wrote")
	}

	mustHave(t, f.ok("", "sync pos-canary --all --paused --secret= --depends-on="), "1 object for 2 clusters")
	want.ClusterSelector, want.AllClusters, want.Paused, want.SecretRefs, want.DependsOn = nil, true, true, nil, nil
	check()

	for _, line := range []string{"sync pos-canary --cluster three --dry-run", "sync pos-canary --cluster three"} {
		mustHave(t, f.run("", line).Stderr, "warning: it selects cluster three, and namespace "+f.namespace+" has no such Cluster")
	}
}

func TestSyncRefusesAndChangesNothing(t *testing.T) {
	f := newFleet(t)
	f.ok(note("a", "1"), "sync pos -f - --all")
	before := f.syncedObject("pos").ResourceVersion
	file := harness.WriteFile(t, t.TempDir(), "a.yaml", []byte(note("a", "2")))

	for _, c := range []struct{ stdin, line, want string }{
		{"", "sync pos -f -", "standard input has no objects"},
		{"# nothing\n", "sync pos -f " + file + " -f -", "standard input has no objects"},
		{note("b", "1") + note("a", "3"), "sync pos -f " + file + " -f -", "standard input, document 2, line 7: " +
			"ConfigMap default/a is defined twice: remove one of them (the first is at " + file + ", document 1, line 2)"},
		{note("a", "1") + "---\napiVersion: v1\nmetadata: {name: b}\n", "sync pos -f -", "standard input, document 2, line 7: the object has no kind"},
		{"apiVersion: v1\nkind: ConfigMap\n", "sync pos -f -", "standard input, document 1, line 1: the ConfigMap has no metadata.name"},
		{note("a", strings.Repeat("x", 17<<20)), "sync pos -f -", "over the limit of 16 MiB: split them"},
		{note("a", "1"), "sync new -f -", "say which clusters get it"},
		{note("a", "1"), "sync pos -f - --all --cluster one", "say which clusters get it"},
		{note("a", "1"), "sync pos -f - --selector=", "say which clusters get it"},
		{note("a", "1"), "sync pos -f - --health-check false", "--health-check=false"},
		{"", "sync pos --release other", "release is immutable"},
		{"", "sync pso --paused", "did you mean pos?"},
		{"", "sync pos -f absent.yaml", "absent.yaml: no such file"},
		{"", "sync -f " + file + " " + file + " --all", "needs a name"},
	} {
		f.refuses(c.stdin, c.line, c.want)
	}
	if f.syncedObject("pos").ResourceVersion != before {
		t.Error("a refused sync wrote")
	}
}

func TestSyncAndUnsyncLeaveAloneWhatOthersWouldUndo(t *testing.T) {
	f := newFleet(t)
	for name, label := range map[string]string{"from-git": "kustomize.toolkit.fluxcd.io/name", "generated": fleetv1.ComponentLabel} {
		obj := &fleetv1.SyncedObject{ObjectMeta: f.meta(name), Spec: fleetv1.SyncedObjectSpec{AllClusters: true, Manifests: note(name, "1")}}
		obj.Labels = map[string]string{label: "cluster"}
		f.MustCreate(t, obj)
	}
	f.refuses(note("a", "2"), "sync generated -f -", "--release generated --priority 1")
	f.refuses(note("a", "2"), "sync from-git -f -", "Flux owns", "--dry-run -o yaml")
	f.refuses("", "unsync from-git", "Flux owns", "deletionPolicy")
	if obj := f.syncedObject("from-git"); obj.Generation != 1 || obj.DeletionTimestamp != nil {
		t.Errorf("it was changed: %+v", obj)
	}

	f.Kubectl(t, f.ok(note("a", "2"), "sync from-git -f - --dry-run -o yaml"), "apply", "-f", "-").OK(t)
	if got := f.syncedObject("from-git").Spec.Manifests; got != note("a", "2") {
		t.Errorf("the printed object delivers:\n%s", got)
	}
}

func TestUnsyncStatesTheWishBeforeItDeletes(t *testing.T) {
	f := newFleet(t)
	online, offline := f.cluster("online", ""), f.cluster("offline", "")
	f.report(online, true, release("pos", fleetv1.ReleaseApplied, ""))
	f.report(offline, false, release("pos", fleetv1.ReleaseApplied, ""))
	f.ok(note("a", "1"), "sync pos -f - --all")

	unsync := f.start("unsync pos --wait")
	waitPrinted(t, unsync, "1 connected cluster to go, and 1 offline\n")
	obj := f.syncedObject("pos")
	if obj.DeletionTimestamp == nil || obj.Spec.DeletionPolicy != fleetv1.DeletionPolicyDelete ||
		!cmp.Equal(obj.Finalizers, []string{fleetv1.RemovalFinalizer}) {
		t.Fatalf("after unsync: %+v", obj)
	}
	f.refuses(note("a", "1"), "sync pos -f -", "is being deleted")
	f.refuses("", "unsync pos --wait --timeout 1s", "not removed after 1s")

	f.MergePatch(t, obj, `{"metadata": {"finalizers": null}}`)
	f.report(online, true)
	if code := unsync.ExitCode(); code != 0 {
		t.Errorf("exit code %d:\n%s", code, unsync.Log())
	}
	if err := f.Get(t.Context(), client.ObjectKeyFromObject(obj), obj); err == nil {
		t.Error("it is still there")
	}
}

func TestSyncFollowsALinkedFolderAndNamesFaultsInIt(t *testing.T) {
	f := newFleet(t)
	f.cluster("one", "")
	app, shared := t.TempDir(), t.TempDir()
	harness.Must(t, os.WriteFile(filepath.Join(app, "a.yaml"), []byte(note("a", "1")), 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(shared, "b.yaml"), []byte(note("b", "1")), 0o600))
	harness.Must(t, os.Symlink(shared, filepath.Join(app, "common")))
	harness.Must(t, os.Symlink(app, filepath.Join(shared, "loop")))
	mustHave(t, f.ok("", "sync pos --all -R -f "+app), "2 objects for 1 cluster")

	const local = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: b\n  annotations:\n    config.kubernetes.io/local-config: \"true\"\n"
	harness.Must(t, os.WriteFile(filepath.Join(shared, "b.yaml"), []byte(local), 0o600))
	f.refuses("", "sync pos -R -f "+app, filepath.Join(app, "common", "b.yaml")+", document 1, line 6: the annotation config.kubernetes.io/local-config")
	mustLack(t, f.syncedObject("pos").Spec.Manifests, "local-config")
}
