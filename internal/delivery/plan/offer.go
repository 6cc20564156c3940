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

// A cluster's plan is made in two steps. The first ignores stages and windows, and gives each release its goal: the live content,
// or the stable revision after a rollback. The second, in this file, decides for each release whether the cluster may be offered
// that goal now. If it may not, fallback.go decides what it is served instead.
//
// One rule keeps a cluster from going backwards. The index tells a cluster to run a revision only if the rollout admits the cluster
// to the newest one, if that is a rollback, or if the hub knows that the cluster has nothing newer. In every other case the entry is
// one that Flux only creates, which leaves a cluster that has the release as it is.

const waitingForReport = "waiting for the cluster to report which revision it runs"

// offer is the second step for one release.
type offer struct {
	in      *Input
	release *Release
	source  *render.Source
	rollout *rollout.Rollout
	known   rollout.Known

	// goal is the digest of the release as the first step planned it.
	goal string
	// mayChange says that the cluster's window is open, or that this change is exempt from it.
	mayChange bool
	// waitsForDependency says that the goal has to wait for another release.
	waitsForDependency bool
	// replaced says that the release no longer has the goal's content.
	replaced bool
}

// applyRollouts takes the second step for all releases.
func (in *Input) applyRollouts(releases []Release) {
	var offers []*offer
	visited := make([]bool, len(releases))
	var visit func(at int)
	visit = func(at int) {
		release := &releases[at]
		if visited[at] {
			return
		}
		visited[at] = true
		// Whether a release may go on depends on what its dependencies are offered.
		for _, name := range release.Options.DependsOn {
			if dependency, found := FindDependency(releases, name); found {
				visit(dependency)
			}
		}
		if o := in.newOffer(releases, release); o != nil {
			o.decide(releases)
			offers = append(offers, o)
		}
	}
	for at := range releases {
		visit(at)
	}
	if slices.ContainsFunc(offers, func(o *offer) bool { return o.replaced }) {
		shareAgain(releases)
	}
	for _, o := range offers {
		o.settle()
	}
}

// newOffer returns nil for a release whose goal needs no second look.
func (in *Input) newOffer(releases []Release, release *Release) *offer {
	at := in.sourceIndex(release.SyncedObject)
	// A deletion is exempt from stages and windows.
	if at < 0 || in.Sources[at].Deleting || release.OverLimit {
		return nil
	}
	r := in.Rollouts[at]
	release.Staged, release.Number = r.Strategy != nil, r.Revision
	if r.RolledBack() && !release.Removing && in.goalSelects(in.Sources[at], r) {
		release.Number = r.Stable
	}
	waits := func(dependency *Release) bool { return dependency.Waiting != "" }
	if !release.Staged && release.Held == "" && !slices.ContainsFunc(AllDependencies(releases, release), waits) {
		return nil
	}
	return &offer{in: in, release: release, source: in.Sources[at], rollout: r, known: in.Known(release.Name)}
}

// decide leaves the release at its goal if the cluster may be offered that now, and otherwise replaces it.
func (o *offer) decide(releases []Release) {
	release, known := o.release, &o.known
	o.goal = o.in.DigestOf(release)
	o.identify(releases)
	opening, err := o.in.opening(o.rollout.Strategy)
	promoted := o.promoted()
	exempt := promoted || o.mustRollBack() || o.leavesCanary()
	o.mayChange = exempt || err == nil && opening.WhyClosed == ""
	if release.Held != "" {
		o.keep(o.source.Paused || o.source.Err != nil)
		return
	}

	wait, safe := o.whyNotGoal(releases)
	selected := release.Removing || o.in.goalSelects(o.source, o.rollout)
	allowed, hasGoal := wait == "" && safe, known.HasOnly(o.goal)
	// A cluster that already runs this very content has nothing to wait for. If that is in doubt, it must be allowed to get it anew.
	if hasGoal && selected && (allowed || !known.InDoubt || known.Exact) {
		release.Waiting, o.mayChange = "", o.mayChange && wait == ""
		return
	}
	release.RecheckAt = opening.Until
	switch {
	case allowed && o.mayChange:
		release.Promoted = exempt
	case err != nil && !exempt:
		release.hold("%v", err)
		o.keep(true)
	case wait != "":
		if release.Waiting = wait; promoted {
			release.PromotedGoal = o.goal
		}
		o.serveOwnRevision(releases)
	case known.FirstContact && safe, hasGoal, o.mayChange && known.Has == nil:
		// A machine that lacks the release installs the goal, and any other stays as it is.
		release.Kept, release.Installs = true, !release.Removing
		release.Removing = false
	default:
		release.Waiting = waitingForReport
		if !o.mayChange {
			release.Waiting, release.AwaitsWindow = opening.WhyClosed, opening.WhyClosed != ""
		}
		o.serveOwnRevision(releases)
	}
}

