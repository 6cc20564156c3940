package bundle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// Input is all that decides what a cluster gets.
type Input struct {
	Cluster *fleetv1.Cluster
	// Sources are SyncedObjects of its namespace: at least those that select it or that Previous names.
	Sources []*Source
	Secrets Secrets
	// Previous are the releases of its last index, without the removals that it has confirmed.
	Previous []fleetv1.ReleaseStatus
	// WithholdSecrets holds every release that has a Secret, for a publisher that others may read.
	WithholdSecrets bool
}

// Release is one entry of a cluster's index.
type Release struct {
	// Name is the release's, and SyncedObject the one that supplies or removes it.
	Name, SyncedObject string
	// Objects are its content. They are nil for a removal, and for a held release whose content is unknown.
	Objects []Object
	Options Options
	// Held is why the cluster keeps what it has instead, and is empty if it does not.
	Held string
	// Removing says that the release is emptied, so that the cluster prunes it.
	Removing bool
	// OverLimit says that it is held because the index is full, and so is left out of it.
	OverLimit bool

	key contentKey
}

// hold keeps the first reason that it is given.
func (r *Release) hold(format string, args ...any) {
	if r.Held == "" {
		r.Held = fmt.Sprintf(format, args...)
	}
}

// Plan returns a cluster's releases, by name. A release that is not among them
// leaves the index, and its objects stay on the cluster.
func Plan(in Input) []Release {
	winners := in.winners()
	releases := make([]Release, len(winners))
	for i, source := range winners {
		releases[i] = in.supply(source)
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

// supplied reports whether a Source is the one that the cluster last had its release from.
func (in Input) supplied(source *Source) bool {
	last := in.previous(source.Release)
	return last != nil && last.SyncedObject == source.Name && last.State != fleetv1.ReleaseRemoving
}

// winners are the Source of each release that a cluster is to have, in the order of their releases.
type winners []*Source

func (w winners) find(release string) (at int, found bool) {
	return slices.BinarySearchFunc(w, release, func(s *Source, release string) int { return strings.Compare(s.Release, release) })
}

func (in Input) winners() winners {
	won := make(winners, 0, len(in.Sources))
	for _, source := range in.Sources {
		// An edit that is invalid or paused has no effect, so it deselects no cluster either.
		clings := (source.Err != nil || source.Paused) && in.supplied(source)
		if source.Deleting || !clings && !source.Selects(in.Cluster) {
			continue
		}
		if at, contested := won.find(source.Release); !contested {
			won = slices.Insert(won, at, source)
		} else if source.outranks(won[at]) {
			won[at] = source
		}
	}
	// A selector that cannot be read may mean this cluster, which must not fall back to a lesser Source.
	for _, source := range in.Sources {
		if unreadable := source.selector == nil && source.ClusterName == ""; !unreadable || source.Deleting {
			continue
		}
		if at, contested := won.find(source.Release); contested && source.outranks(won[at]) && !in.supplied(won[at]) {
			won[at] = source
		}
	}
	return won
}

func (in Input) supply(source *Source) Release {
	release := Release{Name: source.Release, SyncedObject: source.Name, Options: source.options}
	if source.Err != nil {
		release.hold("the SyncedObject is invalid: %v", source.Err)
		return release
	}
	if source.Paused {
		release.hold("the SyncedObject is paused: set its spec.paused to false")
	}
	var err error
	if release.Objects, release.key, err = source.render(in.Cluster, in.Secrets); err != nil {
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

// withdrawn returns the releases that nothing supplies, and that stay in the index all the same.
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
		at := slices.IndexFunc(in.Sources, func(s *Source) bool { return s.Name == last.SyncedObject && s.Release == last.Name })
		// The record of a removal outlives its SyncedObject, but one that is still there has the last word.
		if at >= 0 && in.Sources[at].Removes || at < 0 && last.State == fleetv1.ReleaseRemoving {
			add(last.Name, last.SyncedObject, true)
		} else if in.Cluster.Spec.Paused {
			add(last.Name, last.SyncedObject, false)
		}
	}
	// A deletion also reaches the clusters whose record was lost.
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

// holdOverLimit leaves out the newcomers, last by name first, that do not fit the index.
func (in Input) holdOverLimit(releases []Release) {
	for i, excess := len(releases)-1, len(releases)-MaxReleases; i >= 0 && excess > 0; i-- {
		if release := &releases[i]; in.previous(release.Name) == nil && !release.Removing {
			release.Held = fmt.Sprintf("the cluster is at its limit of %d releases: merge some, or select fewer", MaxReleases)
			release.OverLimit, release.Objects = true, nil
			excess--
		}
	}
}
