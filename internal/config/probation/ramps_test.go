package probation

import (
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/config/configstatus"
)

type release = fleetv1.ReleaseStatus

var (
	applied      = release{State: fleetv1.ReleaseApplied}
	trying       = release{State: fleetv1.ReleasePending, ChangedInput: fleetv1.ChangedSettings}
	stopsRamp    = release{State: fleetv1.ReleaseFailed, ChangedInput: fleetv1.ChangedSettings, StopsRamp: true, Message: "no such host"}
	awaitsTurn   = release{State: fleetv1.ReleaseWaiting, ChangedInput: fleetv1.ChangedSettings, Reason: fleetv1.ReleaseAwaitingTurn}
	awaitsWindow = release{State: fleetv1.ReleaseWaiting, ChangedInput: fleetv1.ChangedSettings, Reason: fleetv1.ReleaseAwaitingWindow}
	keptBack     = release{State: fleetv1.ReleaseWaiting, ChangedInput: fleetv1.ChangedSettings, Reason: fleetv1.ReleaseRampStopped, Message: "stopped"}
)

// fluentBit sets that release on the first Cluster, and on all others. Each has applied some version of it before.
func (c *fixture) fluentBit(first, others release) {
	for i := range c.clusters {
		first.Name = fleetv1.FluentBitRelease
		if first.AppliedAt.IsZero() {
			first.AppliedAt = metav1.Unix(1, 0)
		}
		c.clusters[i].Status.Delivery.Releases, first = []release{first}, others
	}
}

// settlesAt expects a verdict once the statuses have stayed as they are for a moment, and none before.
func (c *fixture) settlesAt(want configstatus.Verdict, fields string) {
	c.t.Helper()
	c.expect(configstatus.Pending, fields, time.Hour)
	c.pass(stopSettleTime)
	c.expect(want, fields, time.Hour)
}

func TestARampThatStopsIsHarmHoweverFewHaveFailed(t *testing.T) {
	for _, others := range []release{keptBack, applied} {
		c := newFixture(t, "")
		c.expect(configstatus.Pending, labelled, 0)
		c.fluentBit(stopsRamp, others)
		c.settlesAt(configstatus.Undone, labelled)
		for _, part := range []string{"failed on 1 Cluster, which stopped the ramp of the release fluent-bit", "stores/store-0", "no such host"} {
			if !strings.Contains(c.stored.Explain(), part) {
				t.Errorf("want %q in %s", part, c.stored.Explain())
			}
		}
	}
}

func TestFailuresThatStopNoRampAreNoHarm(t *testing.T) {
	c := newFixture(t, "")
	c.expect(configstatus.Pending, labelled, 0)
	c.fluentBit(stopsRamp, awaitsTurn) // The strategy's maxFailed allows it.
	c.settlesAt(configstatus.Pending, labelled)
	c.pass(10 * time.Minute)
	c.fluentBit(stopsRamp, applied)
	c.expect(configstatus.Pending, labelled, time.Hour)
	failed := release{State: fleetv1.ReleaseFailed}
	c.fluentBit(failed, failed)
	c.expect(configstatus.Passed, labelled, time.Hour)
}

func TestARampThatHadStoppedExcusesAnEditUnlessAnUndoneOneStoppedIt(t *testing.T) {
	c := newFixture(t, "")
	c.fluentBit(stopsRamp, keptBack)
	c.expect(configstatus.Pending, throttled, 0)
	c.pass(10 * time.Minute)
	c.expect(configstatus.Passed, throttled, time.Hour)

	c = newFixture(t, "")
	c.expect(configstatus.Pending, labelled, 0)
	c.fluentBit(stopsRamp, keptBack)
	c.settlesAt(configstatus.Undone, labelled)
	c.settlesAt(configstatus.Pending, labelled+throttled)
	c.pass(10 * time.Minute)
	c.settlesAt(configstatus.Undone, labelled+throttled)
}

func TestAProbationLastsUntilTheRampHasAFirstResultOrNoClusterToTry(t *testing.T) {
	suspended := trying
	suspended.NotReportedSince = new(metav1.Unix(1, 0))
	for _, end := range []func(*fixture){
		func(c *fixture) {
			c.fluentBit(release{State: fleetv1.ReleaseApplied, AppliedAt: metav1.NewTime(c.now)}, awaitsTurn)
		},
		func(c *fixture) { c.fluentBit(awaitsWindow, awaitsWindow) },
		func(c *fixture) { c.fluentBit(suspended, awaitsWindow) },
	} {
		c := newFixture(t, "")
		c.expect(configstatus.Pending, labelled, 0)
		c.fluentBit(trying, awaitsTurn)
		c.pass(time.Hour)
		c.expect(configstatus.Pending, labelled, time.Hour)
		end(c)
		c.expect(configstatus.Passed, labelled, time.Hour)
	}
}

func TestAFailureWithinMaxFailedIsNoHarmWhileOthersAreOfflineOrAwaitAWindow(t *testing.T) {
	for connected, others := range map[metav1.ConditionStatus]release{metav1.ConditionTrue: awaitsWindow, metav1.ConditionFalse: awaitsTurn} {
		c := newFixture(t, "")
		c.set(len(c.clusters), fleetv1.ConnectedCondition, connected)
		c.set(1, fleetv1.ConnectedCondition, metav1.ConditionTrue)
		c.expect(configstatus.Pending, labelled, 0)
		c.fluentBit(stopsRamp, others)
		c.settlesAt(configstatus.Pending, labelled)
		c.pass(10 * time.Minute)
		c.expect(configstatus.Passed, labelled, time.Hour)
	}
}
