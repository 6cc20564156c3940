package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// MaxReleases is the limit on the releases of one cluster.
const MaxReleases = 100

// Why says why a cluster is not offered a release's goal. The zero Why says that nothing stands in the way.
type Why struct {
	Reason  fleetv1.ReleaseReason
	Message string
}

func because(reason fleetv1.ReleaseReason, format string, args ...any) Why {
	return Why{reason, fmt.Sprintf(format, args...)}
}

// Holds reports whether a person has to act before the goal is offered.
func (w Why) Holds() bool { return w.Reason != "" && !w.Waits() }

// Waits reports whether the goal is offered once the cluster's turn has come.
func (w Why) Waits() bool { return w.Reason.IsWait() }

// Removal is the reason for which a cluster is to lose a release.
type Removal string

// The reasons for a removal. Both need the deletionPolicy Delete.
const (
	// Deleted means that the SyncedObject was deleted.
	Deleted Removal = "Deleted"
	// Deselected means that the content's revision does not select the cluster.
	Deselected Removal = "Deselected"
)

// Goal is what is wanted of one release on one cluster.
type Goal struct {
	// Release is the release's name, and SyncedObject names the SyncedObject that supplies or removes it.
	Release, SyncedObject string
	// Content is that of the live spec, or of the stable revision after a rollback. It is empty for a Removal.
	Content
	Removal Removal
	// Hold is the first reason for which the cluster keeps what it has instead.
	Hold Why
}

// Goals returns the goals of a cluster's releases, sorted by name. A release that is not among them leaves the index, and its
// objects stay on the cluster.
func Goals(in Input) []Goal { return in.goals() }

func (in *Input) goals() []Goal {
	in.values = valuesOf(in.Cluster, in.HashKey)
	winners := in.winners()
	goals := slices.Grow(in.unsupplied(winners), len(winners))
	for source := range maps.Values(winners) {
		goals = append(goals, in.supplied(source))
	}
	slices.SortFunc(goals, func(a, b Goal) int { return cmp.Compare(a.Release, b.Release) })
	in.leaveOutExcess(goals)

	graph, sharing := graphOfGoals(goals), share(goals, func(goal *Goal) (string, *Content) { return goal.Release, &goal.Content })
	for i := range goals {
		goal := &goals[i]
		goal.Content = goal.withMarks(sharing.marks[i])
		goal.Hold = cmp.Or(goal.Hold, graph.whyUnmet(goal), sharing.conflicts[i])
	}
	for i, behind := range in.behindHeldDependencies(goals, graph) {
		goals[i].Hold = cmp.Or(goals[i].Hold, behind, in.clusterPause())
	}
	return goals
}

func (in *Input) clusterPause() Why {
	if in.Cluster.Spec.Paused {
		return Why{fleetv1.ReleaseClusterPaused, "the Cluster is paused: set its spec.paused to false"}
	}
	return Why{}
}

// supplied returns the goal of the release that a Source supplies to the cluster.
func (in *Input) supplied(source *render.Source) Goal {
	_, r := in.find(source.Name)
	goal := Goal{Release: source.Release, SyncedObject: source.Name}
	goal.Options = source.Options
	if source.AwaitsSource {
		goal.Hold = because(fleetv1.ReleaseSourceNotReady, "%v", source.Err)
		return goal
	} else if source.Err != nil {
		goal.Hold = because(fleetv1.ReleaseInvalid, "the SyncedObject is invalid: %v", source.Err)
		return goal
	}
	var paused, unrendered Why
	if source.Paused {
		paused = Why{fleetv1.ReleasePaused, "the SyncedObject is paused: set its spec.paused to false"}
	}
	if wanted, revision, unreadable := in.wanted(source, r); wanted == nil {
		unrendered = unreadable
	} else {
		goal.Content, unrendered = in.render(wanted, revision)
	}
	goal.Hold = cmp.Or(paused, unrendered)
	return goal
}

