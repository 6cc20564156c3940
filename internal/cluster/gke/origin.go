package gke

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

// CorrectedOrigin recognizes a ContainerCluster or ContainerNodePool that has failed because it was written to create something that
// exists, or to adopt something that does not. It returns the origin that the failure shows, and nothing for any other object.
//
// Tender cannot look at Google itself, and an object's initial node count is immutable, so the only fix is to replace the object.
func CorrectedOrigin(obj *unstructured.Unstructured) fleetv1.GKEOrigin {
	readiness := configconnector.ReadinessOf(obj)
	if !readiness.Failed {
		return ""
	}
	// Config Connector writes a field's name in camel case, and Google in snake case.
	message := strings.ToLower(strings.ReplaceAll(readiness.Message, "_", ""))
	mentions := func(word string) bool { return strings.Contains(message, word) }
	hasInitialCount := hasSpecField(obj, "initialNodeCount")

	var creationRefused bool
	switch {
	case mentions("immutable"):
		if hasInitialCount && mentions("initialnodecount") {
			return fleetv1.GKEOriginAdopted
		}
	case obj.GetKind() == ClusterKind().Kind:
		creationRefused = !hasInitialCount && mentions("initialnodecount")
	default:
		// A pool cannot be created with both counts, nor with limits of 0. It has those if autoscaling was removed before it existed.
		groups, _, _ := unstructured.NestedStringSlice(obj.Object, "status", "instanceGroupUrls")
		onlyFitsExistingPool := hasInitialCount && hasSpecField(obj, "nodeCount") || hasZeroLimits(obj)
		creationRefused = len(groups) == 0 && onlyFitsExistingPool && (mentions("nodecount") || mentions("autoscaling"))
	}
	if creationRefused {
		return fleetv1.GKEOriginCreated
	}
	return ""
}
