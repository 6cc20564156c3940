package ramp

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/intstr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

func TestRoundsDoubleUpToMaxConcurrent(t *testing.T) {
	tenth := rollout.Parse(&fleetv1.RolloutStrategy{Spec: fleetv1.RolloutStrategySpec{MaxConcurrent: new(intstr.FromString("10%"))}})
	for _, c := range []struct {
		changing, all int
		strategy      *rollout.Strategy
		want          int
	}{{0, 5, nil, 0}, {1, 1, nil, 1}, {3, 3, nil, 2}, {4, 4, nil, 3}, {5000, 5000, nil, 13}, {10, 10, tenth, 10}, {10, 30, tenth, 5}} {
		if got := Rounds(c.changing, c.all, c.strategy); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}
