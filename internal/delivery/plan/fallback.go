package plan

import (
	"slices"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// catchUp serves a waiting cluster the stable revision, if it is behind that and may change its revision now. Otherwise it falls back.
func (g *gate) catchUp(wait Why, mayChangeRevision, open bool) intent {
	r, has, name := g.rollout, g.known.Has, g.source.Name
	// Flux cannot order this release behind a dependency whose revision the index does not name.
	ordered := wait.Reason != fleetv1.ReleaseAwaitingDependency && !slices.ContainsFunc(g.dependencies, (*intent).keeps)
	behind := has == nil || has.Empty || has.SyncedObject == name && has.Number < r.Stable
	if mayChangeRevision && behind && ordered && g.known.SafeToOffer(name, r.Stable) {
		if stable := g.renderStable(); stable.Objects != nil {
			return intent{stance: refreshEarlier, content: stable, why: wait}
		}
	}
	return g.fallBack(wait, open)
}

// fallBack serves a waiting cluster the revision that it has, so that Flux goes on repairing it and a replacement machine installs it.
// While its window is open, the cluster also gets today's values and Secrets.
func (g *gate) fallBack(wait Why, open bool) intent {
	r, known, has, name := g.rollout, &g.known, g.known.Has, g.source.Name
	// The stable revision is no way around a dependency if it is the very one that waits.
	stableWaits := wait.Reason == fleetv1.ReleaseAwaitingDependency && r.Stable == r.Revision && !known.FirstContact
	kept := g.keep(wait, open, !stableWaits)
	switch served := kept.content.Revision; {
	case kept.stance == leave, served.SyncedObject != name, !has.Is(name, served.Number):
	case open && known.SafeToOffer(name, has.Number):
		kept.stance = refreshEarlier
	default:
		kept.stance = confirmEarlier
	}
	return kept
}

// keep leaves the release as it is on the cluster. A machine that lacks it installs the revision that the cluster is known to have,
// or else, if orStable is set, the stable one.
func (g *gate) keep(why Why, open, orStable bool) intent {
	if g.goal.Removal != "" && why.Holds() {
		return intent{stance: leave, content: g.goal.Content, why: why}
	}
	has := g.known.Has
	hasRelease := has != nil && !has.Empty
	var own, stable Content
	if hasRelease && has.Number > 0 {
		own = g.renderRevision(has.SyncedObject, has.Number)
	}
	if own.Objects != nil {
		return intent{stance: install, content: own, why: why}
	}
	// Installing a release is a change too, so a cluster that is known to lack it waits for its window.
	if orStable && !g.Cluster.Spec.Paused && (hasRelease || g.known.FirstContact || open) {
		stable = g.renderStable()
	}
	if stable.Objects != nil {
		return intent{stance: install, content: stable, why: why}
	}

	// Unless it is held, the goal's objects must not count as shared with another release, because they do not reach the cluster.
	unserved := Content{Options: g.goal.Options}
	if why.Holds() {
		unserved = g.goal.Content
	}
	if own.Revision.Recorded {
		unserved.Options.DependsOn = own.Options.DependsOn // Flux repairs the release only while the index has their gates.
	}
	return intent{stance: leave, content: unserved, why: why}
}

// prepareWithdrawal reads the revisions that the cluster falls back to when its window closes. The API server may not answer then.
func (g *gate) prepareWithdrawal() {
	if has := g.known.Has; has != nil && has.Number > 0 {
		g.revision(has.SyncedObject, has.Number)
	}
	if stable := g.rollout.Stable; stable > 0 {
		g.revision(g.source.Name, stable)
	}
}

// renderStable returns the stable revision's content. That has no objects unless the revision selects the cluster.
func (g *gate) renderStable() Content {
	if r := g.rollout; r.Generated() && !g.source.Paused || !r.Generated() && !r.OnlyUndoes && r.StableSelects(g.Cluster) == render.Yes {
		return g.renderRevision(g.source.Name, r.Stable)
	}
	return Content{}
}

// renderRevision renders a revision with the cluster's values and Secrets of today. The result has no objects if that fails.
func (in *Input) renderRevision(syncedObject string, number int32) (content Content) {
	if source := in.revision(syncedObject, number); source != nil {
		revision := rollout.Revision{SyncedObject: syncedObject, Number: number, Recorded: true}
		if _, r := in.find(syncedObject); r != nil {
			revision = r.Earlier(syncedObject, number)
		}
		content, _ = in.render(source, revision)
	}
	return content
}
