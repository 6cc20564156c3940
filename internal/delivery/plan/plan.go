// Package plan decides which releases a cluster gets: which SyncedObject supplies each, and which revision of it, and which
// are held or removed. It is pure, so the controller and tenderctl get the same answer from the same objects.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// MaxReleases is the limit on the releases of one cluster.
const MaxReleases = 100

// Input has everything that decides which releases a cluster gets.
type Input struct {
	Cluster *fleetv1.Cluster
	// Sources are SyncedObjects in the cluster's namespace. They include all that select it or that Previous names.
	Sources []*render.Source
	Secrets render.Secrets
	// HashKey is the key of the hashes that spec.restartOnChange adds. Only the hub has the real one.
	HashKey []byte
	// Previous has the releases of the cluster's last index, except for removals that the cluster has confirmed.
	Previous []fleetv1.ReleaseStatus
	// WithholdSecrets holds every release that contains a Secret. It is set for a registry, which others may be able to read.
	WithholdSecrets bool
	// DigestOf returns the digest that a release has once it is packed, or "" if its content is unknown.
	// Without Rollouts it may be nil, and the cluster is then assumed to run none of the planned content.
	DigestOf func(*Release) string
	// Scratch, which may be nil, is memory for the releases' objects.
	Scratch *manifest.Scratch

	// Rollouts has an entry for each of Sources. If it is nil, the plan is what the cluster gets once all rollouts are complete,
	// and the fields below are not used.
	Rollouts []*rollout.Rollout
	// Known returns what the hub knows about one of the cluster's releases.
	Known func(release string) rollout.Known
	// Revision returns the content of an earlier revision of a SyncedObject, or nil if there is no such revision.
	Revision func(syncedObject string, number int32) *render.Source
	Now      time.Time

	// values is what rendering has read from the Cluster and its Secrets.
	values *clusterValues
	// lastOpening is the last result of opening. A cluster's releases usually follow one strategy.
	lastOpening struct {
		strategy *rollout.Strategy
		opening  rollout.Opening
		err      error
	}
}

// Release is one entry of a cluster's index.
type Release struct {
	// Name is the release's name, and SyncedObject names the SyncedObject that supplies or removes it.
	Name, SyncedObject string
	// Objects are its content. They are nil for a removal, and for a held release whose content is unknown.
	Objects []manifest.Object
	Options render.Options
	// Held says why the cluster keeps its current revision instead of getting this one. It is empty if the release is not held.
	Held string
	// Removing says that the release is emptied, so that the cluster prunes it.
	Removing bool
	// OverLimit says that the release is held because the index already has MaxReleases, and so is left out of the index.
	OverLimit bool

	// From and Number name the revision that Objects are of. Number is 0 if the SyncedObject has recorded none for them.
	From   string
	Number int32
	// Staged says that the SyncedObject follows a RolloutStrategy.
	Staged bool
	// Waiting says why the cluster is not offered the newest content yet. Objects are then those of another revision, or nil.
	Waiting string
	// AwaitsWindow says that all it waits for is a window, or the end of a freeze.
	AwaitsWindow bool
	// Kept says that the index leaves the release as it is on the cluster, as it does while the release is held.
	Kept bool
	// Installs says that a machine which lacks a kept or held release installs Objects.
	Installs bool
	// Promoted says that the offer is exempt from the cluster's window.
	Promoted bool
	// PromotedGoal is the digest of the newest content, if that was promoted and still has to wait, as for a dependency.
	PromotedGoal string
	// Identified is the version that the cluster has, if the plan had to work that out from a digest.
	Identified *rollout.Version
	// RecheckAt is when a window opens or closes that matters to the release. It is zero if there is none.
	RecheckAt time.Time

	// key is zero if Objects have changed since they were rendered.
	key render.ContentKey
	// unshared is the content as it was rendered, before shareObjects marked any object.
	unshared content
}

type content struct {
	objects []manifest.Object
	key     render.ContentKey
	// source and values are what objects were rendered from.
	source *render.Source
	values *clusterValues
}

// Keeps reports whether the index leaves the release as it is on a cluster that has it.
func (r *Release) Keeps() bool { return r.Kept || r.Held != "" }

// ContentKey returns a key that is equal for releases with the same objects and options.
func (r *Release) ContentKey() render.ContentKey {
	if r.key == (render.ContentKey{}) {
		return render.KeyOf(r.Objects, r.Options)
	}
	return r.key
}

// hold marks the release as held. If it already is, the first reason stays.
func (r *Release) hold(format string, args ...any) {
	if r.Held == "" {
		r.Held = fmt.Sprintf(format, args...)
	}
}

// Releases returns a cluster's releases, sorted by name. A release that is not among them
// leaves the index, and its objects stay on the cluster.
func Releases(in Input) []Release { return ReleasesInto(nil, in) }

// ReleasesInto is Releases for a caller that plans many clusters. It overwrites buffer, and uses its memory for the result.
func ReleasesInto(buffer []Release, in Input) []Release {
	in.values = valuesOf(in.Cluster, in.HashKey)
	winners := in.winners()
	releases := slices.Grow(buffer[:0], len(winners))
	for _, source := range winners {
		releases = append(releases, in.renderRelease(source))
	}
	if withdrawn := in.withdrawn(winners); len(withdrawn) > 0 {
		releases = append(releases, withdrawn...)
		slices.SortFunc(releases, func(a, b Release) int { return cmp.Compare(a.Name, b.Name) })
	}

	in.holdOverLimit(releases)
	holdUnmetDependencies(releases)
	shareObjects(releases)
	in.holdBehindHeldDependencies(releases)
	if in.Cluster.Spec.Paused {
		for i := range releases {
			releases[i].hold("the Cluster is paused: set its spec.paused to false")
		}
	}
	if in.Rollouts != nil {
		in.applyRollouts(releases)
	}
	return releases
}

