package fleet_test

import (
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func (f fleet) setSecret(data string) {
	f.t.Helper()
	f.kubectl("{apiVersion: v1, kind: Secret, metadata: {name: pay}, stringData: {key: "+data+"}}", "apply -f -")
}

func TestAnEditSaysThatItBringsASecretThatWasAborted(t *testing.T) {
	f := newRunningFleet(t)
	f.setSecret("right-key")
	f.kubectl("", "label secret pay "+fleetv1.SyncableLabel+"=true")
	f.ok(note("pos", "one"), "sync pos -f - --all --secret pay=default/pay --wait")
	f.strategy("default", labThenApproval)
	f.ok(note("pos", "two"), "sync pos -f - --now --wait")
	f.setSecret("wrong-key")
	f.shows("rollout status pos", "Revision: | 3", "AwaitingApproval")
	f.refuses("", "rollout undo pos", "put back the earlier data of the Secret pay, or run `tenderctl rollout abort`")
	f.ok("", "rollout abort pos")

	f.shows("rollout status pos", "kubectl edit secret -n", "put back the data that it had in revision 2, which is kept in the Secret tender-secret-")
	mustLack(t, f.ok("", "rollout status pos"), "rollout undo")
	mustLack(t, f.refuses("", "rollout undo pos", "put back the earlier data of the Secret pay").Stderr, "abort")

	const brings = "the new revision of pos also brings the changed Secret pay, which was rolled back with revision 3"
	edit := note("pos", "three")
	undo := f.run("", "rollout undo pos --to-revision 1 --dry-run")
	mustHave(t, undo.Stderr, "has not completed a rollout")
	file := f.ok(edit, "sync pos -f - --dry-run -o yaml")
	for _, shown := range []string{undo.Stdout, f.ok(edit, "sync pos -f - --dry-run --diff"), f.ok(file, "diff -f -"), f.ok(file, "diff -f - -o json")} {
		mustHave(t, shown, brings)
		mustLack(t, shown, "-key")
	}
	mustLack(t, f.ok(edit, "sync pos -f - --secret= --dry-run"), "also brings")
	mustHave(t, f.run(edit, "sync pos -f -").Stderr, brings)

	f.setSecret("right-key")
	f.shows("rollout status pos", "Revision: | 5")
	mustLack(t, f.ok(note("pos", "four"), "sync pos -f - --dry-run"), "also brings")
}

func TestAWaitDoesNotFailOnASecretThatHasJustBeenLabelled(t *testing.T) {
	f := newRunningFleet(t)
	f.setSecret("right-key")
	f.refuses(note("pos", "one"), "sync pos -f - --all --secret pay=default/pay --wait", "with the label")
	f.manager.Kill()
	f.kubectl("", "label secret pay "+fleetv1.SyncableLabel+"=true")
	mustLack(t, f.refuses("", "sync pos --wait --timeout 5s", "after 5s").Stderr, "it is not running")
	f.manager.Start(t)
	f.waitOn("one", "lab", "north", "south")
	f.ok("", "sync pos --wait")
}
