package plan

import (
	"slices"
	"strings"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// orphanedCharts names the HelmReleases that the cluster is to suspend, because no release has them any more. Left alone, one would go on
// repairing its objects, and undo whatever a person or another release does to them.
func (in *Input) orphanedCharts(decisions []Decision) []string {
	orphaned := slices.Clone(in.OrphanedCharts)
	for _, last := range in.Previous {
		if last.Helm != nil && !slices.ContainsFunc(decisions, func(d Decision) bool { return d.Release == last.Name }) {
			orphaned = append(orphaned, helmReleases(last.Name, last.Helm)...)
		}
	}
	for i := 0; i < len(decisions) && len(orphaned) > 0; i++ {
		if d := &decisions[i]; d.Helm != nil {
			inUse := helmReleases(d.Release, d.Helm)
			orphaned = slices.DeleteFunc(orphaned, func(name string) bool { return slices.Contains(inUse, name) })
		}
	}
	slices.Sort(orphaned)
	return slices.Compact(orphaned)
}

// helmReleases names those that a cluster may have for a release.
func helmReleases(release string, status *fleetv1.HelmStatus) (names []string) {
	for namespace := range strings.FieldsSeq(status.Namespace + " " + status.Leaving) {
		names = append(names, fleetv1.HelmReleaseName(release, namespace))
	}
	return names
}
