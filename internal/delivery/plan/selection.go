package plan

import (
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// winners has the Source that supplies each of a cluster's releases, sorted by the release's name.
type winners []*render.Source

func (w winners) find(release string) (at int, found bool) {
	return slices.BinarySearchFunc(w, release, func(s *render.Source, release string) int { return strings.Compare(s.Release, release) })
}

// winners picks, for each release, the Source with the highest priority among those that want the cluster.
func (in *Input) winners() winners {
	won := make(winners, 0, len(in.Sources))
	for _, source := range in.Sources {
		if source.Deleting || !in.wants(source) {
			continue
		}
		if at, contested := won.find(source.Release); !contested {
			won = slices.Insert(won, at, source)
		} else if source.Outranks(won[at]) {
			won[at] = source
		}
	}
	for i, source := range in.Sources {
		switch {
		case source.Deleting:
		case source.HasInvalidSelector():
			// An invalid selector may have been meant for this cluster, which must not fall back to a Source with a lower priority.
			if at, contested := won.find(source.Release); contested && source.Outranks(won[at]) && !in.suppliedLast(won[at]) {
				won[at] = source
			}
		case in.Rollouts != nil && in.Rollouts[i].RolledBack() && source.Selects(in.Cluster):
			// A rollback never empties a release. A cluster that only the rolled back revision selects keeps it, unless another Source takes over.
			if at, contested := won.find(source.Release); !contested {
				won = slices.Insert(won, at, source)
			}
		}
	}
	return won
}

// wants reports whether a Source selects the cluster, or may not let go of it yet.
func (in *Input) wants(source *render.Source) bool {
	// An invalid or paused edit has no effect, so the Source keeps its clusters even if its selector no longer matches them.
	if (source.Err != nil || source.Paused) && in.suppliedLast(source) {
		return true
	}
	r := in.rolloutOf(source.Name)
	return in.goalSelects(source, r) || in.whyStays(source, r) != ""
}

// goalSelects reports whether the cluster is selected by the revision that a Source's clusters are meant to end up with.
func (in *Input) goalSelects(source *render.Source, r *rollout.Rollout) bool {
	if r != nil && r.RolledBack() {
		return r.Selectors[r.Stable].Selects(in.Cluster)
	}
	return source.Selects(in.Cluster)
}

// whyStays says why a cluster that is no longer selected keeps a release for now. Losing a release is a change like any other:
// it waits for the cluster's window and, if an edit of the selector is the cause, for the cluster's stage.
func (in *Input) whyStays(source *render.Source, r *rollout.Rollout) string {
	if r == nil || r.Strategy == nil {
		return ""
	}
	if last := in.previous(source.Release); last == nil || last.SyncedObject != source.Name {
		return ""
	}
	known := in.Known(source.Release)
	if known.Has != nil && known.Has.Empty || known.Has == nil && known.Offered == nil && known.Withdrawn == nil && !known.InDoubt {
		return "" // The cluster has nothing to lose.
	}
	if source.Paused {
		return "the SyncedObject is paused" // This also stops a removal that the cluster has not fetched yet.
	}
	if r.Unfinished() {
		selected, unknown := in.selectedEarlier(source, r)
		if unknown > 0 {
			return fmt.Sprintf("revision %d cannot be read", unknown)
		}
		if why := r.WhyNotAdmitted(in.Cluster.Name); why != "" && selected {
			return why
		}
	}
	if r.PromotedAt.After(known.PlannedAt) || known.Promoted && known.Offered.Empty {
		return ""
	}
	opening, err := in.opening(r.Strategy)
	if err != nil {
		return err.Error()
	}
	return opening.WhyClosed
}

// selectedEarlier reports whether a revision that the cluster may be on selects it. If none does, it has left by its own labels.
// unknown is the number of such a revision that cannot be read, or 0.
func (in *Input) selectedEarlier(source *render.Source, r *rollout.Rollout) (selected bool, unknown int32) {
	selected = r.SelectedEarlier(in.Cluster)
	numbers := []int32{r.Stable}
	if has := in.Known(source.Release).Has; has != nil && has.SyncedObject == source.Name && has.Number > r.Stable {
		numbers = append(numbers, has.Number)
	}
	for _, number := range numbers {
		if number == 0 {
			continue
		}
		if revision := in.revision(source.Name, number); revision == nil {
			unknown = number
		} else if revision.Selects(in.Cluster) {
			selected = true
		}
	}
	return selected, unknown
}

// suppliedLast reports whether the cluster's last index had the release from this Source.
func (in *Input) suppliedLast(source *render.Source) bool {
	last := in.previous(source.Release)
	return last != nil && last.SyncedObject == source.Name && last.State != fleetv1.ReleaseRemoving
}
