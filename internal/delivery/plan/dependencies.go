package plan

import (
	"maps"
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/rollout"
)

// Graph has the dependsOn of each release that can be depended on, by its name. One that is being removed, or that does not fit the
// index, cannot.
type Graph map[string][]string

func graphOfGoals(goals []Goal) Graph {
	graph := make(Graph, len(goals))
	for i := range goals {
		if goal := &goals[i]; goal.Removal == "" && goal.Hold.Reason != fleetv1.ReleaseOverLimit {
			graph[goal.Release] = goal.Options.DependsOn
		}
	}
	return graph
}

// GraphOf returns the dependencies between the releases of an index.
func GraphOf(decisions []Decision) Graph {
	graph := make(Graph, len(decisions))
	for i := range decisions {
		if decision := &decisions[i]; decision.Removal == "" && decision.Action != Omit {
			graph[decision.Release] = decision.Options.DependsOn
		}
	}
	return graph
}

// All returns the releases that one with this dependsOn depends on, directly or through others, sorted by name.
func (g Graph) All(dependsOn []string) []string {
	if len(dependsOn) == 0 {
		return nil
	}
	reached := map[string]bool{}
	for next := slices.Clone(dependsOn); len(next) > 0; next = next[1:] {
		if further, found := g[next[0]]; found && !reached[next[0]] {
			reached[next[0]] = true
			next = append(next, further...)
		}
	}
	return slices.Sorted(maps.Keys(reached))
}

// whyUnmet holds a release that depends on one which the cluster does not get, or on itself.
func (g Graph) whyUnmet(goal *Goal) Why {
	for _, name := range goal.Options.DependsOn {
		if _, found := g[name]; !found {
			return because(fleetv1.ReleaseDependencyUnmet,
				"it depends on the release %s, which this cluster does not get: select the cluster there too, or take it out of dependsOn", name)
		}
	}
	if cycle := g.path(goal.Release, goal.Release, map[string]bool{}); cycle != nil {
		return because(fleetv1.ReleaseDependencyUnmet, "dependsOn has a cycle, %s: take one of them out", strings.Join(cycle, " -> "))
	}
	return Why{}
}

// path returns the names along a chain of dependencies between two releases, or nil if there is none.
func (g Graph) path(from, to string, visited map[string]bool) []string {
	for _, next := range g[from] {
		if next == to {
			return []string{from, to}
		}
		if !visited[next] {
			visited[next] = true
			if rest := g.path(next, to, visited); rest != nil {
				return append([]string{from}, rest...)
			}
		}
	}
	return nil
}

// named returns the goal of a release and its position, among goals that are sorted by name and have it.
func named(goals []Goal, release string) (*Goal, int) {
	at, _ := slices.BinarySearchFunc(goals, release, func(goal Goal, release string) int { return strings.Compare(goal.Release, release) })
	return &goals[at], at
}

// behindHeldDependencies says, for each goal, whether its update has to be held because that of one of its dependencies is.
// The cluster cannot order those two itself, because it is never told of the held update.
func (in *Input) behindHeldDependencies(goals []Goal, graph Graph) []Why {
	holds := make([]Why, len(goals))
	for i := range goals {
		for _, name := range graph.All(goals[i].Options.DependsOn) {
			if dependency, _ := named(goals, name); dependency.Hold.Holds() && !in.clusterRuns(dependency) && !in.clusterRuns(&goals[i]) {
				holds[i] = because(fleetv1.ReleaseDependencyHeld, "it waits for the release %s, which is held: %s", name, dependency.Hold.Message)
				break
			}
		}
	}
	return holds
}

// clusterRuns reports whether the cluster is known to have applied exactly a goal's content and options.
func (in *Input) clusterRuns(goal *Goal) bool {
	// The revision in the status of a held release is the last that the cluster applied.
	last := in.previous(goal.Release)
	if last == nil || last.State != fleetv1.ReleaseApplied && last.State != fleetv1.ReleaseHeld || in.DigestOf == nil {
		return false
	}
	applied := rollout.Version{Digest: last.Revision, ContentHash: last.ContentHash}
	return applied.SameContent(in.versionOf(&goal.Content))
}
