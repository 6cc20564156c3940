package plan

import (
	"cmp"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Action is what a cluster's index says about a release.
type Action string

// The actions.
const (
	// Pin tells the cluster to run the content.
	Pin Action = "Pin"
	// KeepOrInstall leaves the release as it is on a machine that has it. Any other installs the content.
	KeepOrInstall Action = "KeepOrInstall"
	// Keep leaves the release as it is, and installs nothing.
	Keep Action = "Keep"
	// Remove tells the cluster to prune the release's objects.
	Remove Action = "Remove"
	// Omit leaves the release out of the index, which is full.
	Omit Action = "Omit"
)

// Commands reports whether the action tells a cluster what to run, whatever it has.
func (a Action) Commands() bool { return a == Pin || a == Remove }

// Decision is one entry of a cluster's index.
type Decision struct {
	// Release is the release's name, and SyncedObject names the SyncedObject that supplies or removes it.
	Release, SyncedObject string
	Action                Action
	// Content is what the Action is about. Under Keep it is not offered, and may be unknown.
	Content
	// Why says why that is not the goal, or why the goal is not offered.
	Why Why
	// Removal is set under Remove, and under Keep for a removal that is held.
	Removal Removal
	// Helm is what the cluster may have of the release under Helm, once it has this index. It is nil if that is nothing.
	Helm *fleetv1.HelmStatus
	// Recheck, if it is set, has the cluster check the health of a chart's workloads, and again whenever it changes.
	Recheck string
	Pacing
}

// Pacing is how a RolloutStrategy, a ramp or a restore bears on a Decision.
type Pacing struct {
	// Staged says that the SyncedObject follows one.
	Staged bool
	// Promoted says that the offer is exempt from the cluster's window.
	Promoted bool
	// PromotedGoal is the digest of the goal, if that was promoted and still has to wait, as for a dependency.
	PromotedGoal string
	// RecheckAt is when a window opens or closes that matters to the release. It is zero if there is none.
	RecheckAt time.Time
	// Stable is the SyncedObject's stable revision. Question is set while the rollout asks the cluster to check the release again.
	Stable   int32
	Question string
	// KeptAt is set while the hub may have been restored, and leaves the release as it is. It identifies the SyncedObject's spec.
	KeptAt string

	// Ramped says that a change with no revision ramps up. Input is the cause of such a change, if the cluster has yet to get it.
	Ramped bool
	Input  fleetv1.ChangedInput
	// Wants is the digest for which the cluster awaits its turn.
	Wants string
}

// Plan is what a cluster's index says.
type Plan struct {
	// Decisions are sorted by the releases' names.
	Decisions []Decision
	// Shared has a line for each object that is in several of the releases, as Flux names it in an event.
	Shared string
	// OrphanedCharts names the HelmReleases that the cluster is to suspend.
	OrphanedCharts []string
}

// Decide returns what a cluster is offered now.
func Decide(in Input) Plan {
	goals := in.goals()
	intents := in.intents(goals)
	sharing := share(intents, func(i *intent) (string, *Content) { return i.goal.Release, &i.content })
	plan := Plan{Decisions: make([]Decision, len(goals)), Shared: sharing.names}
	contents, turns := make([]Content, len(goals)), make([]turn, len(goals))
	for i := range intents {
		contents[i] = intents[i].content.withMarks(sharing.marks[i])
		turns[i] = in.turnOf(&intents[i], &contents[i])
	}
	behindStoppedRamps(turns, sharing.partners, goals)
	for i := range intents {
		plan.Decisions[i] = in.decide(&intents[i], contents[i], sharing.conflicts[i], turns[i])
		in.handOver(&plan.Decisions[i], intents)
	}
	plan.OrphanedCharts = in.orphanedCharts(plan.Decisions)
	return plan
}

// decide makes the Decision about one release. content is the intent's with its shared objects marked, and conflict is any that it has.
func (in *Input) decide(intent *intent, content Content, conflict Why, turn turn) Decision {
	d := Decision{Release: intent.goal.Release, SyncedObject: intent.goal.SyncedObject, Content: content, Why: intent.why, Pacing: intent.pacing}
	if content.Empty {
		d.Removal = intent.goal.Removal
	}
	d.Ramped, d.Input = turn.ramped, turn.input
	switch {
	case intent.why.Reason == fleetv1.ReleaseOverLimit:
		d.Action = Omit
	case intent.stance == leave:
		d.Action = Keep
	case intent.stance == install:
		d.Action = KeepOrInstall
	case conflict.Holds() && intent.pacing.Staged && !intent.why.Waits():
		d.Action, d.Promoted = Keep, false
		d.Why = because(fleetv1.ReleaseAwaitingOtherRelease, "waiting for the rollout of another release, because %s", conflict.Message)
	case !in.mayPin(intent, &content):
		d.Action = KeepOrInstall
		d.Why = cmp.Or(intent.why, because(fleetv1.ReleaseAwaitingOtherRelease,
			"waiting for the rollout of another release that has some of the same objects"))
	case turn.why.Waits():
		d.Action, d.Why, d.Wants = turn.meanwhile, turn.why, turn.digest
	case content.Empty:
		d.Action = Remove
	default:
		d.Action = Pin
	}
	// The status is what remembers a stop, so that comes before any other wait.
	if turn.why.Reason == fleetv1.ReleaseRampStopped && !d.Why.Holds() {
		d.Why = turn.why
	}
	return d
}

// mayPin reports whether the index may tell the cluster to run an intent's final content.
func (in *Input) mayPin(intent *intent, content *Content) bool {
	if intent.stance == change {
		return true
	}
	known, version := in.Known(intent.goal.Release), in.versionOf(content)
	unchanged := known.HasOnly(version)
	// An earlier revision stays pinned if it was, and is pinned anew only to make a change.
	wasPinned := known.Exact && known.Offered.SameContent(version)
	switch intent.stance {
	case confirm:
		return unchanged
	case refreshEarlier:
		return !unchanged || wasPinned
	default:
		return unchanged && wasPinned
	}
}
