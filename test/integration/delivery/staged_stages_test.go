package delivery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestARevisionGoesThroughItsStagesAndNeedsANewApprovalAfterAnEdit(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a b")
	s.setStrategy(`{stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}, soak: 1s}, {name: all, upTo: 100%, approval: true}]}`)
	indexOfA := s.members["a"].settle()
	s.edit(s.pos, version("v2"))
	s.waitRollout("AwaitingApproval", "the stage all", "lab=v2 a=v1 b=v1")
	if stage := s.pos.Status.Rollout.Stages[0]; stage.Applied != 1 || stage.PassedAt.Sub(stage.SoakStartedAt.Time) < time.Second {
		t.Errorf("the first stage is %+v", stage)
	}
	if waiting := s.waitRelease("a", fleetv1.ReleaseWaiting, "stage, all"); waiting.Offered != 1 || waiting.Running != 1 || s.members["a"].Index != indexOfA {
		t.Errorf("a waiting cluster has %+v, and its index went from %s to %s", waiting, indexOfA, s.members["a"].Index)
	}
	s.wait(s.pos, fleetv1.AppliedCondition, no, fleetv1.WaitingReason, "2 of 3")

	s.waitRelease("lab", fleetv1.ReleaseApplied, "")
	s.waitRelease("b", fleetv1.ReleaseWaiting, "")
	s.staysAt("lab=v2 a=v1 b=v1")
	for _, m := range s.members {
		m.waitStored(isUsed)
	}
	s.AwaitNoWrites(t, 2*time.Second)
	writes := len(s.Hub.Writes(t, s.Namespace))
	s.staysAt("lab=v2 a=v1 b=v1")
	if later := s.Hub.Writes(t, s.Namespace)[writes:]; len(later) > 0 {
		t.Errorf("a rollout that only waits wrote %+v", later)
	}

	// This approval names revision 2, and arrives after the next edit.
	approvedRollout := s.pos.Status.Rollout
	s.edit(s.pos, version("v3"))
	s.waitRollout("AwaitingApproval", "revision 3", "lab=v3 a=v1 b=v1")
	s.pos.Status.Rollout = approvedRollout
	s.request(fleetv1.ActionApprove)
	s.staysAt("lab=v3 a=v1 b=v1")

	s.request(fleetv1.ActionApprove)
	s.waitRollout("Complete", "revision 3", "lab=v3 a=v3 b=v3")
	s.waitRevisions("pos-1:Complete pos-2: pos-3:Complete")
	if applied := s.waitRelease("a", fleetv1.ReleaseApplied, ""); applied.Offered != 3 || applied.Running != 3 || applied.AppliedAt.IsZero() {
		t.Errorf("a has %+v", applied)
	}
	history := s.members["a"].object.Status.Delivery.History
	if last := history[len(history)-1]; last.Number != 3 || last.State != fleetv1.ReleaseApplied || history[len(history)-2].State == fleetv1.ReleaseApplied {
		t.Errorf("the history is %+v", history)
	}
}

func TestAFailureHaltsARolloutUntilItHeals(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab lab-late a")
	s.disconnect("lab-late")
	s.setStrategy(labFirst)
	s.members["lab"].Failure = "the till crashes"
	s.edit(s.pos, version("v2"))
	s.waitRollout("Halted", "lab: the till crashes", "lab=v1 a=v1")
	s.waitRevisions("pos-1:Complete pos-2:Halted")

	// A cluster of the first stage that was offline returns after the halt, and a restart does not end the halt.
	s.waitRelease("lab-late", fleetv1.ReleaseWaiting, "halted")
	s.online = append(s.online, "lab-late")
	s.staysAt("lab=v1 a=v1 lab-late=v1")
	s.restart(false)
	s.staysAt("lab=v1 a=v1 lab-late=v1")
	s.waitRollout("Halted", "", "lab=v1 a=v1 lab-late=v1")

	s.members["lab"].Failure = ""
	harness.Must(t, s.members["lab-late"].Repeat())
	s.waitRollout("Complete", "", "lab=v2 a=v2 lab-late=v2")
}

func TestAHaltedRolloutIsRolledBackAndTheNextEditStartsAtTheFirstStage(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab lab-bad a")
	s.setStrategy(`{rollbackAfter: 1s, stages: [{name: lab, clusterSelector: {matchLabels: {ring: lab}}, soak: 1h}]}`)
	s.setOffline("lab-bad")
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "stage lab", "lab=v2 a=v1")
	s.members["lab-bad"].Failure = "no"
	s.online = append(s.online, "lab-bad")
	s.waitRollout("RolledBack", "return to revision 1", "lab=v1 a=v1 lab-bad=v1")
	s.waitRevisions("pos-1:Complete pos-2:RolledBack")
	s.wait(s.pos, fleetv1.AppliedCondition, no, "RolledBack")
	if s.pos.Spec.Manifests != version("v2") {
		t.Errorf("the rollback rewrote the spec: %s", s.pos.Spec.Manifests)
	}

	s.members["lab-bad"].Failure = ""
	s.edit(s.pos, version("v3"))
	s.waitRollout("Progressing", "soaks until", "lab=v3 a=v1 lab-bad=v3")
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "revision 3", "lab=v1 a=v1 lab-bad=v1")
	s.request(fleetv1.ActionPromote)
	s.waitRollout("Complete", "revision 3", "lab=v3 a=v3 lab-bad=v3")
}

func TestOfflineClustersBlockOnlyAStageThatHasNoOthers(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a b c")
	s.disconnect("lab", "c")
	s.setStrategy(labFirst)
	s.edit(s.pos, version("v2"))
	s.waitRollout(fleetv1.StalledReason, "1 are offline", "a=v1 b=v1")
	s.request(fleetv1.ActionApprove)
	s.waitRollout("Complete", "", "a=v2 b=v2")
	s.online = append(s.online, "lab", "c")
	s.waitRollout("Complete", "", "a=v2 b=v2 lab=v2 c=v2")
}

