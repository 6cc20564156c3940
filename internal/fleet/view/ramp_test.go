package view

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

func TestAFailureIsAStopOnlyIfNoClusterExpectsTheChange(t *testing.T) {
	type status = fleetv1.ReleaseStatus
	changing := func(state fleetv1.ReleaseState, reason fleetv1.ReleaseReason) status {
		return status{State: state, Reason: reason, Message: "why", ChangedInput: fleetv1.ChangedValues}
	}
	failed := changing(fleetv1.ReleaseFailed, "")
	failed.StopsRamp = true
	failedBefore := changing(fleetv1.ReleaseFailed, "")
	failedBefore.BlockedBy = fleetv1.ReleaseAwaitingWindow
	const online, offline = metav1.ConditionTrue, metav1.ConditionFalse
	const stopped, withinBudget = "has stopped: 1 failed", "has yet to reach 1 cluster"

	for name, test := range map[string]struct {
		connected metav1.ConditionStatus
		other     status
		want      string
	}{
		"has applied it":                 {online, status{State: fleetv1.ReleaseApplied}, stopped},
		"is kept back":                   {online, changing(fleetv1.ReleaseWaiting, fleetv1.ReleaseRampStopped), stopped},
		"is kept back while offline":     {offline, changing(fleetv1.ReleaseWaiting, fleetv1.ReleaseRampStopped), stopped},
		"is held, which hides a stop":    {online, changing(fleetv1.ReleaseHeld, fleetv1.ReleaseUnexplained), stopped},
		"awaits a window for a revision": {online, status{State: fleetv1.ReleaseWaiting, Reason: fleetv1.ReleaseAwaitingWindow}, stopped},
		"awaits its turn":                {online, changing(fleetv1.ReleaseWaiting, fleetv1.ReleaseAwaitingTurn), "ramps up: 1 failed, 1 waiting"},
		"awaits its turn offline":        {offline, changing(fleetv1.ReleaseWaiting, fleetv1.ReleaseAwaitingTurn), withinBudget},
		"is offered it offline":          {offline, changing(fleetv1.ReleasePending, ""), withinBudget},
		"awaits a window":                {online, changing(fleetv1.ReleaseWaiting, fleetv1.ReleaseAwaitingWindow), withinBudget},
		"fails, and awaits a window":     {online, failedBefore, withinBudget},
	} {
		clusters := make([]fleetv1.Cluster, 2)
		for i, release := range []status{failed, test.other} {
			release.Name = "pos"
			clusters[i].Name = fmt.Sprint("shop-", i)
			clusters[i].Status.Delivery.Releases = []status{release}
			clusters[i].Status.Conditions = []metav1.Condition{{Type: fleetv1.ConnectedCondition, Status: test.connected}}
		}
		if ramp := RampOf("pos", clusters); ramp.Stopped != (test.want == stopped) || !strings.Contains(ramp.Message, test.want) {
			t.Errorf("if the other cluster %s, the ramp is %+v, want %q", name, ramp, test.want)
		}
		if ramp := RampOf("pos", clusters[1:]); ramp != nil && !InRamp(test.other) {
			t.Errorf("a cluster that %s makes the ramp %+v by itself", name, ramp)
		}
	}
}

func TestAnInputThatTheHubCannotNameIsNotListedBesideOneThatItCan(t *testing.T) {
	for want, inputs := range map[string][]fleetv1.ChangedInput{
		"an input":          {fleetv1.ChangedOther},
		"values":            {fleetv1.ChangedOther, fleetv1.ChangedValues},
		"labels and values": {fleetv1.ChangedLabels, fleetv1.ChangedValues},
	} {
		if got := InputsInWords(inputs...); got != want {
			t.Errorf("%v is %q, want %q", inputs, got, want)
		}
	}
}

func TestTheNextApprovalIsAboutAHaltBeforeItIsAboutTheRamp(t *testing.T) {
	for phase, want := range map[fleetv1.RolloutPhase]string{
		fleetv1.RolloutHalted:      "the rollout goes on to the remaining 0 clusters; the release's ramp has stopped too",
		fleetv1.RolloutProgressing: "the ramp goes on with one cluster",
	} {
		rollout := &Rollout{RolloutStatus: fleetv1.RolloutStatus{Phase: phase}}
		steps := Release{Ramp: &Ramp{Stopped: true}}.StepsWith(&fleetv1.SyncedObject{}, rollout)
		if len(steps) != 1 || !strings.Contains(steps[0].Effect, want) {
			t.Errorf("the steps while %s are %+v, want an approval with %q", phase, steps, want)
		}
	}
}
