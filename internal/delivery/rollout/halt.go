package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// failures sums up a rollout's members, for the failure budget.
type failures struct {
	// clusters have failed on the revision, and have not applied it since. failing are those that are members and still fail.
	clusters, failing clusterSet
	offered           int
	// healed says that one of them has just applied it, or has returned from its silence.
	healed bool
	// first is the failing member with the first name.
	first *Member
}

// countFailures counts over all stages. A cluster that is held, paused or deleted after it has failed still counts.
func (d *decider) countFailures() {
	f := failures{clusters: decodeClusters(d.Status.FailedClusters), failing: clusterSet{}}
	for i := range d.in.Members {
		member := &d.in.Members[i]
		if member.Progress == Failed || member.Progress != NotOffered && !member.Uncounted {
			f.offered++
		}
		switch {
		case member.Progress == Failed:
			f.add(member)
		case len(f.clusters) == 0 || d.in.Stale:
		case member.Progress == Applied && !member.Deselected && !member.InDoubt:
			f.heal(member.id())
			f.heal(member.silentID())
		case member.Connected && !member.InDoubt:
			f.heal(member.silentID())
		}
	}
	d.failures, d.Status.FailedClusters = f, encodeClusters(f.clusters)
	// A failure that has healed gives its allowance back, or the allowance would hide a new one.
	d.Status.AcceptedFailures = min(d.Status.AcceptedFailures, int32(len(f.clusters)))
}

func (f *failures) add(member *Member) {
	id := member.id()
	if member.Silent && !f.clusters.Has(id) {
		id = member.silentID()
	}
	f.clusters.Delete(member.silentID()).Insert(id)
	f.failing.Insert(id)
	f.first = firstByName(f.first, member)
}

func (f *failures) heal(id uint32) {
	f.healed = f.healed || f.clusters.Has(id)
	f.clusters.Delete(id)
}

// inheritHalt halts a new revision at once if its objects have halted a rollout before.
// The clusters that failed can end that halt only if it was the last revision's.
func (d *decider) inheritHalt() {
	status := &d.Status
	if len(status.Stages) > 0 || status.Phase != fleetv1.RolloutProgressing {
		return
	}
	at := slices.Index(status.FailedContent, d.in.Content)
	if at >= 0 && d.in.Strategy != nil {
		status.Phase = fleetv1.RolloutHalted
	}
	if at < 0 || at < len(status.FailedContent)-1 {
		status.FailedClusters = nil
	}
}

// recordContent adds the revision's objects to those that have halted a rollout, or takes them out.
func (d *decider) recordContent(failed bool) {
	const remembered = 10
	contents := slices.DeleteFunc(d.Status.FailedContent, func(content string) bool { return content == d.in.Content })
	if failed {
		contents = append(contents, d.in.Content)
	}
	d.Status.FailedContent = contents[max(len(contents)-remembered, 0):]
}

// resume goes on at a person's request, and accepts the failures that they could see.
func (d *decider) resume(promoted bool) {
	status := &d.Status
	if status.Phase == fleetv1.RolloutRolledBack {
		d.failures.clusters = d.failures.failing // The others have returned to the stable revision, and are tried again.
	}
	for i := range d.stages {
		switch stage := &d.stages[i]; {
		case promoted:
			stage.StartedAt = cmp.Or(stage.StartedAt, d.now())
			if i < len(d.stages)-1 {
				stage.PassedAt = cmp.Or(stage.PassedAt, d.now())
			}
		case status.Phase == fleetv1.RolloutRolledBack:
			stage.StartedAt, stage.SoakStartedAt, stage.AskedAt, stage.PassedAt, status.PromotedAt = nil, nil, nil, nil, nil
		}
	}
	status.Phase, status.AcceptedFailures = fleetv1.RolloutProgressing, int32(len(d.failures.clusters))
	status.FailedClusters = encodeClusters(d.failures.clusters)
}

// haltsOrStaysHalted halts a rollout that is over its failure budget, ends a halt whose failures have healed, and rolls back one that has lasted too long.
func (d *decider) haltsOrStaysHalted() bool {
	status, strategy := &d.Status, d.in.Strategy
	budget := strategy.MaxFailed(d.failures.offered) + int(status.AcceptedFailures)
	if len(d.failures.clusters) <= budget && (status.Phase != fleetv1.RolloutHalted || d.failures.healed) {
		status.HaltedAt = nil
		d.recordContent(false)
		return false
	}

	status.Phase, status.HaltedAt = fleetv1.RolloutHalted, cmp.Or(status.HaltedAt, d.now())
	d.recordContent(true)
	for _, stage := range d.stages {
		if stage.PassedAt == nil {
			stage.SoakStartedAt, stage.AskedAt = nil, nil
		}
	}
	if strategy.rollbackAfter != nil && d.elapsed(status.HaltedAt, strategy.rollbackAfter.Duration) {
		status.Phase = fleetv1.RolloutRolledBack
	}
	return true
}

// explainStop says why a rollout is halted or rolled back, and how to go on.
func (d *decider) explainStop() {
	status := &d.Status
	if at := slices.IndexFunc(d.stages, func(stage stageState) bool { return stage.PassedAt == nil }); at >= 0 {
		status.Stage = d.stages[at].Name
	}
	if status.Phase == fleetv1.RolloutRolledBack {
		how, result := "was rolled back", "no earlier revision has run, so its clusters keep what they have"
		if status.HaltedAt != nil {
			how = "was rolled back after it halted"
		}
		if target := RollbackTarget(status); target > 0 {
			result = fmt.Sprintf("its clusters return to revision %d", target)
		}
		d.enter(status.Phase, "revision %d %s; %s; edit the SyncedObject, or try again with `tenderctl rollout approve`", status.Revision, how, result)
		return
	}

	cause := "its objects have halted a rollout before, and no report shows that those failures have healed"
	if f := &d.failures; f.first != nil {
		cause = fmt.Sprintf("it failed on %d of the %d clusters that were offered it; %s: %s", len(f.failing), f.offered, f.first.Name, f.first.Message)
	} else if len(f.clusters) > 0 {
		cause = fmt.Sprintf("the clusters on which these objects failed (%d) have not applied them since, or have left the rollout", len(f.clusters))
	}
	next := "edit the SyncedObject, or run `tenderctl rollout abort` or `tenderctl rollout approve`"
	if !d.RecheckAt.IsZero() {
		next = "it is rolled back at " + d.RecheckAt.UTC().Format(time.RFC3339) + " unless it heals"
	}
	d.enter(status.Phase, "revision %d is halted, because %s; %s", status.Revision, cause, next)
}
