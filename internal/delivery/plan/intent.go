package plan

import (
	"cmp"
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// stance is how far the index may go with an intent's content.
type stance uint8

const (
	// leave offers nothing.
	leave stance = iota
	// install offers the content only to a machine that lacks the release.
	install
	// confirm pins the goal, provided that the cluster already runs it.
	confirm
	// change pins the goal.
	change
	// confirmEarlier goes on pinning an earlier revision, provided that the cluster already runs it.
	confirmEarlier
	// refreshEarlier pins an earlier revision, even if today's values and Secrets change it.
	refreshEarlier
)

// intent is what a cluster may be served of one release now.
type intent struct {
	goal    *Goal
	stance  stance
	content Content
	why     Why
	pacing  Pacing
}

func (i *intent) keeps() bool { return i.stance <= install }

// intents returns an intent for each goal.
func (in *Input) intents(goals []Goal) []intent {
	graph, made := graphOfGoals(goals), make(map[string]*intent, len(goals))
	intents := make([]intent, len(goals))
	// Whether a release may go on depends on what its dependencies are offered. Those in a cycle are held whatever the order.
	var visit func(release string) *intent
	visit = func(release string) *intent {
		if made[release] == nil {
			goal, at := named(goals, release)
			made[release] = &intents[at]
			intents[at].goal = goal
			var dependencies []*intent
			for _, name := range graph.All(goal.Options.DependsOn) {
				dependencies = append(dependencies, visit(name))
			}
			intents[at] = in.guardRestore(in.intend(goal, dependencies))
		}
		return made[release]
	}
	for i := range goals {
		visit(goals[i].Release)
	}
	return intents
}

// intend returns the intent for one goal. dependencies are those of the releases that it depends on, directly or not.
func (in *Input) intend(goal *Goal, dependencies []*intent) intent {
	source, r := in.find(goal.SyncedObject)
	waits := func(dependency *intent) bool { return dependency.why.Waits() }
	// A deletion is exempt from stages and windows.
	ungated := r == nil || source.Deleting || goal.Hold.Reason == fleetv1.ReleaseOverLimit
	switch {
	case ungated && goal.Hold.Holds():
		return intent{goal: goal, stance: leave, content: goal.Content, why: goal.Hold}
	case ungated, r.Strategy == nil && !goal.Hold.Holds() && !slices.ContainsFunc(dependencies, waits):
		return intent{goal: goal, stance: change, content: goal.Content}
	}
	g := &gate{Input: in, goal: goal, source: source, rollout: r, known: in.Known(goal.Release), dependencies: dependencies}
	result := g.intend()
	result.goal, result.pacing.Staged, result.pacing.Stable = goal, r.Strategy != nil, r.Stable
	result.pacing.Question = r.Question(in.Cluster)
	return result
}

// gate has what decides whether a cluster may be offered one goal now.
type gate struct {
	*Input
	goal         *Goal
	source       *render.Source
	rollout      *rollout.Rollout
	known        rollout.Known
	dependencies []*intent
}

// intend offers the goal if the cluster may have that now, and otherwise falls back.
func (g *gate) intend() intent {
	goal, known := g.versionOf(&g.goal.Content), &g.known
	closed, until := g.window(g.rollout.Strategy)
	promoted, undoes := g.promoted(goal), g.mustRollBack() || g.leavesCanary()
	exempt := promoted || undoes
	open := exempt || closed == Why{}
	if g.goal.Hold.Holds() {
		return g.keep(g.goal.Hold, open, g.source.Paused || g.source.Err != nil)
	}

	wait, safe := g.whyNotGoal()
	allowed, hasGoal := wait == Why{} && safe, known.HasOnly(goal)
	selected := g.goal.Removal != "" || g.goalSelects(g.source, g.rollout) == render.Yes
	// A cluster that already runs this very content has nothing to wait for. If that is in doubt, it must be allowed to get it anew.
	if hasGoal && selected && (allowed || !known.InDoubt || known.Exact) {
		if open && wait == (Why{}) {
			return intent{stance: change, content: g.goal.Content}
		}
		return intent{stance: confirm, content: g.goal.Content}
	}

	var result intent
	switch {
	case allowed && open:
		result = intent{stance: change, content: g.goal.Content, pacing: Pacing{Promoted: exempt}}
		if !until.IsZero() {
			g.prepareWithdrawal()
		}
	case closed.Holds() && !exempt:
		result = g.keep(closed, open, true)
	case wait != Why{}:
		result = g.catchUp(wait, undoes || closed == Why{}, open) // A promotion covers no revision but the goal.
		if promoted {
			result.pacing.PromotedGoal = goal.Digest
		}
	case known.FirstContact && safe, hasGoal, open && known.Has == nil:
		// A machine that lacks the release installs the goal, and any other stays as it is.
		if g.goal.Removal == "" {
			result = intent{stance: install, content: g.goal.Content}
		}
	case open:
		result = g.catchUp(Why{fleetv1.ReleaseAwaitingReport, "waiting for the cluster to report which revision it runs"}, open, open)
	default:
		result = g.fallBack(closed, open)
	}
	result.pacing.RecheckAt = until
	return result
}

// promoted reports whether a promotion covers the goal. It covers the goal of the cluster's next plan, for as long as that stays the same.
func (g *gate) promoted(goal rollout.Version) bool {
	known := &g.known
	isNew := g.isPromoted(g.goal.Release, g.rollout, known)
	return isNew || known.Promoted && known.Offered.SameContent(goal) || known.PromotedGoal != "" && known.PromotedGoal == goal.Digest
}

// leavesCanary reports whether the release returns from another SyncedObject that has just been deleted or rolled back.
func (g *gate) leavesCanary() bool {
	last := g.previous(g.goal.Release)
	if last == nil || last.SyncedObject == g.source.Name {
		return false
	}
	if has := g.known.Has; has != nil && has.SyncedObject == g.source.Name && g.known.HasOnly(*has) {
		return false // It never got the other's content, so there is nothing to undo.
	}
	canary, r := g.find(last.SyncedObject)
	return canary == nil || canary.Deleting || r.RolledBack()
}

// mustRollBack reports whether the cluster took a revision that has been rolled back.
func (g *gate) mustRollBack() bool {
	r, known, name := g.rollout, &g.known, g.source.Name
	switch {
	case !r.RolledBack():
		return false
	case known.Has.Is(name, r.Revision):
		return true
	case known.InDoubt || known.FirstContact:
		return false
	case known.Has == nil && !g.source.Selects(g.Cluster):
		return !r.OnlyUndoes // The revision took the release away.
	}
	// A cluster that was offered it either took it or has what it had. The stable revision is right for both, unless what it had is newer.
	offered := slices.ContainsFunc(known.Unanswered(), func(offer *rollout.Version) bool { return offer.Is(name, r.Revision) })
	return offered && (known.Has == nil || known.Has.Number > 0 && !g.hasNewerThanStable())
}

func (g *gate) hasNewerThanStable() bool {
	has := g.known.Has
	return has != nil && has.SyncedObject == g.source.Name && has.Number > g.rollout.Stable && !has.Empty
}

// whyNotGoal says what the goal waits for, other than the cluster's window. safe says that offering it cannot take the cluster
// backwards, or to a revision that it is not admitted to.
func (g *gate) whyNotGoal() (wait Why, safe bool) {
	r, known, name := g.rollout, &g.known, g.source.Name
	switch stage := g.stage(r); {
	case g.goal.Removal != "":
		return Why{}, true // whyStays has let the cluster go.
	case g.goalSelects(g.source, r) != render.Yes:
		return cmp.Or(g.whyStays(g.source, r), stage), false
	case g.mustRollBack():
		return Why{}, true
	case r.RolledBack() && (g.hasNewerThanStable() || r.OnlyUndoes && !known.Has.Is(name, r.Stable)):
		return stage, false
	case r.RolledBack():
		return Why{}, known.SafeToOffer(name, r.Stable)
	case known.Has.Is(name, r.Revision) && !known.Has.Empty:
		// Only its values or Secrets differ. They may be the fix for a halted rollout.
		return Why{}, !stage.Waits() || known.SafeToOffer(name, r.Revision)
	case stage.Waits():
		return stage, false
	}
	return g.whyNotAfterDependencies(), true
}

// whyNotAfterDependencies names a dependency whose newest revision the cluster has yet to apply.
func (g *gate) whyNotAfterDependencies() Why {
	staged := g.rollout.Strategy != nil
	for _, dependency := range g.dependencies {
		wait := func(format string) Why {
			return because(fleetv1.ReleaseAwaitingDependency, format, dependency.goal.Release)
		}
		switch _, r := g.find(dependency.goal.SyncedObject); {
		case staged && r != nil && r.RolledBack():
			return wait("waiting for its dependency %s, whose newest revision was rolled back")
		case staged && r != nil && r.Unfinished() && r.Phase == fleetv1.RolloutHalted:
			return wait("waiting for its dependency %s, whose rollout is halted")
		// On a new machine, and without a strategy, Flux applies the releases in order by itself.
		case dependency.why.Waits(), staged && !g.known.FirstContact && !dependency.why.Holds() && !g.hasApplied(dependency.goal):
			return wait("waiting until the cluster has applied the newest revision of its dependency %s")
		}
	}
	return Why{}
}

// hasApplied reports whether the cluster has applied the revision of a goal. The digest alone cannot tell:
// it also depends on which objects the release shares with a dependant's new revision, which the cluster does not have yet.
func (in *Input) hasApplied(goal *Goal) bool {
	known, version := in.Known(goal.Release), in.versionOf(&goal.Content)
	return known.Applied && (known.Has.Is(version.SyncedObject, version.Number) ||
		known.Has.SameContent(version) || known.Has.SameContent(in.versionOf(new(goal.withMarks(nil)))))
}
