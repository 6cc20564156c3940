package rollout

import (
	"cmp"
	"fmt"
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

func (s stageState) empty() bool { return len(s.Counted)+len(s.Uncounted)+len(s.places) == 0 }

func firstByName(a, b *Member) *Member {
	if a == nil || b.Name < a.Name {
		return b
	}
	return a
}

// tally counts the members of one or more stages by their progress.
type tally struct {
	// clusters are the counted members, and selected those of them that are to run the revision.
	clusters, selected, uncounted int
	applied, failed, offline      int
	// doubtful are those of the applied whose success may be out of date, and connectedDoubtful those that could say.
	doubtful, connectedDoubtful int
	// awaited are connected and have not reported on the revision. The first that says what it waits for is firstAwaited.
	awaited, awaitingWindow int
	firstAwaited            *Member
	// due are those of the awaited that wait for neither a window nor their turn, and dueSince is when the first stopped doing so.
	due      int
	dueSince time.Time
}

// tallyOf counts the members of some stages. If the hub has asked them a question, a success counts only as its answer.
func tallyOf(question string, stages ...stageState) (t tally) {
	for _, stage := range stages {
		t.uncounted += len(stage.Uncounted)
		for _, member := range stage.Counted {
			t.add(member, question)
		}
	}
	return t
}

func (t *tally) add(member *Member, question string) {
	if t.clusters++; !member.Deselected {
		t.selected++
	}
	switch {
	case member.Progress == Applied && member.Deselected:
	case member.Progress == Applied && (question == "" || member.Answered == question):
		t.addSuccess(member)
	case member.Progress == Failed:
		t.failed++
	case !member.Connected:
		t.offline++
	case member.Progress != StillFailing:
		t.addAwaited(member)
	}
}

func (t *tally) addSuccess(member *Member) {
	if t.applied++; member.InDoubt || !member.Connected {
		t.doubtful++
	}
	if member.InDoubt && member.Connected {
		t.connectedDoubtful++
	}
}

func (t *tally) addAwaited(member *Member) {
	if t.awaited++; member.Message != "" {
		t.firstAwaited = firstByName(t.firstAwaited, member)
	}
	switch {
	case member.AwaitsWindow:
		t.awaitingWindow++
	case !member.AwaitsTurn:
		if t.due++; t.due == 1 || member.DueSince.Before(t.dueSince) {
			t.dueSince = member.DueSince
		}
	}
}

// share words a part of the clusters.
func (t *tally) share(count int) string {
	if t.clusters == 1 && count == 1 {
		return "its one cluster"
	}
	return fmt.Sprintf("%d of its %d clusters", count, t.clusters)
}

// countStages assigns the members to the strategy's stages, and counts them. A stage keeps its times by its name, so the strategy may be edited meanwhile.
func (d *decider) countStages() {
	strategy, stored := d.in.Strategy, d.Status.Stages
	var groups []Group
	groups, d.Assignment = strategy.Assign(d.in.Members, stored)
	d.Status.Stages = make([]fleetv1.StageStatus, len(groups))
	for i, group := range groups {
		stage := stageState{StageStatus: &d.Status.Stages[i], spec: strategy.Stages[i], Group: group}
		*stage.StageStatus = storedStage(stored, stage.spec.Name)
		t := tallyOf("", stage)
		stage.Name, stage.Clusters = stage.spec.Name, int32(t.clusters)
		stage.Applied, stage.Failed, stage.Offline = int32(t.applied), int32(t.failed), int32(t.offline)
		if d.in.Resumed && stage.PassedAt == nil && stage.AskedAt != nil {
			stage.AskedAt = d.now() // The answers were kept only in memory.
		}
		d.stages = append(d.stages, stage)
	}
}

// storeMembers records the members of the stages that have started. The last stage has all other clusters, so it needs no list.
func (d *decider) storeMembers() {
	for _, stage := range d.stages {
		stage.Members = nil
		if stage.StartedAt != nil && stage.Name != fleetv1.RestStage && d.Status.Phase != fleetv1.RolloutComplete {
			stage.Members = encodeClusters(stage.places)
		}
	}
}

// passes reports whether the started stage at an index passes now. If it does not, the decision says what the stage waits for.
func (d *decider) passes(index int, approved bool) bool {
	stage, judged := &d.stages[index], d.stages[index:index+1]
	if d.Status.PromotedAt != nil && stage.Name == fleetv1.RestStage {
		judged = d.stages // A promotion makes one stage of them all.
	}
	t := tallyOf(questionOf(stage.AskedAt), judged...)
	wait := func(stalled bool, format string, args ...any) bool {
		d.enter(fleetv1.RolloutProgressing, "revision %d is in the stage %s: %s", d.Status.Revision, stage.Name, fmt.Sprintf(format, args...))
		if stalled && !d.in.Stale {
			d.Reason, d.Message = fleetv1.StalledReason, d.Message+"; to go on regardless, run `tenderctl rollout approve`"
		}
		return stalled && approved
	}
	// An approval that ends a halt does not also pass over the clusters that the halt kept waiting.
	overdue := func() bool {
		return t.due > 0 && d.elapsed(cmp.Or(stage.AskedAt, stage.StartedAt), stallAfter) &&
			d.elapsed(&metav1.Time{Time: t.dueSince}, stallAfter) && d.in.Status.Phase == fleetv1.RolloutProgressing
	}
	needed := min(max(d.in.Strategy.minApplied.roundedUp(t.selected), 1), t.selected)
	switch {
	case d.in.StableIsLost && d.Status.PromotedAt == nil:
		return wait(true, "the stable revision %d is missing, so the hub cannot tell which clusters lose the release: restore it", d.Status.Stable)
	case t.clusters+t.uncounted == 0 && stage.empty():
		// A Cluster that was labelled just before the edit may not be among the members yet.
		return !d.in.Stale || wait(false, "waiting to see whether it has any clusters")
	case t.clusters+t.uncounted == 0:
		return wait(true, "all of its clusters (%d) have been deleted or have left it", len(stage.places))
	case t.clusters == 0:
		return wait(true, "all of its clusters (%d) are paused, held, outranked or have never joined", t.uncounted)
	case t.firstAwaited != nil && t.awaitingWindow == t.awaited && !d.in.Stale:
		passed := wait(d.in.Status.Phase == fleetv1.RolloutProgressing, "waiting for the window of %s; %s: %s",
			t.share(t.awaited), t.firstAwaited.Name, t.firstAwaited.Message)
		d.Reason = fleetv1.AwaitingWindowReason
		return passed
	case t.firstAwaited != nil:
		return wait(overdue(), "waiting for %s; %s: %s", t.share(t.awaited), t.firstAwaited.Name, t.firstAwaited.Message)
	case t.awaited > 0 && stage.AskedAt != nil:
		return wait(overdue(), "waiting for %s to check the release again", t.share(t.awaited))
	case t.awaited > 0 || d.in.Stale:
		return wait(overdue(), "waiting for %s to report, and to be heard from again", t.share(t.awaited))
	case t.selected == 0:
		return d.nothingLeftFrom(index+1) || wait(true, "the revision selects none of its clusters, so none of them has tested it")
	case t.applied < needed:
		return wait(true, "%d of its %d clusters have applied it and minApplied needs %d, but %d are offline and %d fail",
			t.applied, t.selected, needed, t.offline, max(t.selected-t.applied-t.offline, 0))
	case stage.AskedAt != nil:
		return true
	case stage.spec.Soak > 0:
		if stage.SoakStartedAt = cmp.Or(stage.SoakStartedAt, d.now()); !d.elapsed(stage.SoakStartedAt, stage.spec.Soak) {
			return wait(false, "it soaks until %s", d.RecheckAt.UTC().Format(time.RFC3339))
		}
	case t.connectedDoubtful == 0 && t.applied-t.doubtful >= needed:
		return true
	}
	stage.AskedAt = d.now()
	return d.passes(index, false)
}

// questionOf returns the text that stands for the question which the hub asked at a moment. It is empty for nil.
func questionOf(askedAt *metav1.Time) string {
	if askedAt == nil {
		return ""
	}
	return askedAt.UTC().Format(time.RFC3339)
}
