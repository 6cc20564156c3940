package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/flux"
)

// stallAfter is how long a stage waits for its connected clusters before a person may pass it. Each reports at least this often.
const stallAfter = flux.ReportInterval

// stageState is one stage with its members, as a decision sees it.
type stageState struct {
	*fleetv1.StageStatus
	spec Stage
	Group
}

func (s stageState) empty() bool { return len(s.Counted)+len(s.Uncounted) == 0 }

// failures sums up a rollout's members, for the failure budget.
type failures struct {
	offered, failed int
	// inDoubt counts the members of started stages that may have failed unnoticed.
	inDoubt int
	// first is the failed member with the first name.
	first *Member
}

func firstByName(a, b *Member) *Member {
	if a == nil || b.Name < a.Name {
		return b
	}
	return a
}

// tally counts members by their progress.
type tally struct {
	clusters, applied, failed, offline int
	// awaited are connected and have not reported on the revision. The first that says what it waits for is firstAwaited.
	awaited      int
	firstAwaited *Member
	// due are those of the awaited that do not wait for a window, and dueSince is when the first of them stopped waiting for one.
	due      int
	dueSince time.Time
}

func (t *tally) add(members []*Member) {
	for _, member := range members {
		switch t.clusters++; {
		case member.Progress == Applied:
			t.applied++
		case member.Progress == Failed:
			t.failed++
		case !member.Connected:
			t.offline++
		case member.Progress != StillFailing:
			if t.awaited++; member.Message != "" {
				t.firstAwaited = firstByName(t.firstAwaited, member)
			}
			if !member.AwaitsWindow {
				if t.due++; t.due == 1 || member.WindowOpenedAt.Before(t.dueSince) {
					t.dueSince = member.WindowOpenedAt
				}
			}
		}
	}
}

// countStages assigns the members to the strategy's stages, and counts them. A stage keeps its times by its name, so the strategy may be edited meanwhile.
func (d *decider) countStages() {
	strategy, stored := d.in.Strategy, d.Status.Stages
	var groups []Group
	groups, d.Assignment = strategy.Assign(d.in.Members, d.in.Previous)
	d.Status.Stages = make([]fleetv1.StageStatus, len(groups))
	for i, group := range groups {
		stage := stageState{StageStatus: &d.Status.Stages[i], spec: strategy.Stages[i], Group: group}
		if at := slices.IndexFunc(stored, func(s fleetv1.StageStatus) bool { return s.Name == stage.spec.Name }); at >= 0 {
			*stage.StageStatus = stored[at]
		}
		var t tally
		t.add(group.Counted)
		stage.Name, stage.Clusters = stage.spec.Name, int32(t.clusters)
		stage.Applied, stage.Failed, stage.Offline = int32(t.applied), int32(t.failed), int32(t.offline)
		d.stages = append(d.stages, stage)

		// A cluster that is held after it has failed is no longer counted in its stage, but its failure stands.
		for _, member := range slices.Concat(group.Counted, group.Uncounted) {
			switch {
			case member.Progress == Failed:
				d.failures.failed, d.failures.first = d.failures.failed+1, firstByName(d.failures.first, member)
			case member.InDoubt && stage.StartedAt != nil:
				d.failures.inDoubt++
			}
			if member.Progress == Failed || member.Progress != NotOffered && !member.Uncounted {
				d.failures.offered++
			}
		}
	}
}

// passes reports whether a started stage passes now. If it does not, the decision says what the stage waits for.
func (d *decider) passes(stage *stageState, approved bool) bool {
	judged := []stageState{*stage}
	if d.Status.PromotedAt != nil && stage.Name == fleetv1.RestStage {
		judged = d.stages // A promotion makes one stage of them all.
	}
	var t tally
	uncounted := 0
	for _, stage := range judged {
		t.add(stage.Counted)
		uncounted += len(stage.Uncounted)
	}

	wait := func(stalled bool, format string, args ...any) bool {
		d.enter(fleetv1.RolloutProgressing, "revision %d is in the stage %s: %s", d.Status.Revision, stage.Name, fmt.Sprintf(format, args...))
		if stalled && !d.in.Stale {
			d.Reason, d.Message = fleetv1.StalledReason, d.Message+"; to go on regardless, run `tenderctl rollout approve`"
		}
		return stalled && approved
	}
	// An approval that ends a halt does not also pass over the clusters that the halt kept waiting.
	overdue := func() bool {
		return d.elapsed(stage.StartedAt, stallAfter) && d.elapsed(&metav1.Time{Time: t.dueSince}, stallAfter) &&
			d.in.Status.Phase == fleetv1.RolloutProgressing
	}
	switch needed := min(max(d.in.Strategy.minApplied.roundedUp(t.clusters), 1), t.clusters); {
	case d.in.StableIsLost && d.Status.PromotedAt == nil:
		return wait(true, "the stable revision %d is missing, so the hub cannot tell which clusters lose the release: restore it", d.Status.Stable)
	case t.clusters+uncounted == 0:
		// A Cluster that was labelled just before the edit may not be among the members yet.
		return !d.in.Stale || wait(false, "waiting to see whether it has any clusters")
	case t.clusters == 0:
		return wait(true, "all of its clusters (%d) are paused, held, outranked or have never joined", uncounted)
	case t.firstAwaited != nil && t.due == 0 && !d.in.Stale:
		passed := wait(d.in.Status.Phase == fleetv1.RolloutProgressing, "%d of its %d clusters wait for a window; %s: %s",
			t.awaited, t.clusters, t.firstAwaited.Name, t.firstAwaited.Message)
		d.Reason = fleetv1.AwaitingWindowReason
		return passed
	case t.firstAwaited != nil:
		return wait(overdue(), "waiting for %d of its %d clusters; %s: %s",
			t.awaited, t.clusters, t.firstAwaited.Name, t.firstAwaited.Message)
	case t.awaited > 0 || d.in.Stale:
		return wait(overdue(), "waiting for %d of its %d clusters to report, and to be heard from again", t.awaited, t.clusters)
	case t.applied < needed:
		return wait(true, "%d of its %d clusters have applied it and minApplied needs %d, but %d are offline and %d fail",
			t.applied, t.clusters, needed, t.offline, t.clusters-t.applied-t.offline)
	case stage.spec.Soak <= 0:
		return true
	}
	stage.SoakStartedAt = orElse(stage.SoakStartedAt, d.now())
	return d.elapsed(stage.SoakStartedAt, stage.spec.Soak) || wait(false, "it soaks until %s", d.RecheckAt.UTC().Format(time.RFC3339))
}
