package plan

import (
	"cmp"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// turn is how a ramp, or maxConcurrent, bears on a release's final content.
type turn struct {
	// exempt says that the change never waits, although it ramps.
	ramped, exempt bool
	input          fleetv1.ChangedInput
	// why is zero if the cluster may be told to run the content. Otherwise it gets meanwhile, and waits for a turn for digest.
	why       Why
	meanwhile Action
	digest    string
}

// turnOf says whether a cluster has to let others change first.
func (in *Input) turnOf(intent *intent, content *Content) turn {
	release := intent.goal.Release
	source, r := in.find(intent.goal.SyncedObject)
	if in.Gate == nil || r == nil || source.Deleting || r.Strategy == nil && !r.Generated() {
		return turn{}
	}
	known, version := in.Known(release), in.versionOf(content)
	if known.Has.SameContent(version) {
		return turn{ramped: true}
	}
	t := turn{ramped: true, input: in.changedInput(intent, content, version, &known), meanwhile: KeepOrInstall, digest: version.Digest}
	if content.Empty || t.input == "" && (known.Has == nil || known.Has.Empty) {
		t.meanwhile = Keep
	}
	// A rollback, and the first contact, bring today's inputs too. They are exempt only if none of those has yet to prove itself.
	if t.input == "" && (known.FirstContact || intent.pacing.Promoted || !r.Strategy.LimitsConcurrency()) {
		return t
	}
	undoes := slices.ContainsFunc(known.Ran[:], func(ran *rollout.Version) bool { return ran.SameContent(version) })
	promoted := in.isPromoted(release, r, &known) || known.PromotedGoal != "" && known.PromotedGoal == version.Digest
	if t.exempt = undoes || known.StopsRamp || promoted; t.exempt {
		return t
	}

	switch gate := in.gateOf(release); {
	case t.input != "" && gate.Stop != "":
		t.why = Why{fleetv1.ReleaseRampStopped, gate.Stop}
	case gate.Turn == version.Digest, known.Pinned && known.Offered.SameContent(version):
	case t.input != "":
		t.why = Why{fleetv1.ReleaseAwaitingTurn, "waiting for its turn: one cluster gets a change with no revision first, and each success lets two more in"}
	default:
		t.why = Why{fleetv1.ReleaseAwaitingTurn, "waiting for its turn, because maxConcurrent limits how many clusters change at once"}
	}
	return t
}

// gateOf returns what a release's ramp says. Until that has looked at its clusters, a ramp that had stopped stays so.
func (in *Input) gateOf(release string) ramp.Gate {
	gate := in.Gate(release)
	if last := in.previous(release); !gate.Decided && last != nil && last.Obstacle() == fleetv1.ReleaseRampStopped {
		gate.Stop = cmp.Or(last.Waiting, last.Message)
	}
	return gate
}

// changedInput names the input that makes content differ from what the cluster has. It is empty for a first delivery, and for
// a new revision, unless that would also bring a change of an input that the cluster has yet to apply.
func (in *Input) changedInput(intent *intent, content *Content, version rollout.Version, known *rollout.Known) fleetv1.ChangedInput {
	source, r := in.find(intent.goal.SyncedObject)
	has, offered := known.Has, known.Offered
	switch {
	case has == nil && r.Generated() && keptAtAnother(known, source) && !known.Absent:
		return fleetv1.ChangedSettings // It may have the release, and has not said so since a restore.
	case has == nil || has.Empty:
		return known.Outstanding
	case content.Empty && in.leftByLabels(has):
		return fleetv1.ChangedLabels
	case content.Empty:
		return ""
	case content.Objects == nil:
		return known.Outstanding
	case has.SyncedObject != version.SyncedObject && !r.Unfinished() && !intent.pacing.Promoted:
		// No rollout takes the cluster to this SyncedObject.
		if in.leftByLabels(has) {
			return fleetv1.ChangedLabels
		}
		return cmp.Or(known.Outstanding, known.Changed, fleetv1.ChangedOther)
	case r.Generated() && !content.Source.VariesByCluster():
		return fleetv1.ChangedSettings
	}
	// The cluster may have yet to report on its revision, and then the last offer shows whether an input has changed.
	offerChanges := offered.Is(version.SyncedObject, version.Number) && offered.Digest != "" && !offered.SameContent(version)
	switch {
	case !r.Generated() && !has.Is(version.SyncedObject, version.Number) && !offerChanges,
		known.Outstanding != "" && (known.Changed == fleetv1.ChangedOther || offered.SameContent(version)):
		return known.Outstanding
	case content.Source.CopiesSecrets():
		return cmp.Or(known.Changed, fleetv1.ChangedSecret)
	}
	return cmp.Or(known.Changed, fleetv1.ChangedOther)
}

// leftByLabels reports whether the very revision that the cluster has no longer selects it.
func (in *Input) leftByLabels(has *rollout.Version) bool {
	_, r := in.find(has.SyncedObject)
	return r != nil && r.Selectors[has.Number].Match(in.Cluster) == render.No
}

// behindStoppedRamps keeps a change of an input from reaching the cluster through an object that is also in a release whose ramp has stopped.
func behindStoppedRamps(turns []turn, partners map[int][]int, goals []Goal) {
	for i, others := range partners {
		at := slices.IndexFunc(others, func(other int) bool { return turns[other].why.Reason == fleetv1.ReleaseRampStopped })
		if t := &turns[i]; at >= 0 && t.input != "" && !t.exempt && t.why.Reason != fleetv1.ReleaseRampStopped {
			t.digest = ""
			t.why = because(fleetv1.ReleaseAwaitingOtherRelease, "waiting for the release %s, which has some of the same objects, and whose ramp has stopped",
				goals[others[at]].Release)
		}
	}
}
