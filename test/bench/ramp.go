package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/build"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// maxRounds is the limit for a change of every cluster's values. In a round, the clusters that are offered it poll, report and poll again.
const maxRounds = 16

// ramp changes a value of every Cluster under a strategy: to one that works, and then to one that fails.
func (f *fleet) ramp(work string) {
	f.manager.Hub.MergePatch(f, f.edited, fmt.Sprintf(`{"spec": {"rolloutStrategy": %q}}`, f.createStrategy("ramp").Name))
	f.waitPhase(fleetv1.RolloutComplete)
	f.atMost(work+"rounds until all have a good change of their values", "", f.rampGoodChange(), maxRounds)
	f.atMost(work+"clusters that get a bad change of their values", "", f.rampBadChange(), 1)
}

func (f *fleet) rampGoodChange() (rounds float64) {
	f.setValues("good")
	waiting := slices.Clone(f.members)
	rank := map[*simulated.Cluster]uint64{}
	for i, member := range f.members {
		rank[member] = rollout.Rank(clusterName(i))
	}
	slices.SortFunc(waiting, func(a, b *simulated.Cluster) int { return cmp.Compare(rank[a], rank[b]) })
	for ; len(waiting) > 0; rounds++ {
		var offered []*simulated.Cluster
		harness.EventuallyWithin(f, fleetTimeout, func() error {
			f.awaitIndexes()
			// Turns mostly go by rank, so this spares most polls. To miss an offer can only add rounds.
			for chunk := range slices.Chunk(waiting, 100) {
				found := f.offeredAmong(chunk)
				if len(found) == 0 && len(offered) > 0 {
					break
				}
				offered = append(offered, found...)
			}
			if len(offered) == 0 {
				return fmt.Errorf("none of the %d clusters that wait is offered the change", len(waiting))
			}
			return nil
		})
		f.say("round %.0f has %d clusters", rounds+1, len(offered))
		f.confirm(offered)
		f.confirm(offered) // A success counts once the hub has heard from the cluster again.
		waiting = slices.DeleteFunc(waiting, func(member *simulated.Cluster) bool { return member.Has("good-") })
	}
	return rounds
}

func (f *fleet) rampBadChange() (reached float64) {
	f.setValues("bad")
	var failed []*simulated.Cluster
	for {
		f.awaitIndexes()
		offered := f.offeredAmong(slices.DeleteFunc(slices.Clone(f.members), func(m *simulated.Cluster) bool { return m.Unhealthy != "" }))
		if len(offered) == 0 {
			break
		}
		for _, member := range offered {
			member.Unhealthy = "bad-"
		}
		f.confirm(offered)
		failed = append(failed, offered...)
	}
	if len(failed) == 0 {
		f.Fatalf("no cluster was offered the bad change")
	}
	if slices.Contains(f.steps, "halt") { // It needs a healthy fleet.
		f.setValues("good")
		f.idle(f.manager)
		f.confirm(failed)
		f.waitApplied()
	}
	return float64(len(failed))
}

// setValues gives every Cluster a new value of its own, as an import does.
func (f *fleet) setValues(prefix string) {
	f.say("giving every Cluster a %s value", prefix)
	harness.Parallel(f, f.size, writers, func(i int) error {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"values": {"id": "%s-%05d"}}}`, prefix, i))
		return f.manager.Hub.Patch(context.Background(), build.Cluster(namespace, clusterName(i)), patch)
	})
}

// awaitIndexes waits until the manager has stopped publishing. Unlike idle, it does not wait for statuses.
func (f *fleet) awaitIndexes() {
	harness.AwaitRest(f, 2*time.Second, func() float64 { return f.metric(publishedMetric) })
}

// offeredAmong returns the clusters whose index has a change of the edited release. They do not apply it yet.
func (f *fleet) offeredAmong(members []*simulated.Cluster) []*simulated.Cluster {
	harness.Parallel(f, len(members), writers, func(i int) error {
		digest, err := members[i].Head()
		if err == nil && digest != members[i].Index {
			err = members[i].TakeIndex()
		}
		return err
	})
	return slices.DeleteFunc(slices.Clone(members), func(member *simulated.Cluster) bool {
		release := member.Releases[f.edited.Name]
		return release.Digest == release.Applied
	})
}
