package gke

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

const (
	// poolName is the node pool's name at Google, where it only has to be unique in its cluster.
	poolName = "tender"
	// autoscalingTrackedAnnotation marks a ContainerNodePool whose pool is known to autoscale only if the spec says so.
	autoscalingTrackedAnnotation = fleetv1.Group + "/autoscaling-tracked"
)

type nodePoolSpec struct {
	ResourceID       string              `json:"resourceID"`
	Location         string              `json:"location"`
	ClusterRef       configconnector.Ref `json:"clusterRef"`
	InitialNodeCount *int32              `json:"initialNodeCount,omitempty"`
	NodeCount        *int32              `json:"nodeCount,omitempty"`
	Autoscaling      *autoscalingSpec    `json:"autoscaling,omitempty"`
	NodeConfig       struct {
		MachineType string `json:"machineType"`
		DiskSizeGB  int32  `json:"diskSizeGb"`
	} `json:"nodeConfig"`
}

type autoscalingSpec struct {
	MinNodeCount      int32  `json:"minNodeCount"`
	MaxNodeCount      int32  `json:"maxNodeCount"`
	TotalMinNodeCount *int32 `json:"totalMinNodeCount,omitempty"`
	TotalMaxNodeCount *int32 `json:"totalMaxNodeCount,omitempty"`
}

// NodePool brings a ContainerNodePool, new or existing, to the planned state. It has its ContainerCluster's name.
func (p Plan) NodePool(obj *unstructured.Unstructured) error {
	configconnector.SetProject(obj, p.ProjectID)
	configconnector.Protect(obj)
	spec := nodePoolSpec{ResourceID: poolName, Location: p.Location, ClusterRef: configconnector.Ref{Name: obj.GetName()}}
	spec.NodeConfig.MachineType, spec.NodeConfig.DiskSizeGB = p.MachineType, p.DiskSizeGB
	newPool := obj.GetResourceVersion() == "" && p.NodePoolOrigin != fleetv1.GKEOriginAdopted
	if newPool {
		configconnector.Annotate(obj, autoscalingTrackedAnnotation, "true")
	}

	if p.Autoscaling != nil {
		spec.Autoscaling = &autoscalingSpec{MinNodeCount: p.Autoscaling.MinNodeCount, MaxNodeCount: p.Autoscaling.MaxNodeCount}
		// Config Connector would hold the pool at nodeCount, against the autoscaler.
		unstructured.RemoveNestedField(obj.Object, "spec", "nodeCount")
		if newPool {
			spec.InitialNodeCount = new(min(max(p.NodeCount, p.Autoscaling.MinNodeCount), p.Autoscaling.MaxNodeCount))
		}
		return configconnector.MergeSpec(obj, spec)
	}

	// Config Connector leaves an absent field as it is at Google, so autoscaling has to be switched off by limits of 0. Once it is
	// off, the limits are removed: Google reports none for such a pool, so Config Connector would update the cluster at every reconcile.
	spec.NodeCount = &p.NodeCount
	switch {
	case hasZeroLimits(obj) && configconnector.ReadinessOf(obj).Ready:
		unstructured.RemoveNestedField(obj.Object, "spec", "autoscaling")
	case hasSpecField(obj, "autoscaling") || mayAutoscaleUntracked(obj):
		spec.Autoscaling = zeroLimits(obj)
		configconnector.Annotate(obj, autoscalingTrackedAnnotation, "true")
	}
	return configconnector.MergeSpec(obj, spec)
}

// zeroLimits also covers the limits for all zones together, if somebody has added them to the object.
func zeroLimits(obj *unstructured.Unstructured) *autoscalingSpec {
	limits := &autoscalingSpec{}
	if hasSpecField(obj, "autoscaling", "totalMinNodeCount") {
		limits.TotalMinNodeCount = new(int32(0))
	}
	if hasSpecField(obj, "autoscaling", "totalMaxNodeCount") {
		limits.TotalMaxNodeCount = new(int32(0))
	}
	return limits
}

// hasZeroLimits reports whether the object asks for autoscaling to be switched off.
func hasZeroLimits(obj *unstructured.Unstructured) bool {
	for _, limit := range []string{"minNodeCount", "maxNodeCount", "totalMinNodeCount", "totalMaxNodeCount"} {
		if value, _, _ := unstructured.NestedInt64(obj.Object, "spec", "autoscaling", limit); value != 0 {
			return false
		}
	}
	return hasSpecField(obj, "autoscaling", "maxNodeCount")
}

// mayAutoscaleUntracked reports whether the pool may autoscale at Google although its object has no limits. That is so for a pool that is
// about to be adopted. It is also so where Tender's first release removed the limits without setting them to 0: such a pool either
// began with autoscaling, and so has an initial node count, or has been edited at least twice.
func mayAutoscaleUntracked(obj *unstructured.Unstructured) bool {
	if obj.GetAnnotations()[autoscalingTrackedAnnotation] != "" {
		return false
	}
	return obj.GetResourceVersion() == "" || hasSpecField(obj, "initialNodeCount") || obj.GetGeneration() > 2
}

func hasSpecField(obj *unstructured.Unstructured, path ...string) bool {
	_, found, _ := unstructured.NestedFieldNoCopy(obj.Object, append([]string{"spec"}, path...)...)
	return found
}
