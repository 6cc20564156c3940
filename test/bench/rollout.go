package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
	"github.com/tenderfleet/tender/test/harness"
	"github.com/tenderfleet/tender/test/simulated"
)

// gateSeconds is the limit for a stage's start, or a halt, to reach every index.
const gateSeconds = 2

// stagedRollout takes one edit through three stages, of which the last needs approval.
// plainPeak is the manager's peak memory for the same edit with no strategy.
func (f *fleet) stagedRollout(work string, plainPeak float64) {
	strategy := f.createStrategy("stages",
		fleetv1.Stage{Name: "first", UpTo: new(intstr.FromInt(min(5, f.size/20)))},
		fleetv1.Stage{Name: "tenth", UpTo: new(intstr.FromString("10%"))},
		fleetv1.Stage{Name: "all", UpTo: new(intstr.FromString("100%")), Approval: true})
	stages := f.stagesOf(strategy)
	first, tenth, all := stages[0], stages[1], stages[2]
	gate := func(what string, stage []*simulated.Cluster, open func()) {
		go f.profile(f.manager, fmt.Sprintf("stage-of-%d-cpu", len(stage)), "profile?seconds=1")
		seconds := f.timeUntilPublished(len(stage), open)
		f.atMost(fmt.Sprintf("%s%s until a stage of %d can pull it", work, what, len(stage)), "s", seconds, gateSeconds)
	}

	start := time.Now()
	peak := f.peakMiBDuring(f.manager.Process, func() {
		gate("an edit", first, func() { f.sendEdit(strategy.Name) })
		f.idle(f.manager)
		f.pull(first)
		f.idle(f.manager) // The indexes that settle it must not count as the next stage's.
		f.confirm(first[1:])
		time.Sleep(time.Second) // A decision that the other polls have asked for must not shorten the wait.
		gate("the last poll of the stage before", tenth, func() { f.confirm(first[:1]) })

		// The clusters of this stage are slow enough for each of their states to be written.
		f.idle(f.manager)
		f.pull(tenth)
		f.idle(f.manager)
		f.confirm(tenth)
		f.waitPhase(fleetv1.RolloutAwaitingApproval)
		f.idle(f.manager)
		writes, _ := f.atRest(f.waiting)
		f.atMost(fmt.Sprintf("%sAPI writes in %s of awaiting approval", work, f.waiting), "", writes, 0)

		gate("an approval", all, func() { f.manager.Hub.Steer(f, f.edited, fleetv1.ActionApprove) })
		f.pull(all)
		f.confirm(all)
		f.waitPhase(fleetv1.RolloutComplete)
		f.waitApplied()
	})
	f.profile(f.manager, "staged-heap", "heap?gc=1")
	f.say("the manager peaked at %.0f MiB in stages, and at %.0f MiB with no strategy", peak, plainPeak)
	f.atMost(work+"peak memory in stages, as a multiple of that with no strategy", "x", peak/plainPeak, 1.1)
	f.atMost(work+"most status writes for one Cluster in a staged rollout", "", f.mostWritesOfAClusterSince(start), 3)
}

// halt returns the seconds from the report of a failure until no other cluster is offered the revision.
// It takes the worst case: the whole fleet is in one stage, and no other cluster has fetched the offer yet.
func (f *fleet) halt() float64 {
	strategy := f.createStrategy("one-stage")
	f.timeUntilPublished(f.size, func() { f.sendEdit(strategy.Name) })
	failing, others := f.members[0], f.members[1:]
	failing.Failure = "the release is broken"
	go f.profile(f.manager, "halt-cpu", "profile?seconds=1")
	seconds := f.timeUntilPublished(len(others), func() { harness.Must(f, failing.Poll()) })
	f.waitPhase(fleetv1.RolloutHalted)

	sample := others[max(len(others)-100, 0):]
	harness.Parallel(f, len(sample), writers, func(i int) error {
		pinned := func() string { return sample[i].Releases[f.edited.Name].Digest }
		before, err := pinned(), sample[i].Poll()
		if err == nil && pinned() != before {
			err = fmt.Errorf("%s took another revision after the halt", sample[i].Username)
		}
		return err
	})
	return seconds
}

func (f *fleet) createStrategy(name string, stages ...fleetv1.Stage) *fleetv1.RolloutStrategy {
	strategy := &fleetv1.RolloutStrategy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: fleetv1.RolloutStrategySpec{Stages: stages}}
	harness.Must(f, f.manager.Hub.Create(context.Background(), strategy))
	return strategy
}

// stagesOf returns the clusters of each stage. Asking the hub would take a poll for each.
func (f *fleet) stagesOf(strategy *fleetv1.RolloutStrategy) (stages [][]*simulated.Cluster) {
	members, byName := make([]rollout.Member, f.size), map[string]*simulated.Cluster{}
	for i, cluster := range f.members {
		members[i].Name, byName[clusterName(i)] = clusterName(i), cluster
	}
	groups, _ := rollout.Parse(strategy).Assign(members, nil)
	for _, group := range groups {
		var stage []*simulated.Cluster
		for _, member := range group.Counted {
			stage = append(stage, byName[member.Name])
		}
		stages = append(stages, stage)
	}
	return stages
}

// confirm has clusters poll again, which makes their success count.
func (f *fleet) confirm(members []*simulated.Cluster) {
	harness.Parallel(f, len(members), writers, func(i int) error { return members[i].Poll() })
}

// waitPhase waits until the rollout of the last edit is in a phase.
func (f *fleet) waitPhase(phase fleetv1.RolloutPhase) {
	status := metav1.ConditionFalse
	if phase == fleetv1.RolloutComplete {
		status = metav1.ConditionTrue
	}
	f.manager.Hub.WaitCondition(f, f.edited, fleetv1.RolledOutCondition, status, string(phase))
}

func (f *fleet) mostWritesOfAClusterSince(start time.Time) float64 {
	byCluster := map[string]int{}
	for _, write := range f.manager.Hub.Writes(f, f.manager.Namespace) {
		if write.At.After(start) && write.ObjectRef.Resource == "clusters" {
			byCluster[write.ObjectRef.Name]++
		}
	}
	f.writesSince(start) // This logs them by resource.
	return float64(slices.Max(slices.Collect(maps.Values(byCluster))))
}
