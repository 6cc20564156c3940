package plan

import (
	"cmp"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// The KeptAt of a release whose SyncedObject is gone or invalid, and of one whose source has yet to be read.
const (
	unknownSpec = "unknown"
	awaitedSpec = "awaited"
)

// guardRestore keeps a hub that may have been restored from moving a cluster back. The cluster keeps what it has until it reports
// something that the hub can explain, or turns out to lack the release, or until a person edits, deletes or promotes
// the SyncedObject.
func (in *Input) guardRestore(intended intent) intent {
	if in.Known == nil {
		return intended
	}
	goal := intended.goal
	known := in.Known(goal.Release)
	if !known.Suspected {
		return intended
	}
	spec, changed := in.specSince(goal, &known)
	_, r := in.find(goal.SyncedObject)
	if changed || known.Absent || in.isPromoted(goal.Release, r, &known) || in.explains(goal, &known) {
		return intended
	}

	kept := intended
	kept.pacing.KeptAt, kept.pacing.Promoted, kept.stance = spec, false, min(intended.stance, install)
	if kept.content.Empty {
		kept.stance = leave
	}
	last := cmp.Or(in.previous(goal.Release), &fleetv1.ReleaseStatus{})
	switch {
	case intended.why.Holds():
	case known.Report != rollout.NoReport, last.Obstacle() == fleetv1.ReleaseUnexplained:
		kept.why = Why{fleetv1.ReleaseUnexplained, "the cluster runs something that the hub has no record of, as after a restore from an older " +
			"backup: bring the SyncedObject up to date, or run `tenderctl rollout promote` to deliver it as it is"}
	case kept.content.Empty, last.Reason == fleetv1.ReleaseAwaitingReport, intended.stance > install && differs(&known, in.versionOf(&goal.Content)):
		kept.why = cmp.Or(intended.why, Why{fleetv1.ReleaseAwaitingReport,
			"waiting for the cluster to report what it runs, because the hub may have been restored"})
	}
	return kept
}

// differs reports whether a version is not what the cluster has, or else not what it was offered last.
func differs(known *rollout.Known, version rollout.Version) bool {
	last := cmp.Or(known.Has, known.Offered)
	return last != nil && !last.SameContent(version)
}

// specSince identifies the spec of a goal's SyncedObject, and reports whether a person has changed that since the restore.
// A SyncedObject that appears, or that takes the release over, may be one more part of the restore.
func (in *Input) specSince(goal *Goal, known *rollout.Known) (spec string, changed bool) {
	source, _ := in.find(goal.SyncedObject)
	last := in.previous(goal.Release)
	switch {
	case goal.Removal == Deleted:
		return unknownSpec, last == nil || last.State != fleetv1.ReleaseRemoving
	case source != nil && source.AwaitsSource:
		return cmp.Or(known.KeptAt, awaitedSpec), false
	case source == nil || source.Err != nil:
		return cmp.Or(known.KeptAt, unknownSpec), false
	}
	return source.SpecHash(), last != nil && last.SyncedObject == source.Name && keptAtAnother(known, source)
}

// keptAtAnother reports whether the release was kept while its SyncedObject had another spec. A source that comes back is no edit.
func keptAtAnother(known *rollout.Known, source *render.Source) bool {
	return known.KeptAt != "" && known.KeptAt != awaitedSpec && known.KeptAt != source.SpecHash()
}

// explains reports whether the cluster has reported a version that the hub knows, or can render from today's inputs.
func (in *Input) explains(goal *Goal, known *rollout.Known) bool {
	has := known.Has
	switch {
	case known.Report == rollout.NoReport:
		return false
	case known.Report == rollout.Expected, has.SameContent(in.versionOf(&goal.Content)), goal.Objects != nil && goal.Rendered() == known.Rendered:
		return true
	case known.Report == rollout.Foreign || has.Number == 0:
		return false
	}
	own := in.renderRevision(has.SyncedObject, has.Number)
	return own.Objects != nil && own.Rendered() == known.Rendered
}
