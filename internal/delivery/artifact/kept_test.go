package artifact_test

import (
	"fmt"
	"strings"
	"testing"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/artifact"
	"github.com/tenderfleet/tender/internal/delivery/plan"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/fixture"
)

func TestTheEntryOfAKeptRelease(t *testing.T) {
	for _, test := range []struct {
		kept, installs bool
		// Each of the counts is over the entry's two objects.
		createOnly, suspended int
	}{{}, {kept: true, createOnly: 2, suspended: 2}, {kept: true, installs: true, createOnly: 2}} {
		release := fixture.Render(fixture.Source("pos"))
		release.Kept, release.Installs = test.kept, test.installs
		set := artifact.NewBuilder().Build([]plan.Release{release}, fixture.Credentials(), false)
		index := unpack(t, set.Index)
		if strings.Count(index, "IfNotPresent") != test.createOnly || strings.Count(index, "suspend: true") != test.suspended ||
			strings.Contains(index, set.Releases[0].Digest) != (test.suspended == 0) {
			t.Errorf("%+v: got\n%s", test, index)
		}
	}
}

// BenchmarkBuildWithRollouts compares planning that ignores rollouts with planning for SyncedObjects that follow no strategy.
func BenchmarkBuildWithRollouts(b *testing.B) {
	in := plan.Input{Cluster: build.Cluster("stores", "store-1")}
	var rollouts []*rollout.Rollout
	for i := range 20 {
		name := fmt.Sprint("release-", i)
		in.Sources = append(in.Sources, fixture.Source(name, fixture.WithManifests(build.ConfigMaps("x", name+"a", name+"b"))))
		rollouts = append(rollouts, rollout.New(fleetv1.RolloutStatus{Revision: 1, Stable: 1, Phase: fleetv1.RolloutComplete}, true, nil, nil, nil))
	}
	builder := artifact.NewBuilder()
	for _, in.Rollouts = range [][]*rollout.Rollout{nil, rollouts} {
		b.Run(fmt.Sprint("rollouts=", len(in.Rollouts)), func(b *testing.B) {
			var last artifact.Set
			for b.Loop() {
				last = builder.Build(plan.Releases(in), fixture.Credentials(), false)
			}
			b.ReportMetric(float64(len(last.Index.Layer())), "index-bytes")
		})
	}
}
