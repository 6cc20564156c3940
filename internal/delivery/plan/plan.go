// Package plan decides which releases a cluster gets: which SyncedObject supplies each, and which are held or removed. It is pure,
// so the controller and tenderctl get the same answer from the same objects.
package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// MaxReleases is the limit on the releases of one cluster.
const MaxReleases = 100

// Input has everything that decides which releases a cluster gets.
type Input struct {
	Cluster *fleetv1.Cluster
	// Sources are SyncedObjects in the cluster's namespace. They include all that select it or that Previous names.
	Sources []*render.Source
	Secrets render.Secrets
	// Previous has the releases of the cluster's last index, except for removals that the cluster has confirmed.
	Previous []fleetv1.ReleaseStatus
	// WithholdSecrets holds every release that contains a Secret. It is set for a registry, which others may be able to read.
	WithholdSecrets bool
	// DigestOf returns the digest that a release has once it is packed. It is called only when a dependency is held,
	// to learn whether the cluster already runs that content. If it is nil, the cluster is assumed not to.
	DigestOf func(*Release) string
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

	// key is zero if Objects have changed since they were rendered.
	key render.ContentKey
}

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
func Releases(in Input) []Release {
	winners := in.winners()
	releases := make([]Release, len(winners))
	for i, source := range winners {
		releases[i] = in.renderRelease(source)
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
	return releases
}

// previous returns a release as the last index had it, or nil.
func (in Input) previous(release string) *fleetv1.ReleaseStatus {
	for i := range in.Previous {
		if in.Previous[i].Name == release {
			return &in.Previous[i]
		}
	}
	return nil
}

// suppliedLast reports whether the cluster's last index had the release from this Source.
func (in Input) suppliedLast(source *render.Source) bool {
	last := in.previous(source.Release)
	return last != nil && last.SyncedObject == source.Name && last.State != fleetv1.ReleaseRemoving
}

// winners has the Source that supplies each of a cluster's releases, sorted by the release's name.
type winners []*render.Source

func (w winners) find(release string) (at int, found bool) {
	return slices.BinarySearchFunc(w, release, func(s *render.Source, release string) int { return strings.Compare(s.Release, release) })
}

// winners picks, for each release, the Source with the highest priority among those that select the cluster.
func (in Input) winners() winners {
	won := make(winners, 0, len(in.Sources))
	for _, source := range in.Sources {
		// An invalid or paused edit has no effect, so the Source keeps its clusters even if its selector no longer matches them.
		keepsCluster := (source.Err != nil || source.Paused) && in.suppliedLast(source)
		if source.Deleting || !keepsCluster && !source.Selects(in.Cluster) {
			continue
		}
		if at, contested := won.find(source.Release); !contested {
			won = slices.Insert(won, at, source)
		} else if source.Outranks(won[at]) {
			won[at] = source
		}
	}
	// An invalid selector may have been meant for this cluster, which must not fall back to a Source with a lower priority.
	for _, source := range in.Sources {
		if !source.HasInvalidSelector() || source.Deleting {
			continue
		}
		if at, contested := won.find(source.Release); contested && source.Outranks(won[at]) && !in.suppliedLast(won[at]) {
			won[at] = source
		}
	}
	return won
}

// renderRelease returns the release that a Source supplies to the cluster. It is held if it cannot or must not be delivered.
func (in Input) renderRelease(source *render.Source) Release {
	release := Release{Name: source.Release, SyncedObject: source.Name, Options: source.Options}
	if source.Err != nil {
		release.hold("the SyncedObject is invalid: %v", source.Err)
		return release
	}
	if source.Paused {
		release.hold("the SyncedObject is paused: set its spec.paused to false")
	}
	var err error
	if release.Objects, release.key, err = source.Render(in.Cluster, in.Secrets); err != nil {
		release.hold("%v", err)
	}
	for i := 0; in.WithholdSecrets && i < len(release.Objects); i++ {
		if id := release.Objects[i].ID; id.IsSecret() {
			release.hold("%s would be readable by whoever can read the registry: take it out, or set delivery.registry.allowSecrets", id)
			release.Objects = nil
		}
	}
	return release
}

// withdrawn returns the releases that no Source supplies any more, but that stay in the index:
// those that are being removed, and those of a paused Cluster.
func (in Input) withdrawn(winners winners) []Release {
	var releases []Release
	add := func(name, syncedObject string, removing bool) {
		if !slices.ContainsFunc(releases, func(r Release) bool { return r.Name == name }) {
			releases = append(releases, Release{Name: name, SyncedObject: syncedObject, Removing: removing})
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
func (in Input) holdOverLimit(releases []Release) {
	for i, excess := len(releases)-1, len(releases)-MaxReleases; i >= 0 && excess > 0; i-- {
		if release := &releases[i]; in.previous(release.Name) == nil && !release.Removing {
			release.Held = fmt.Sprintf("the cluster is at its limit of %d releases: merge some, or select fewer", MaxReleases)
			release.OverLimit, release.Objects = true, nil
			excess--
		}
	}
}
