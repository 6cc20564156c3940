package delivery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

func TestNoClusterGoesBackwardsInACrashOrARestore(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1")
	soakStart := s.pos.Status.Rollout.Stages[0].SoakStartedAt
	s.restart(false)
	s.staysAt("lab=v2 a=v1")
	s.reportAgain()
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1")
	if now := s.pos.Status.Rollout.Stages[0].SoakStartedAt; !now.Equal(soakStart) {
		t.Errorf("the soak started at %s, and now at %s", soakStart, now)
	}

	// The cluster that has revision 2 is now in the last stage, and the hub forgets what it runs.
	s.Hub.MergePatch(t, s.members["lab"].object, `{"metadata":{"labels":{"ring":"shop"}}}`)
	s.add("lab-2")
	s.waitUntil(func() error { return s.checkRunning("lab=v2 a=v1 lab-2=v2") })
	s.restart(true)
	s.staysAt("lab=v2 a=v1 lab-2=v2")
	s.reportAgain()
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1 lab-2=v2")
	if rollout := s.pos.Status.Rollout; rollout.Revision != 2 || rollout.Stable != 1 {
		t.Errorf("the restored rollout is %+v", rollout)
	}
	s.waitRunning("a", 1)
	s.waitRunning("lab", 2)
	s.request(fleetv1.ActionAbort)
	s.waitRollout("RolledBack", "", "lab=v1 a=v1 lab-2=v1")
}

func TestAReplacedMachineGetsTheRevisionThatItRan(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	replaceMachines := func(want string) {
		t.Helper()
		for _, m := range s.members {
			m.Flux = simulated.Flux{}
		}
		s.waitUntil(func() error { return s.checkRunning(want) })
	}
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1")
	replaceMachines("lab=v2 a=v1")

	s.Hub.MergePatch(t, s.pos, fmt.Sprintf(`{"spec":{"paused":true,"manifests":%q}}`, version("v3")))
	s.waitRelease("lab", fleetv1.ReleaseHeld, "paused")
	s.waitRelease("a", fleetv1.ReleaseHeld, "paused")
	s.restart(false)
	replaceMachines("lab=v2 a=v1")

	s.Hub.MergePatch(t, s.pos, `{"spec":{"paused":false,"manifests":"{"}}`)
	s.waitRelease("lab", fleetv1.ReleaseHeld, "invalid")
	s.waitRelease("a", fleetv1.ReleaseHeld, "invalid")
	replaceMachines("lab=v2 a=v1")
}

func TestASecretWaitsForTheWindowAcrossARestartUnlessItIsPromoted(t *testing.T) {
	t.Parallel()
	s := openShops(t, "a")
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.Fleet, Name: "pay", Labels: map[string]string{fleetv1.SyncableLabel: "true"}}}
	s.Hub.MustCreate(t, secret)
	s.Hub.MergePatch(t, s.pos, `{"spec":{"secretRefs":[{"name":"pay"}]}}`)
	setKey := func(key string) { s.Hub.MergePatch(t, secret, fmt.Sprintf(`{"stringData":{%q:"x"}}`, key)) }
	hasKey := func(key string) bool { return strings.Contains(s.members["a"].Objects["Secret default/pay"].JSON, key) }
	waitKey := func(key string) {
		t.Helper()
		s.waitUntil(func() error {
			if !hasKey(key) {
				return fmt.Errorf("the cluster has %+v", s.members["a"].Objects)
			}
			return nil
		})
		s.waitSettled()
		s.waitRelease("a", fleetv1.ReleaseApplied, "")
	}
	waitsAcrossRestart := func(key string) {
		t.Helper()
		setKey(key)
		s.waitRelease("a", fleetv1.ReleaseWaiting, "freeze")
		s.restart(false)
		if s.staysAt(s.running()); hasKey(key) {
			t.Fatalf("%s arrived during the freeze", key)
		}
	}
	setKey("monday")
	waitKey("monday")

	s.setStrategy(frozen)
	s.restart(false) // The strategy and the Secret come through different watches, and the strategy must be first.
	s.waitRollout("Complete", "", s.running())
	s.staysAt(s.running())
	waitsAcrossRestart("tuesday")
	s.request(fleetv1.ActionPromote)
	waitKey("tuesday")
	waitsAcrossRestart("wednesday") // A promotion covers no later change.
	s.setStrategy(`{}`)
	waitKey("wednesday")
}

