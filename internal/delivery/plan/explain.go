package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/render"
)

// Selection explains how one SyncedObject relates to one cluster.
type Selection struct {
	SyncedObject, Release string
	// Selects is true if the SyncedObject's selector or clusterName matches the cluster.
	Selects bool
	// Supplies is true if the cluster gets the release from this SyncedObject. The release may still be held: see [Release.Held].
	Supplies bool
	// Reason explains both, in a sentence for the user.
	Reason string
}

// KeptByRollout ends the Reason of a SyncedObject that still supplies a cluster which it no longer selects.
const KeptByRollout = "; the cluster keeps the release until its rollout lets it go"

// Explain says for each of in.Sources whether it selects the cluster and supplies its release, and why. The result is sorted by name.
// It renders nothing, and reads only in.Cluster, in.Sources and in.Previous.
func Explain(in Input) []Selection {
	winners := in.winners()
	selections := make([]Selection, 0, len(in.Sources))
	for _, source := range in.Sources {
		selection := Selection{SyncedObject: source.Name, Release: source.Release, Selects: source.Selects(in.Cluster)}
		selection.Reason = explainSelector(source, in.Cluster)
		winner := winners[source.Release]
		selection.Supplies = winner == source
		switch {
		case source.Deleting:
			selection.Reason += "; the SyncedObject is being deleted"
		case selection.Supplies && !selection.Selects && source.Err == nil && !source.Paused:
			selection.Reason += KeptByRollout
		case selection.Supplies && !selection.Selects:
			selection.Reason += "; it holds the release on this cluster for as long as it is invalid or paused"
		case selection.Selects && !selection.Supplies && source.Outranks(winner):
			selection.Reason += "; its newest revision was rolled back, so the SyncedObject " + winner.Name + " supplies the release"
		case selection.Selects && !selection.Supplies:
			selection.Reason += "; " + explainOutranked(source, winner)
		}
		selections = append(selections, selection)
	}
	slices.SortFunc(selections, func(a, b Selection) int { return cmp.Compare(a.SyncedObject, b.SyncedObject) })
	return slices.Compact(selections)
}

// explainSelector says why a Source does or does not match the cluster.
func explainSelector(source *render.Source, cluster *fleetv1.Cluster) string {
	switch {
	case source.ClusterName == cluster.Name:
		return "spec.clusterName names this Cluster"
	case source.ClusterName != "":
		return "spec.clusterName names another Cluster, " + source.ClusterName
	case source.HasInvalidSelector():
		return fmt.Sprintf("its selector is invalid: %v", source.Err)
	case source.Selector().Empty():
		return "spec.allClusters is true"
	}
	requirements, _ := source.Selector().Requirements()
	var unmet []string
	for _, requirement := range requirements {
		if requirement.Matches(labels.Set(cluster.Labels)) {
			continue
		}
		actual := "no label " + requirement.Key()
		if value, exists := cluster.Labels[requirement.Key()]; exists {
			actual = "the label " + requirement.Key() + "=" + value
		}
		unmet = append(unmet, fmt.Sprintf("the selector requires %s, but the Cluster has %s", requirement.String(), actual))
	}
	if len(unmet) > 0 {
		return strings.Join(unmet, "; ")
	}
	return "the Cluster's labels match the selector " + source.Selector().String()
}

// explainOutranked says why another Source of the same release wins.
func explainOutranked(loser, winner *render.Source) string {
	if winner.Priority == loser.Priority {
		return fmt.Sprintf("the SyncedObject %s supplies the release instead, because it has the same priority and its name sorts first", winner.Name)
	}
	return fmt.Sprintf("the SyncedObject %s supplies the release instead, because its priority %d is higher than %d",
		winner.Name, winner.Priority, loser.Priority)
}
