package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/delivery/manifest"
)

// ClusterSelector is a SyncedObject's clusterSelector, clusterName or allClusters. The zero ClusterSelector is invalid, and selects nothing.
type ClusterSelector struct {
	// ClusterName is set if it selects that one Cluster.
	ClusterName string

	// selector is nil if ClusterName is set, or if the selector is invalid.
	selector labels.Selector
}

// ParseSelector reads which clusters a spec selects. Its error is a *manifest.Error.
func ParseSelector(spec *fleetv1.SyncedObjectSpec) (ClusterSelector, error) {
	switch {
	case spec.ClusterName != "":
		return ClusterSelector{ClusterName: spec.ClusterName}, nil
	case spec.AllClusters:
		return ClusterSelector{selector: labels.Everything()}, nil
	case spec.ClusterSelector == nil || len(spec.ClusterSelector.MatchLabels)+len(spec.ClusterSelector.MatchExpressions) == 0:
		return ClusterSelector{}, manifest.Errorf("spec", "set exactly one of clusterSelector, clusterName and allClusters: true")
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.ClusterSelector)
	if err != nil {
		return ClusterSelector{}, manifest.Errorf("spec.clusterSelector", "%v", err)
	}
	return ClusterSelector{selector: selector}, nil
}

// Answer says whether a cluster is selected.
type Answer uint8

// The answers. Unknown never takes a release from a cluster.
const (
	Unknown Answer = iota
	No
	Yes
)

// AnswerOf returns Yes or No.
func AnswerOf(selected bool) Answer {
	if selected {
		return Yes
	}
	return No
}

// Match says whether the cluster is selected. That is Unknown if the selector is invalid.
func (s ClusterSelector) Match(cluster *fleetv1.Cluster) Answer {
	if s.HasInvalidSelector() {
		return Unknown
	}
	return AnswerOf(s.Selects(cluster))
}

// Selects reports whether the cluster is known to be selected.
func (s ClusterSelector) Selects(cluster *fleetv1.Cluster) bool {
	if s.ClusterName != "" {
		return s.ClusterName == cluster.Name
	}
	return s.selector != nil && s.selector.Matches(labels.Set(cluster.Labels))
}

// Selector returns the label selector. It is nil if one cluster is named, or if the selector is invalid.
func (s ClusterSelector) Selector() labels.Selector { return s.selector }

// HasInvalidSelector reports whether it is unknown which clusters were meant.
func (s ClusterSelector) HasInvalidSelector() bool { return s.selector == nil && s.ClusterName == "" }
