package plan

import (
	"cmp"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// FindDependency returns the position of the release with that name, among releases that are sorted by name.
// A release that is being removed, or that does not fit the index, cannot be depended on and is not found.
func FindDependency(releases []Release, name string) (at int, found bool) {
	at, found = slices.BinarySearchFunc(releases, name, func(r Release, name string) int { return cmp.Compare(r.Name, name) })
	return at, found && !releases[at].Removing && !releases[at].OverLimit
}

// AllDependencies returns the releases that one depends on, directly or through others, sorted by name.
func AllDependencies(releases []Release, dependent *Release) []*Release {
	if len(dependent.Options.DependsOn) == 0 {
		return nil
	}
	reached := make([]bool, len(releases))
	var visit func(*Release)
	visit = func(release *Release) {
		for _, name := range release.Options.DependsOn {
			if at, found := FindDependency(releases, name); found && !reached[at] {
				reached[at] = true
				visit(&releases[at])
			}
		}
	}
	visit(dependent)

	var dependencies []*Release
	for i := range releases {
		if reached[i] {
			dependencies = append(dependencies, &releases[i])
		}
	}
	return dependencies
}

// holdUnmetDependencies holds each release that depends on one which the cluster does not get, or on itself.
func holdUnmetDependencies(releases []Release) {
	for i := range releases {
		release := &releases[i]
		if len(release.Options.DependsOn) == 0 {
			continue
		}
		for _, name := range release.Options.DependsOn {
			if _, found := FindDependency(releases, name); !found {
				release.hold("it depends on the release %s, which this cluster does not get: select the cluster there too, or take it out of dependsOn", name)
			}
		}
		if cycle := dependencyPath(releases, i, i, make([]bool, len(releases))); cycle != nil {
			release.hold("dependsOn has a cycle, %s: take one of them out", strings.Join(cycle, " -> "))
		}
	}
}

// dependencyPath returns the names along a chain of dependencies between two positions in releases, or nil if there is none.
func dependencyPath(releases []Release, from, to int, visited []bool) []string {
	for _, name := range releases[from].Options.DependsOn {
		next, found := FindDependency(releases, name)
		switch {
		case !found:
		case next == to:
			return []string{releases[from].Name, name}
		case !visited[next]:
			visited[next] = true
			if rest := dependencyPath(releases, next, to, visited); rest != nil {
				return append([]string{releases[from].Name}, rest...)
			}
		}
	}
	return nil
}

// holdBehindHeldDependencies holds the update of a release while an update of one of its dependencies is held.
// The cluster cannot order those two itself, because it is never told of the held update.
//
// A dependency that is held at the very revision which the cluster runs holds nothing back.
func (in *Input) holdBehindHeldDependencies(releases []Release) {
	// The causes are all found before any release is held, so that each message names the first cause of a chain.
	causes := map[*Release]*Release{}
	for i := range releases {
		release := &releases[i]
		if release.Held != "" {
			continue
		}
		dependencies := AllDependencies(releases, release)
		at := slices.IndexFunc(dependencies, func(dependency *Release) bool { return dependency.Held != "" && !in.clusterRuns(dependency) })
		if at >= 0 && !in.clusterRuns(release) {
			causes[release] = dependencies[at]
		}
	}
	for release, cause := range causes {
		release.hold("it waits for the release %s, which is held: %s", cause.Name, cause.Held)
	}
}

// clusterRuns reports whether the cluster is known to have applied a release with exactly this content and these options.
func (in *Input) clusterRuns(release *Release) bool {
	// The revision in the status of a held release is the last that the cluster applied.
	last := in.previous(release.Name)
	if last == nil || last.Revision == "" || last.State != fleetv1.ReleaseApplied && last.State != fleetv1.ReleaseHeld {
		return false
	}
	return in.DigestOf != nil && in.DigestOf(release) == last.Revision
}