// sourceIndex returns the position of a SyncedObject in Sources and Rollouts, or -1.
func (in *Input) sourceIndex(syncedObject string) int {
	return slices.IndexFunc(in.Sources, func(source *render.Source) bool { return source.Name == syncedObject })
}

// rolloutOf returns a SyncedObject's rollout, or nil if the plan ignores rollouts or the SyncedObject is gone.
func (in *Input) rolloutOf(syncedObject string) *rollout.Rollout {
	if in.Rollouts == nil {
		return nil
	}
	if at := in.sourceIndex(syncedObject); at >= 0 {
		return in.Rollouts[at]
	}
	return nil
}

// revision returns the content of one of a SyncedObject's revisions, or nil.
func (in *Input) revision(syncedObject string, number int32) *render.Source {
	if at := in.sourceIndex(syncedObject); at >= 0 && in.Rollouts[at].Revision == number && in.Sources[at].Err == nil {
		return in.Sources[at]
	}
	return in.Revision(syncedObject, number)
}

// opening says whether a strategy, which may be nil, lets the cluster change now.
func (in *Input) opening(strategy *rollout.Strategy) (rollout.Opening, error) {
	if strategy == nil {
		return rollout.Opening{}, nil
	}
	last := &in.lastOpening
	if last.strategy != strategy {
		last.strategy = strategy
		last.opening, last.err = strategy.OpeningAt(in.Cluster, in.Now)
	}
	return last.opening, last.err
}

// previous returns a release as the last index had it, or nil.
func (in *Input) previous(release string) *fleetv1.ReleaseStatus {
	for i := range in.Previous {
		if in.Previous[i].Name == release {
			return &in.Previous[i]
		}
	}
	return nil
}

// renderRelease returns the release that a Source supplies to the cluster. It is held if it cannot or must not be delivered.
func (in *Input) renderRelease(source *render.Source) Release {
	release := Release{Name: source.Release, SyncedObject: source.Name, From: source.Name, Options: source.Options}
	if source.Err != nil {
		release.hold("the SyncedObject is invalid: %v", source.Err)
		return release
	}
	if source.Paused {
		release.hold("the SyncedObject is paused: set its spec.paused to false")
	}
	switch r := in.rolloutOf(source.Name); {
	case r == nil:
	case r.RolledBack() && in.goalSelects(source, r):
		if source = in.revision(source.Name, r.Stable); source == nil {
			release.hold("the stable revision %d cannot be read, so there is nothing to roll back to: restore it, or edit the SyncedObject", r.Stable)
			return release
		}
	case !in.goalSelects(source, r) && r.Unfinished():
		if _, unknown := in.selectedEarlier(source, r); unknown > 0 {
			release.hold("revision %d cannot be read, so the hub cannot tell whether it selects the cluster: restore it, or edit the SyncedObject", unknown)
			return release
		}
	}
	in.render(&release, source)
	return release
}

// render gives a release a Source's content, or holds it.
func (in *Input) render(release *Release, source *render.Source) {
	objects, key, err := source.RenderInto(in.Scratch, in.Cluster, in.secret, in.HashKey)
	if release.Options = source.Options; err != nil {
		release.hold("%v", err)
		return
	}
	for i := 0; in.WithholdSecrets && i < len(objects); i++ {
		if id := objects[i].ID; id.IsSecret() {
			release.hold("%s would be readable by whoever can read the registry: take it out, or set delivery.registry.allowSecrets", id)
			return
		}
	}
	release.Objects, release.key, release.unshared = objects, key, content{objects, key, source, in.values}
}

// withdrawn returns the releases that no Source supplies any more, but that stay in the index:
// those that are being removed, and those of a paused Cluster.
func (in *Input) withdrawn(winners winners) []Release {
	var releases []Release
	add := func(name, syncedObject string, removing bool) {
		if !slices.ContainsFunc(releases, func(r Release) bool { return r.Name == name }) {
			releases = append(releases, Release{Name: name, SyncedObject: syncedObject, From: syncedObject, Removing: removing})
		}
	}
	for _, last := range in.Previous {
		if _, won := winners.find(last.Name); won {
			continue
		}
		at := slices.IndexFunc(in.Sources, func(s *render.Source) bool { return s.Name == last.SyncedObject && s.Release == last.Name })
		// A removal goes on after its SyncedObject is gone. While the SyncedObject exists, its deletionPolicy decides.
		if at >= 0 && in.Sources[at].Removes || at < 0 && last.State == fleetv1.ReleaseRemoving {
			add(last.Name, last.SyncedObject, true)
		} else if in.Cluster.Spec.Paused {
			add(last.Name, last.SyncedObject, false)
		}
	}
	// A deletion also reaches the selected clusters whose status no longer lists the release, as after a restore.
	for _, source := range in.Sources {
		if !source.Deleting || !source.Removes {
			continue
		}
		if _, won := winners.find(source.Release); !won && in.previous(source.Release) == nil && source.Selects(in.Cluster) {
			add(source.Release, source.Name, true)
		}
	}
	return releases
}

// holdOverLimit holds the new releases that do not fit the index, starting with the last by name.
func (in *Input) holdOverLimit(releases []Release) {
	for i, excess := len(releases)-1, len(releases)-MaxReleases; i >= 0 && excess > 0; i-- {
		if release := &releases[i]; in.previous(release.Name) == nil && !release.Removing {
			release.Held = fmt.Sprintf("the cluster is at its limit of %d releases: merge some, or select fewer", MaxReleases)
			release.OverLimit, release.Objects, release.unshared = true, nil, content{}
			excess--
		}
	}
}