// identify works out which revision a cluster has, if it has reported a digest that the hub has no record of.
func (o *offer) identify(releases []Release) {
	has, r := o.known.Has, o.rollout
	if has == nil || has.Number > 0 || has.Empty {
		return
	}
	identified := rollout.Version{SyncedObject: o.source.Name, Digest: has.Digest}
	// A cluster may also have a revision that a later edit overtook.
	candidates := []int32{r.Stable}
	for _, number := range slices.Backward(slices.Sorted(maps.Keys(r.Selectors))) {
		if number > r.Stable {
			candidates = append(candidates, number)
		}
	}
	if offered := o.known.Offered; offered != nil && offered.SyncedObject == o.source.Name {
		candidates = append(candidates, offered.Number)
	}
	for _, number := range candidates {
		if number > 0 && (number == o.release.Number && has.Digest == o.goal || o.couldBe(number, has.Digest, releases)) {
			identified.Number = number
			break
		}
	}
	if identified.Empty = identified.Number == 0 && has.Digest == o.in.DigestOf(&Release{Removing: true}); identified.Empty || identified.Number > 0 {
		o.known.Has, o.release.Identified = &identified, &identified
	}
}

// couldBe reports whether one of the SyncedObject's revisions has a digest for this cluster today, alone or beside the other releases.
func (o *offer) couldBe(number int32, digest string, releases []Release) bool {
	rendered, ok := o.in.renderRevision(o.source.Name, number)
	if !ok || o.in.DigestOf(&rendered) == digest {
		return ok
	}
	others := slices.DeleteFunc(slices.Clone(releases), func(other Release) bool { return other.Name == o.release.Name })
	return o.in.DigestOf(&sharedAnew(append(others, rendered))[len(others)]) == digest
}

// promoted reports whether a promotion covers the goal. It covers the goal of the cluster's next plan, for as long as that stays the same.
func (o *offer) promoted() bool {
	known := &o.known
	isNew := o.rollout.PromotedAt.After(known.PlannedAt) && !o.rollout.RolledBack()
	return isNew || known.Promoted && known.Offered.HasDigest(o.goal) || known.PromotedGoal != "" && known.PromotedGoal == o.goal
}

// leavesCanary reports whether the release returns from another SyncedObject that has just been deleted or rolled back.
func (o *offer) leavesCanary() bool {
	last := o.in.previous(o.release.Name)
	if last == nil || last.SyncedObject == o.source.Name {
		return false
	}
	if has := o.known.Has; has != nil && has.SyncedObject == o.source.Name && o.known.HasOnly(has.Digest) {
		return false // It never got the other's content, so there is nothing to undo.
	}
	at := o.in.sourceIndex(last.SyncedObject)
	return at < 0 || o.in.Sources[at].Deleting || o.in.Rollouts[at].RolledBack()
}

