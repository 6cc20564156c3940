package plan

import (
	"cmp"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/ramp"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// turn is how a ramp, or maxConcurrent, bears on a release's final content.
type turn struct {
	ramped bool
	input  fleetv1.ChangedInput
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
	t := turn{ramped: true, input: changedInput(content, version, r, &known), meanwhile: KeepOrInstall, digest: version.Digest}
	if content.Empty || known.Has == nil || known.Has.Empty {
		t.meanwhile = Keep
	}
	undoes := slices.ContainsFunc(known.Ran[:], func(ran *rollout.Version) bool { return ran.SameContent(version) })
	exempt := known.FirstContact || undoes || known.StopsRamp || intent.pacing.Promoted || in.isPromoted(release, r, &known)
	if exempt || t.input == "" && !r.Strategy.LimitsConcurrency() {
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
	switch last := in.previous(release); {
	case gate.Decided || last == nil:
	case last.Reason == fleetv1.ReleaseRampStopped:
		gate.Stop = last.Message
	case last.BlockedBy == fleetv1.ReleaseRampStopped:
		gate.Stop = last.Waiting
	}
	return gate
}

// changedInput names the input that makes content differ from what the cluster has. It is empty for a first delivery, and for
// a new revision, unless that would also bring a change of an input that is still outstanding.
func changedInput(content *Content, version rollout.Version, r *rollout.Rollout, known *rollout.Known) fleetv1.ChangedInput {
	has := known.Has
	switch {
	case has == nil || has.Empty || content.Empty:
		return ""
	case content.Objects == nil, !has.Is(version.SyncedObject, version.Number) && (!r.Generated() || has.SyncedObject != version.SyncedObject):
		return known.Outstanding
	case r.Generated() && !content.Source.VariesByCluster():
		return fleetv1.ChangedSettings
	case known.Outstanding != "" && (known.Changed == fleetv1.ChangedOther || known.Offered.SameContent(version)):
		return known.Outstanding
	case content.Source.CopiesSecrets():
		return cmp.Or(known.Changed, fleetv1.ChangedSecret)
	}
	return cmp.Or(known.Changed, fleetv1.ChangedOther)
}
