package plan

import (
	"cmp"
	"slices"
)

// serveOwnRevision gives a waiting cluster the revision that it has, so that Flux goes on repairing it and a replacement machine
// installs it. Inside its window, the cluster also gets today's values and Secrets, and catches up with the stable revision.
func (o *offer) serveOwnRevision(releases []Release) {
	r, known, name := o.rollout, &o.known, o.source.Name
	has := known.Has
	// Flux cannot order this release behind a dependency whose revision the index does not name.
	ordered := !o.waitsForDependency && !slices.ContainsFunc(AllDependencies(releases, o.release), (*Release).Keeps)
	behind := has == nil || has.Empty || has.SyncedObject == name && has.Number < r.Stable
	if o.mayChange && behind && ordered && known.SafeToOffer(name, r.Stable) && o.useStable() {
		o.release.Kept = false
		return
	}

	// The stable revision is no way around a dependency if it is the very one that waits.
	stableWaits := o.waitsForDependency && r.Stable == r.Revision && !known.FirstContact
	if !o.keep(!stableWaits) {
		return
	}
	// The index may go on telling the cluster to run its own revision. settle checks that this changes nothing that it should not.
	ownRevision := has.Is(name, o.release.Number) && o.release.From == name
	o.mayChange = o.mayChange && ownRevision && known.SafeToOffer(name, has.Number)
	o.release.Kept = !ownRevision
}

// keep makes the release one that the cluster keeps as it is. A machine that lacks it installs the revision that the cluster is known
// to have, or else, if orStable is set, the stable one. It reports whether there is such a revision.
func (o *offer) keep(orStable bool) bool {
	release, known := o.release, &o.known
	has := known.Has
	hasRelease := has != nil && !has.Empty
	removing := release.Removing && release.Held != ""
	release.Kept, release.Removing = true, removing
	switch {
	case removing:
	case hasRelease && has.Number > 0 && o.use(has.SyncedObject, has.Number):
	case !orStable || o.in.Cluster.Spec.Paused:
	// Installing a release is a change too, so a cluster that is known to lack it waits for its window.
	case hasRelease || known.FirstContact || o.mayChange:
		o.useStable()
	}
	if !release.Installs && release.Held == "" {
		// The goal's objects do not reach the cluster, so they must not count as shared with another release.
		release.Objects, release.unshared, o.replaced = nil, content{}, true
	}
	return release.Installs
}

// useStable gives the release the stable revision's content, if that revision selects the cluster.
func (o *offer) useStable() bool {
	r := o.rollout
	if r.Generated() {
		return !o.source.Paused && o.use(o.source.Name, 0)
	}
	return r.Selectors[r.Stable].Selects(o.in.Cluster) && o.use(o.source.Name, r.Stable)
}

// use gives the release the content of a revision, and reports whether that could be rendered.
func (o *offer) use(syncedObject string, number int32) bool {
	rendered, ok := o.in.renderRevision(syncedObject, number)
	if ok {
		release := o.release
		release.Objects, release.key, release.unshared, release.Options = rendered.Objects, rendered.key, rendered.unshared, rendered.Options
		release.From, release.Number, release.Installs, release.Removing, o.replaced = syncedObject, number, true, false, true
	}
	return ok
}

// renderRevision renders a revision of a SyncedObject with the cluster's values and Secrets of today.
func (in *Input) renderRevision(syncedObject string, number int32) (release Release, ok bool) {
	if source := in.revision(syncedObject, number); source != nil {
		release.Name, release.Number = source.Release, number
		in.render(&release, source)
	}
	return release, release.Objects != nil
}

// shareAgain marks the objects that are in several releases, now that some releases have the content of another revision.
// Under a strategy, a release that would conflict with another's revision waits.
func shareAgain(releases []Release) {
	trial := sharedAnew(releases)
	for i := range releases {
		release := &releases[i]
		release.Objects, release.key = trial[i].Objects, trial[i].key
		if trial[i].Held != "" && release.Staged && !release.Keeps() && release.Waiting == "" {
			release.Kept, release.Installs, release.Promoted = true, false, false
			release.Waiting = "waiting for the rollout of another release, because " + trial[i].Held
		}
	}
}

// sharedAnew returns copies of releases whose shared objects are marked from scratch. A copy is held only if it conflicts with another.
func sharedAnew(releases []Release) []Release {
	copies := slices.Clone(releases)
	for i := range copies {
		copies[i].Objects, copies[i].key, copies[i].Held = copies[i].unshared.objects, copies[i].unshared.key, ""
	}
	shareObjects(copies)
	return copies
}

// settle checks a release's final content. Unless the cluster may change now, the index can tell it to run only the digest that it already runs.
func (o *offer) settle() {
	release, known := o.release, &o.known
	if release.Keeps() || !o.replaced && o.mayChange {
		return
	}
	digest := o.in.DigestOf(release)
	unchanged := known.HasOnly(digest)
	mayPin := unchanged
	if o.replaced {
		// An earlier revision stays pinned if it was, and is pinned anew only to make a change.
		wasPinned := known.Exact && known.Offered.Digest == digest
		mayPin = unchanged && wasPinned || !unchanged && o.mayChange
	}
	if !mayPin {
		release.Kept, release.Installs = true, true
		release.Waiting = cmp.Or(release.Waiting, "waiting for the rollout of another release that has some of the same objects")
	}
}