func TestASuccessForTheRevisionBeforeDoesNotCount(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	s.setStrategy(labFirst)
	lab := s.members["lab"]
	s.setOffline("lab")
	s.edit(s.pos, version("v2"))
	s.waitRelease("lab", fleetv1.ReleasePending, "")
	for range 2 {
		_, err := lab.Post(lab.EventsURL(), simulated.Succeeded("pos", lab.Releases["pos"].Applied))
		harness.Must(t, err)
		_, err = lab.Head()
		harness.Must(t, err)
	}
	s.staysAt("a=v1")
	s.waitRollout("Progressing", "waiting for its one cluster", "a=v1")
}

func TestARevisionThatCutsTheLinkHalts(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	s.disconnect("a")
	s.setStrategy(labFirst)
	s.setPollInterval(time.Second, []string{"lab"})
	s.edit(s.pos, version("v2"))
	s.members["lab"].converge("pos=v2") // It reports its success, and is never heard from again.
	s.setOffline("lab")
	s.waitRollout("Halted", "lab: it fetched the revision and then went silent", "")

	s.wait(s.members["lab"].object, fleetv1.ConnectedCondition, no, fleetv1.DisconnectedReason)
	s.restart(false)
	s.online = []string{"a"}
	s.staysAt("a=v1")
	s.waitRollout("Halted", "went silent", "a=v1")
}

func TestClustersComeAndGoDuringARollout(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab lab-gone a")
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", "lab=v2 lab-gone=v2 a=v1")

	s.add("lab-new")
	s.add("new")
	s.delete(s.members["lab-gone"].object)
	s.setOffline("lab-gone")
	s.Hub.MergePatch(t, s.members["lab"].object, `{"metadata":{"labels":{"ring":"shop"}}}`)
	s.Hub.MergePatch(t, s.members["a"].object, `{"metadata":{"labels":{"ring":"lab"}}}`)
	s.waitUntil(func() error {
		if lab := s.pos.Status.Rollout.Stages[0]; lab.Clusters != 2 || lab.Applied != 2 {
			return fmt.Errorf("the first stage is %+v", lab)
		}
		return nil
	})
	s.waitUntil(func() error { return s.checkRunning("lab=v2 a=v2 lab-new=v2 new=v1") })

	// Each keeps whichever revision it has through a second edit.
	s.edit(s.pos, version("v3"))
	s.waitRollout("Progressing", "revision 3", "lab=v2 a=v3 lab-new=v3 new=v1")
	s.staysAt("lab=v2 a=v3 lab-new=v3 new=v1")
}

func TestATypoInASelectorRemovesTheReleaseFromTheFirstStageOnly(t *testing.T) {
	t.Parallel()
	s := openShops(t, "a b c d", build.Selecting("tier=edge"), build.Removing)
	s.setStrategy(`{stages: [{name: first, upTo: 1, soak: 1h}]}`)
	s.Hub.MergePatch(t, s.pos, `{"spec":{"clusterSelector":{"matchLabels":{"tier":"egde"}}}}`)
	s.waitUntil(func() error {
		if !strings.Contains(describeStatus(s.pos), "selects none of its clusters") {
			return fmt.Errorf("pos has %s", describeStatus(s.pos))
		}
		return nil
	})
	afterFirstStage := s.running()
	if strings.Count(afterFirstStage, "=v1") != 3 {
		t.Fatalf("the clusters run %s", afterFirstStage)
	}
	s.staysAt(afterFirstStage)
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "", "a=v1 b=v1 c=v1 d=v1")
}

func TestNoCanaryGoesBackWhileItsContentIsRolledOut(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	canary := s.sync("pos-canary", version("v2"), build.Release("pos", 10), build.Selecting("ring=shop"))
	s.waitUntil(func() error { return s.checkRunning("lab=v1 a=v2") })
	s.wait(canary, fleetv1.RolledOutCondition, yes, "") // It has its number now.
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2b"))
	s.delete(build.SyncedObject(s.Fleet, "pos-canary", ""))
	s.waitRollout("Progressing", "soaks", "lab=v2b a=v2")
	if waiting := s.waitRelease("a", fleetv1.ReleaseWaiting, "rest"); waiting.SyncedObject != "pos" || waiting.RunningFrom != "pos-canary" {
		t.Errorf("the canary cluster has %+v", waiting)
	}
	s.staysAt("lab=v2b a=v2")
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "", "lab=v1 a=v1")
}

func TestAHaltedDependencyHoldsItsDependants(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	migrate := s.sync("migrate", build.ConfigMaps("m1", "migrate"))
	s.waitUntil(func() error { return s.checkRunning("lab=migrate=m1 pos=v1 a=migrate=m1 pos=v1") })
	s.setStrategy(labFirst)
	s.members["lab"].Failure = "the migration fails"
	s.edit(migrate, build.ConfigMaps("m2", "migrate"))
	s.Hub.MergePatch(t, s.pos, fmt.Sprintf(`{"spec":{"dependsOn":[{"name":"migrate"}],"manifests":%q}}`, version("v2")))
	s.waitRollout("Progressing", "its dependency migrate, whose rollout is halted", "lab=migrate=m1 pos=v1 a=migrate=m1 pos=v1")
	if lab := s.members["lab"].Releases["pos"]; lab.Digest != lab.Applied {
		t.Errorf("the dependant was offered: %+v", lab)
	}
	s.members["lab"].Failure = ""
	s.waitRollout("Complete", "", "lab=migrate=m2 pos=v2 a=migrate=m2 pos=v2")
}