// wanted returns the revision that a Source's clusters are meant to end up with, or says which revision the hub lacks to tell.
func (in *Input) wanted(source *render.Source, r *rollout.Rollout) (*render.Source, rollout.Revision, Why) {
	selected := in.goalSelects(source, r)
	switch {
	case r == nil:
		return source, rollout.Revision{SyncedObject: source.Name}, Why{}
	case r.RolledBack() && selected != render.No:
		return in.revision(source.Name, r.Stable), r.Earlier(source.Name, r.Stable), because(fleetv1.ReleaseRevisionUnreadable,
			"the stable revision %d cannot be read, so there is nothing to roll back to: restore it, or edit the SyncedObject", r.Stable)
	case r.Unfinished() && selected == render.No:
		if _, unreadable := in.selectedEarlier(source, r); unreadable.Holds() {
			return nil, rollout.Revision{}, unreadable
		}
	}
	return source, r.Live(source.Name), Why{}
}

// unsupplied returns the releases that no Source supplies any more, but that stay in the index:
// those that are being removed, and those of a paused Cluster.
func (in *Input) unsupplied(winners winners) []Goal {
	var goals []Goal
	add := func(release, syncedObject string, removal Removal) {
		if slices.ContainsFunc(goals, func(goal Goal) bool { return goal.Release == release }) {
			return
		}
		goal := Goal{Release: release, SyncedObject: syncedObject, Removal: removal}
		goal.Empty, goal.Revision.SyncedObject = removal != "", syncedObject
		if _, r := in.find(syncedObject); removal == Deselected && r != nil {
			goal.Revision = r.Live(syncedObject)
		}
		goals = append(goals, goal)
	}
	for _, last := range in.Previous {
		if winners[last.Name] != nil {
			continue
		}
		if removal := in.removalOf(last); removal != "" || in.Cluster.Spec.Paused {
			add(last.Name, last.SyncedObject, removal)
		}
	}
	// A deletion also reaches the selected clusters whose status no longer lists the release, as after a restore.
	for _, source := range in.Sources {
		unlisted := winners[source.Release] == nil && in.previous(source.Release) == nil
		if source.Deleting && source.Removes && unlisted && source.Selects(in.Cluster) {
			add(source.Release, source.Name, Deleted)
		}
	}
	return goals
}

// removalOf says why a release that nothing supplies any more is removed. It is empty if its objects stay.
func (in *Input) removalOf(last fleetv1.ReleaseStatus) Removal {
	switch source, _ := in.find(last.SyncedObject); {
	case source == nil || source.Release != last.Name:
		// A removal goes on after its SyncedObject is gone.
		if last.State == fleetv1.ReleaseRemoving {
			return Deleted
		}
	case source.Removes && source.Deleting:
		return Deleted
	case source.Removes:
		return Deselected
	}
	return ""
}

// leaveOutExcess holds the new releases that do not fit the index, starting with the last by name.
func (in *Input) leaveOutExcess(goals []Goal) {
	for i, excess := len(goals)-1, len(goals)-MaxReleases; i >= 0 && excess > 0; i-- {
		if goal := &goals[i]; in.previous(goal.Release) == nil && goal.Removal == "" {
			goal.Content = Content{Options: goal.Options}
			goal.Hold = because(fleetv1.ReleaseOverLimit, "the cluster is at its limit of %d releases: merge some, or select fewer", MaxReleases)
			excess--
		}
	}
}

// Supplier names the SyncedObject from which [Goals] would give the cluster a release, without rendering anything.
// It returns "" if the cluster would not get the release, or would remove it.
func Supplier(release string, cluster *fleetv1.Cluster, sources []*render.Source, previous []fleetv1.ReleaseStatus) string {
	in := Input{Cluster: cluster, Sources: sources, Previous: previous}
	winners := in.winners()
	if winner := winners[release]; winner != nil {
		return winner.Name
	}
	// A paused Cluster keeps a release that no longer selects it.
	for _, kept := range in.unsupplied(winners) {
		if kept.Release == release && kept.Removal == "" {
			return kept.SyncedObject
		}
	}
	return ""
}