func TestAClusterThatMissesItsWindowWaitsForTheNext(t *testing.T) {
	t.Parallel()
	s := openShops(t, "a b")
	// Kiritimati is 14 hours ahead of UTC, so only a has its window now.
	s.Hub.MergePatch(t, s.members["a"].object, `{"spec":{"timeZone":"Pacific/Kiritimati"}}`)
	start := time.Now().UTC().Add(13 * time.Hour)
	window := func(duration time.Duration) string {
		return fmt.Sprintf(`{windows: [{start: %q, duration: %s}]}`, start.Format("15:04"), duration)
	}
	s.setStrategy(window(3 * time.Hour))
	s.setOffline("a")
	s.waitRelease("a", fleetv1.ReleaseApplied, "")
	s.wait(s.members["a"].object, fleetv1.PublishedCondition, yes, "")
	s.edit(s.pos, version("v2"))
	s.waitRelease("b", fleetv1.ReleaseWaiting, "opens on "+start.Format("Mon 2006-01-02 15:04 UTC"))
	s.waitRelease("a", fleetv1.ReleasePending, "")

	// The window ends by the clock, a moment from now.
	opened := start.Truncate(time.Minute).Add(-14 * time.Hour)
	s.setStrategy(window(time.Since(opened).Round(time.Second) + 3*time.Second))
	s.waitRelease("a", fleetv1.ReleaseWaiting, "window")
	s.online = []string{"a", "b"}
	s.staysAt("a=v1 b=v1")
	s.wait(s.pos, fleetv1.RolledOutCondition, no, fleetv1.AwaitingWindowReason)

	// A cluster that has never connected does not wait.
	s.add("new")
	s.waitUntil(func() error { return s.checkRunning("a=v1 b=v1 new=v2") })
}

func TestAStrategyThatIsDeletedOrUnreadableLetsNothingOut(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1")

	s.delete(s.strategy(fleetv1.DefaultRolloutStrategy))
	s.waitRollout(fleetv1.StrategyMissingReason, "default does not exist", "lab=v2 a=v1")
	s.edit(s.pos, version("v3"))
	s.waitRollout(fleetv1.StrategyMissingReason, "default does not exist", "lab=v2 a=v1")
	s.waitRelease("a", fleetv1.ReleaseHeld, "does not exist")

	// This manager has no webhook, which would refuse it.
	s.setStrategy(`{stages: [{name: lab, clusterSelector: {matchExpressions: [{key: ring, operator: Is}]}}]}`)
	s.waitRollout(fleetv1.StrategyInvalidReason, "spec.stages[0].clusterSelector", "lab=v2 a=v1")
	s.staysAt("lab=v2 a=v1")

	// The cluster that has a later revision than the stable one is now in the last stage.
	s.setStrategy(`{stages: [{name: shops, clusterSelector: {matchLabels: {ring: shop}}, soak: 1h}]}`)
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v3")
	s.staysAt("lab=v2 a=v3")
}

func TestOldRevisionsAreCollectedUnlessAClusterRunsThem(t *testing.T) {
	t.Parallel()
	s := openShops(t, "a b")
	s.Hub.MergePatch(t, s.pos, `{"spec":{"revisionHistoryLimit":2,"priority":3}}`) // Neither field is part of a revision.
	s.setOffline("b")
	for _, value := range []string{"v2", "v3", "v4"} {
		s.edit(s.pos, version(value))
		s.waitRollout("Complete", "every cluster at once", "a="+value)
		s.waitSettled()
	}
	s.waitRelease("a", fleetv1.ReleaseApplied, "")
	s.waitRevisions("pos-1:Complete pos-3:Complete pos-4:Complete")
	s.online = []string{"a", "b"}
	s.waitRevisions("pos-3:Complete pos-4:Complete")

	// A new SyncedObject of the same name starts its own history, even before the garbage collector has run.
	s.delete(s.pos)
	s.pos = s.sync("pos", version("again"), build.Paused)
	s.waitRevisions("pos-1:")
}

func TestASyncedObjectThatIsCreatedAgainIsStagedToo(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	s.waitRunning("a", 1)
	s.setStrategy(labSoaks)
	s.Kill()
	s.delete(s.pos)
	s.pos = s.sync("pos", version("again"))
	s.Start(t)
	s.waitRollout("Progressing", "revision 2 is in the stage lab: it soaks", "lab=again a=v1")
	s.reportAgain()
	s.staysAt("lab=again a=v1")
}

func TestAMistypedWatchFilterCompletesNoRollout(t *testing.T) {
	t.Parallel()
	s := openShops(t, "lab a")
	s.setStrategy(labSoaks)
	s.edit(s.pos, version("v2"))
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1")
	s.EditAccepted(t, func(c *harness.Config) { c.Cache.WatchFilter = "typo" })
	s.wait(s.pos, fleetv1.RolledOutCondition, no, fleetv1.StalledReason)
	s.Edit(t, func(c *harness.Config) { c.Cache.WatchFilter = "" })
	s.staysAt("lab=v2 a=v1")
	s.reportAgain()
	s.waitRollout("Progressing", "soaks", "lab=v2 a=v1")
	s.staysAt("lab=v2 a=v1")
}
