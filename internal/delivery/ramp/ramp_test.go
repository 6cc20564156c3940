package ramp_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

const timeout = 5 * time.Minute

// fleet is one release on its clusters. A change fails on a cluster if its digest is "wrong", and gets no report if it is "silent".
type fleet struct {
	ramp.Ramps
	members  []ramp.Member
	strategy *rollout.Strategy
	now      time.Time
}

var release = types.NamespacedName{Namespace: "stores", Name: "pos"}

func newFleet(size int, spec fleetv1.RolloutStrategySpec) *fleet {
	f := &fleet{strategy: rollout.Parse(&fleetv1.RolloutStrategy{ObjectMeta: metav1.ObjectMeta{Name: "shops"}, Spec: spec})}
	for i := range size {
		f.members = append(f.members, ramp.Member{Name: fmt.Sprint("shop-", i), Connected: true, Applied: "old", Timeout: timeout})
	}
	return f
}

func (f *fleet) change(from, to int, digest string) {
	for i := from; i < to; i++ {
		f.members[i].Wants, f.members[i].Gradual = digest, true
	}
}

// offer advances the ramp, and returns how many clusters it lets in.
func (f *fleet) offer() (count int) {
	f.Advance(release, f.members, f.strategy, f.now)
	for i := range f.members {
		if member := &f.members[i]; member.Wants != "" && f.Gate(release, member.Name).Turn == member.Wants {
			member.Wants, member.Trying, member.Tried = "", member.Wants, true
			count++
		}
	}
	return count
}

// report lets a minute pass, in which the clusters report.
func (f *fleet) report() {
	f.now = f.now.Add(time.Minute)
	for i := range f.members {
		switch member := &f.members[i]; member.Trying {
		case "", "silent":
		case "wrong":
			member.Trying, member.Applied, member.Gradual, member.Failing, member.Failed = "", "", false, true, true
		default:
			member.Trying, member.Applied, member.Gradual = "", member.Trying, false
		}
	}
}

func (f *fleet) wantRounds(t *testing.T, want ...int) {
	t.Helper()
	var got []int
	for range want {
		got = append(got, f.offer())
		f.report()
	}
	if !slices.Equal(got, want) {
		t.Errorf("the rounds have %v clusters, want %v", got, want)
	}
}

func TestAnImportThatIsStillArrivingCostsOneMoreRound(t *testing.T) {
	f := newFleet(5000, fleetv1.RolloutStrategySpec{})
	f.change(0, 300, "good")
	f.wantRounds(t, 1)
	f.change(300, 5000, "good")
	f.wantRounds(t, 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 904, 0)
}

func TestASuccessVouchesForNoLaterChange(t *testing.T) {
	f := newFleet(100, fleetv1.RolloutStrategySpec{})
	f.change(0, 15, "good")
	f.wantRounds(t, 1, 2, 4)
	f.change(15, 100, "wrong")
	f.wantRounds(t, 8, 1, 0, 0)
}

func TestASteadyStreamOfChangesDoesNotPileUp(t *testing.T) {
	f, offered := newFleet(300, fleetv1.RolloutStrategySpec{}), 0
	for round := range 60 {
		f.change(5*round, 5*round+5, "good")
		offered += f.offer()
		f.report()
	}
	if offered < 250 {
		t.Errorf("%d of 300 clusters have had their turn", offered)
	}
}

func TestFailuresWithinTheBudgetLetOneInAtATime(t *testing.T) {
	f := newFleet(100, fleetv1.RolloutStrategySpec{MaxFailed: new(intstr.FromInt(2))})
	f.change(0, 100, "wrong")
	f.wantRounds(t, 1, 1, 1, 0, 0)
}

func TestASilentClusterHoldsItsPlaceUntilItsTimeout(t *testing.T) {
	f := newFleet(100, fleetv1.RolloutStrategySpec{})
	f.change(0, 100, "silent")
	f.wantRounds(t, 1, 0, 0, 0, 0, 1, 0)
}

func TestMaxConcurrentLimitsARamp(t *testing.T) {
	f := newFleet(30, fleetv1.RolloutStrategySpec{MaxConcurrent: new(intstr.FromString("15%"))})
	f.change(0, 30, "good")
	f.wantRounds(t, 1, 2, 4, 5, 5, 5, 5, 3)
}

func TestAClusterWhosePlanWasOvertakenByAStopIsPlannedAgainOnce(t *testing.T) {
	f := newFleet(2, fleetv1.RolloutStrategySpec{})
	f.change(0, 1, "wrong")
	f.wantRounds(t, 1, 0)
	f.change(1, 2, "wrong")
	for _, want := range [][]string{{"shop-1"}, nil} {
		if got := f.Advance(release, f.members, f.strategy, f.now).Replan; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
