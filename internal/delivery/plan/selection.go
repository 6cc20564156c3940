package plan

import (
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// winners has the Source that supplies each of a cluster's releases, by the release's name.
type winners map[string]*render.Source

// winners picks, for each release, the Source with the highest priority among those that want the cluster.
func (in *Input) winners() winners {
	won := make(winners, len(in.Sources))
	for _, source := range in.Sources {
		if rival := won[source.Release]; !source.Deleting && in.wants(source) && (rival == nil || source.Outranks(rival)) {
			won[source.Release] = source
		}
	}
	for i, source := range in.Sources {
		switch rival := won[source.Release]; {
		case source.Deleting:
		case in.mayStepIn(source, rival) && in.stillSelects(source):
			won[source.Release] = source
		case source.Match(in.Cluster) == render.Unknown:
			// An invalid selector may have been meant for this cluster, which must not fall back to a Source with a lower priority.
			if rival != nil && in.displaces(source, rival) {
				won[source.Release] = source
			}
		case rival == nil && in.Rollouts != nil && in.Rollouts[i].RolledBack() && source.Selects(in.Cluster):
			// A rollback never empties a release. A cluster that only the rolled back revision selects keeps it.
			won[source.Release] = source
		}
	}
	return won
}

// wants reports whether a Source selects the cluster, or may not let go of it yet.
func (in *Input) wants(source *render.Source) bool {
	_, r := in.find(source.Name)
	switch {
	case in.goalSelects(source, r) == render.Yes, in.unsure(source, r) && in.suppliedLast(source):
		return true
	case r != nil && r.RolledBack() && source.Selects(in.Cluster):
		return false // Only the rolled back revision selects the cluster, so any other Source comes first.
	}
	return in.whyStays(source, r) != Why{}
}

// unsure reports whether a Source cannot tell which clusters it has lost. An invalid or paused edit has no effect, so it does not tell.
func (in *Input) unsure(source *render.Source, r *rollout.Rollout) bool {
	return in.goalSelects(source, r) == render.Unknown || source.Err != nil || source.Paused
}

// mayStepIn reports whether a release is about to be removed or to change hands, and this Source comes before the rival, which may be nil.
func (in *Input) mayStepIn(source, rival *render.Source) bool {
	last := in.previous(source.Release)
	switch {
	case in.Rollouts == nil, rival != nil && !in.displaces(source, rival):
		return false
	case last == nil:
		return rival != nil && in.Known(source.Release).FirstContact // After a restore, the cluster may have it from this Source.
	}
	return last.SyncedObject != source.Name && last.State != fleetv1.ReleaseRemoving
}

// displaces reports whether a Source outranks a rival that does not supply the cluster yet.
func (in *Input) displaces(source, rival *render.Source) bool {
	return source.Outranks(rival) && !in.suppliedLast(rival)
}

// stillSelects reports whether an earlier revision may select the cluster, and the edit since then has not taken effect on it.
func (in *Input) stillSelects(source *render.Source) bool {
	_, r := in.find(source.Name)
	unsure := in.unsure(source, r)
	if !unsure && !r.Unfinished() {
		return false
	}
	selected, _ := in.selectedEarlier(source, r)
	return selected == render.Unknown || selected == render.Yes && (unsure || !r.RolledBack() && in.stage(r).Waits())
}

// goalSelects says whether the cluster is selected by the revision that a Source's clusters are meant to end up with.
func (in *Input) goalSelects(source *render.Source, r *rollout.Rollout) render.Answer {
	if r != nil && r.RolledBack() {
		return r.StableSelects(in.Cluster)
	}
	return source.Match(in.Cluster)
}

// whyStays says why a cluster that is no longer selected keeps a release for now. Losing a release is a change like any other:
// it waits for the cluster's window and, if an edit of the selector is the cause, for the cluster's stage.
func (in *Input) whyStays(source *render.Source, r *rollout.Rollout) Why {
	if last := in.previous(source.Release); r == nil || r.Strategy == nil || last == nil || last.SyncedObject != source.Name {
		return Why{}
	}
	known := in.Known(source.Release)
	switch {
	case known.HasNothingToLose():
		return Why{}
	case source.Paused:
		return Why{fleetv1.ReleasePaused, "the SyncedObject is paused"} // This also stops a removal that the cluster has not fetched yet.
	case r.Unfinished():
		selected, unreadable := in.selectedEarlier(source, r)
		if selected == render.Unknown {
			return unreadable
		}
		if stage := in.stage(r); selected == render.Yes && stage.Waits() {
			return stage
		}
	}
	if r.PromotedAt.After(known.PlannedAt) || known.Promoted && known.Offered.Empty {
		return Why{}
	}
	closed, _ := in.window(r.Strategy)
	return closed
}

// selectedEarlier says whether a revision that the cluster may be on selects it. If none does, it has left by its own labels.
// If that is unknown, it also says which revision cannot be read.
func (in *Input) selectedEarlier(source *render.Source, r *rollout.Rollout) (render.Answer, Why) {
	numbers := []int32{r.Stable}
	if has := in.Known(source.Release).Has; has != nil && has.SyncedObject == source.Name && has.Number > r.Stable {
		numbers = append(numbers, has.Number)
	}
	selected := r.SelectedEarlier(in.Cluster)
	for _, number := range numbers {
		if number == 0 {
			continue
		}
		revision := in.revision(source.Name, number)
		if revision == nil {
			return render.Unknown, because(fleetv1.ReleaseRevisionUnreadable,
				"revision %d cannot be read, so the hub cannot tell whether it selects the cluster: restore it, or edit the SyncedObject", number)
		}
		selected = selected || revision.Selects(in.Cluster)
	}
	return render.AnswerOf(selected), Why{}
}

// suppliedLast reports whether the cluster's last index had the release from this Source.
func (in *Input) suppliedLast(source *render.Source) bool {
	last := in.previous(source.Release)
	return last != nil && last.SyncedObject == source.Name && last.State != fleetv1.ReleaseRemoving
}
