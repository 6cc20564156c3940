package dashboard

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
)

// parseSearch returns the test for a search. A selector with an operator in it is matched against a cluster's labels and values.
// Of any other text, each word must be in the cluster's name, or in one of its labels or values, written as key=value.
func parseSearch(text string) func(*fleetv1.Cluster) bool {
	if selector, err := labels.Parse(text); err == nil && strings.ContainsAny(text, "=!(") {
		return func(cluster *fleetv1.Cluster) bool {
			// A label and a value may have the same key.
			return selector.Matches(labels.Merge(cluster.Spec.Values, cluster.Labels)) ||
				selector.Matches(labels.Merge(cluster.Labels, cluster.Spec.Values))
		}
	}
	words := strings.Fields(strings.ToLower(text))
	return func(cluster *fleetv1.Cluster) bool {
		if len(words) == 0 {
			return true
		}
		all := strings.ToLower(strings.Join([]string{cluster.Name, labels.Set(cluster.Labels).String(), labels.Set(cluster.Spec.Values).String()}, "\n"))
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(all, word) })
	}
}
