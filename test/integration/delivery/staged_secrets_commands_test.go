package delivery_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/harness"
)

func TestASecretsFixPassesAClosedWindowWithoutTheRevisionThatWasRolledBack(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", runs("v2/first", "v1/first"))
	s.waitRunning("lab", 2)
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "", runs("v1/first", "v1/first"))
	s.waitRunning("lab", 1) // The preview reads the Cluster's status.
	s.setStrategy(frozen)
	s.tenderctl("sync pos --now --dry-run", 0, "gets revision 2, which was rolled back", "affect 2 of 2 clusters")

	s.setPay("second")
	s.tenderctl("sync pos --now --dry-run", 0, "a changed Secret and the content of revision 1", "affect 2 of 2 clusters")
	s.staysAt(runs("v1/first", "v1/first"))
	s.tenderctl("sync pos --now", 0, "revision 3 promoted", "2 clusters")
	s.waitRollout("RolledBack", "revision 3 has rolled out a changed Secret", runs("v1/second", "v1/second"))
	s.waitRunning("a", 3)
	s.waitRunning("lab", 3)
	s.tenderctl("sync pos --now --dry-run", 0, "affect 0 of 2 clusters")
	s.tenderctl("sync pos --wait", 1, "the spec is still rolled back")
	s.tenderctl("rollout history pos", 0, "a change of the Secret pay, with the content of revision 1")
	shown := s.tenderctl("rollout diff pos", 0, "From revision 1 to revision 3", "secretRefs/pay") +
		s.tenderctl("cluster render a --running", 0, "value: v1") + s.tenderctl("cluster render a", 0, "value: v1")
	for _, hidden := range []string{"v2", "first", "second", encoded("first"), encoded("second")} {
		if strings.Contains(shown, hidden) {
			t.Errorf("%s is shown:\n%s", hidden, shown)
		}
	}

	t.Log("The spec stays rolled back across a restore, a further change and the loss of the revision.")
	s.restart(true)
	s.reportAgain()
	s.setStrategy(labFirst)
	s.setPay("third")
	s.waitRollout("RolledBack", "revision 4 has rolled out a changed Secret with the content of revision 1", runs("v1/third", "v1/third"))
	s.Hub.Kubectl(t, "", "delete", "tsr", "-n", s.Fleet, "pos-4").OK(t)
	s.waitRollout(fleetv1.InvalidReason, "", runs("v1/third", "v1/third"))
	s.edit(s.pos, version("v3"))
	s.waitRollout("Complete", "revision 5", runs("v3/third", "v3/third"))
}

func TestAnUndoUsesTodaysSecretAndTakesNoUntriedOnePastTheStages(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labFirst)
	s.setPay("second")
	s.waitRollout("Complete", "revision 2", runs("v1/second", "v1/second"))
	s.tenderctl("rollout undo pos", 1, "an undo uses today's Secrets")

	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", runs("v2/second", "v1/second"))
	s.tenderctl("rollout undo pos --to-revision 1", 0, "promoted")
	s.waitRollout("Complete", "revision 4", runs("v1/second", "v1/second"))

	s.edit(s.pos, version("v3"))
	s.waitRollout("Progressing", "soaks", runs("v3/second", "v1/second"))
	s.setPay("wrong")
	s.waitRollout("Halted", "revision 6", runs("v3/wrong", "v1/second"))
	s.tenderctl("rollout undo pos", 0, "has not completed a rollout")
	s.waitRollout("Halted", "revision 7", runs("v1/wrong", "v1/second"))
}

func TestSyncWaitIgnoresAStatusFromBeforeASecretChanged(t *testing.T) {
	t.Parallel()
	s := openPayShops(t)
	s.setStrategy(labFirst)
	s.waitRunning("lab", 1)
	s.waitRunning("a", 1)
	s.Stop()
	s.setPay("wrong")
	command := s.startSyncWait("pos")
	harness.Eventually(t, func() error {
		if !command.Exited() && !strings.Contains(command.Log(), "waiting for the hub") {
			return fmt.Errorf("the command has printed:\n%s", command.Log())
		}
		return nil
	})
	s.Start(t)
	s.wantSyncOutcome(command, []*member{s.members["lab"], s.members["a"]}, 1, "revision 2 is halted")
}