// mustRollBack reports whether the cluster took a revision that has been rolled back.
func (o *offer) mustRollBack() bool {
	r, known, name := o.rollout, &o.known, o.source.Name
	switch {
	case !r.RolledBack():
		return false
	case known.Has.Is(name, r.Revision):
		return true
	case known.InDoubt || known.FirstContact:
		return false
	case known.Has == nil && !o.source.Selects(o.in.Cluster):
		return true // The revision took the release away.
	}
	// A cluster that was offered it either took it or has what it had. The stable revision is right for both, unless what it had is newer.
	offered := slices.ContainsFunc(known.Unanswered(), func(offer *rollout.Version) bool { return offer.Is(name, r.Revision) })
	return offered && (known.Has == nil || known.Has.Number > 0 && !o.hasNewerThanStable())
}

func (o *offer) hasNewerThanStable() bool {
	has := o.known.Has
	return has != nil && has.SyncedObject == o.source.Name && has.Number > o.rollout.Stable && !has.Empty
}

// whyNotGoal says what the goal waits for, other than the cluster's window. safe says that offering it cannot take the cluster
// backwards, or to a revision that it is not admitted to.
func (o *offer) whyNotGoal(releases []Release) (wait string, safe bool) {
	r, known, name := o.rollout, &o.known, o.source.Name
	notAdmitted := r.WhyNotAdmitted(o.in.Cluster.Name)
	switch {
	case o.release.Removing:
		return "", true // whyStays has let the cluster go.
	case !o.in.goalSelects(o.source, r):
		return cmp.Or(o.in.whyStays(o.source, r), notAdmitted), false
	case o.mustRollBack():
		return "", true
	case r.RolledBack() && o.hasNewerThanStable():
		return notAdmitted, false
	case r.RolledBack():
		return "", known.SafeToOffer(name, r.Stable)
	case known.Has.Is(name, r.Revision) && !known.Has.Empty:
		// Only its values or Secrets differ. They may be the fix for a halted rollout.
		return "", notAdmitted == "" || known.SafeToOffer(name, r.Revision)
	case notAdmitted != "":
		return notAdmitted, false
	}
	wait = o.whyNotAfterDependencies(releases)
	o.waitsForDependency = wait != ""
	return wait, true
}

// whyNotAfterDependencies names a dependency whose newest revision the cluster has yet to apply.
func (o *offer) whyNotAfterDependencies(releases []Release) string {
	for _, dependency := range AllDependencies(releases, o.release) {
		r := o.in.rolloutOf(dependency.SyncedObject)
		switch stopped := r != nil && r.Unfinished() && (r.Phase == fleetv1.RolloutHalted || r.RolledBack()); {
		case stopped && r.RolledBack() && o.release.Staged:
			return fmt.Sprintf("waiting for its dependency %s, whose newest revision was rolled back", dependency.Name)
		case stopped && o.release.Staged:
			return fmt.Sprintf("waiting for its dependency %s, whose rollout is halted", dependency.Name)
		}
		// On a new machine, and without a strategy, Flux applies the releases in order by itself.
		applied := dependency.Waiting == ""
		if applied && o.release.Staged && !o.known.FirstContact && dependency.Held == "" {
			applied = o.in.hasApplied(dependency)
		}
		if !applied {
			return fmt.Sprintf("waiting until the cluster has applied the newest revision of its dependency %s", dependency.Name)
		}
	}
	return ""
}

// hasApplied reports whether the cluster has applied the revision that a release is planned at. The digest alone cannot tell:
// it also depends on which objects the release shares with a dependant's new revision, which the cluster does not have yet.
func (in *Input) hasApplied(release *Release) bool {
	known := in.Known(release.Name)
	unshared := *release
	unshared.Objects, unshared.key, unshared.Removing = release.unshared.objects, release.unshared.key, false
	return known.Applied &&
		(known.Has.Is(release.From, release.Number) || known.Has.HasDigest(in.DigestOf(release)) || known.Has.HasDigest(in.DigestOf(&unshared)))
}
