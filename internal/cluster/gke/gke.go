// Package gke turns a Cluster into Config Connector's objects, and reads them back.
package gke

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	configv1 "github.com/tenderfleet/tender/apis/config/v1beta1"
	fleetv1 "github.com/tenderfleet/tender/apis/fleet/v1alpha1"
	"github.com/tenderfleet/tender/internal/cluster/configconnector"
)

const (
	// nameLimit is the longest name that GKE gives a cluster.
	nameLimit = 40
	// apiServerPort is the port of every GKE cluster's API server.
	apiServerPort = 443
)

// ClusterKind is the kind of a cluster.
func ClusterKind() schema.GroupVersionKind {
	return configconnector.Kind("container", "ContainerCluster")
}

// NodePoolKind is the kind of a node pool.
func NodePoolKind() schema.GroupVersionKind {
	return configconnector.Kind("container", "ContainerNodePool")
}

// Plan holds the settings of the ContainerCluster and the ContainerNodePool.
type Plan struct {
	fleetv1.GKEStatus
	Autoscaling    *fleetv1.Autoscaling
	ReleaseChannel string
	// AdoptCluster is true if the cluster is expected to exist at Google already.
	AdoptCluster bool
}

// NewPlan takes each value from the first source that has it: the spec, the status, the existing objects (either may be nil), and
// the configured defaults. So a new default never moves or resizes a cluster, even after a restore that lost the status.
func NewPlan(cluster *fleetv1.Cluster, containerCluster, nodePool *unstructured.Unstructured, defaults configv1.GKE) (Plan, error) {
	spec, status, found := cluster.Spec.GKE, cluster.Status.GKE, observedSettings(containerCluster, nodePool)
	generatedName := fleetv1.ExternalName(cluster.Namespace, cluster.Name, nameLimit)
	plan := Plan{Autoscaling: spec.NodePool.Autoscaling, ReleaseChannel: defaults.ReleaseChannel, GKEStatus: fleetv1.GKEStatus{
		ProjectID:   cmp.Or(spec.ProjectID, status.ProjectID, found.ProjectID, defaults.ProjectID),
		Location:    cmp.Or(spec.Location, status.Location, found.Location, defaults.Location),
		Name:        cmp.Or(spec.Name, status.Name, found.Name, generatedName),
		MachineType: cmp.Or(spec.NodePool.MachineType, status.MachineType, found.MachineType, defaults.MachineType),
		DiskSizeGB:  cmp.Or(spec.NodePool.DiskSizeGB, status.DiskSizeGB, found.DiskSizeGB, defaults.DiskSizeGB),
		NodeCount:   cmp.Or(status.NodeCount, found.NodeCount, defaults.NodeCount),

		ClusterOrigin:  status.ClusterOrigin,
		NodePoolOrigin: status.NodePoolOrigin,
	}}
	plan.AdoptCluster = plan.ClusterOrigin == fleetv1.GKEOriginAdopted || plan.ClusterOrigin == "" && plan.Name != generatedName
	if spec.NodePool.NodeCount != nil {
		plan.NodeCount = *spec.NodePool.NodeCount
	}
	for _, required := range [][2]string{{"projectID", plan.ProjectID}, {"location", plan.Location}} {
		if field := required[0]; required[1] == "" {
			return Plan{}, fmt.Errorf("the cluster has no %[1]s: set spec.gke.%[1]s, or controllers.cluster.gke.%[1]s in the manager's configuration", field)
		}
	}
	return plan, nil
}

// observedSettings reads the settings back from the existing objects, either of which may be nil.
func observedSettings(containerCluster, nodePool *unstructured.Unstructured) (found fleetv1.GKEStatus) {
	if containerCluster != nil {
		found.ProjectID = configconnector.Project(containerCluster)
		found.Location = configconnector.StringField(containerCluster, "spec", "location")
		found.Name = cmp.Or(configconnector.StringField(containerCluster, "spec", "resourceID"), containerCluster.GetName())
	}
	if nodePool != nil {
		number := func(path ...string) int32 {
			n, _, _ := unstructured.NestedInt64(nodePool.Object, path...)
			return int32(n)
		}
		found.MachineType = configconnector.StringField(nodePool, "spec", "nodeConfig", "machineType")
		found.DiskSizeGB = number("spec", "nodeConfig", "diskSizeGb")
		found.NodeCount = cmp.Or(number("spec", "nodeCount"), number("spec", "initialNodeCount"))
	}
	return found
}

// CheckSameCluster returns an error if a new Cluster finds a ContainerCluster that an earlier Cluster of the same name left behind,
// and that object represents another cluster at Google than the new spec asks for.
func CheckSameCluster(cluster *fleetv1.Cluster, containerCluster *unstructured.Unstructured) error {
	spec, found := cluster.Spec.GKE, observedSettings(containerCluster, nil)
	agrees := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	if cluster.Status.GKE.Name != "" || agrees(spec.ProjectID, found.ProjectID) && agrees(spec.Location, found.Location) && agrees(spec.Name, found.Name) {
		return nil
	}
	return fmt.Errorf("ContainerCluster %s stands for the cluster %s in %s of project %s, which is not what spec.gke asks for, so it is left alone: "+
		"delete it and its ContainerNodePool, which keeps that cluster at Google, or register this Cluster under another name",
		containerCluster.GetName(), found.Name, found.Location, found.ProjectID)
}

type clusterSpec struct {
	ResourceID       string `json:"resourceID"`
	Location         string `json:"location"`
	InitialNodeCount *int32 `json:"initialNodeCount,omitempty"`
	ReleaseChannel   struct {
		Channel string `json:"channel"`
	} `json:"releaseChannel"`
}

// Cluster brings a ContainerCluster, new or existing, to the planned state.
func (p Plan) Cluster(obj *unstructured.Unstructured) error {
	configconnector.SetProject(obj, p.ProjectID)
	configconnector.Protect(obj)
	spec := clusterSpec{ResourceID: p.Name, Location: p.Location}
	spec.ReleaseChannel.Channel = p.ReleaseChannel
	if obj.GetResourceVersion() == "" && !p.AdoptCluster {
		// GKE cannot create a cluster without a default pool. That pool could not be changed in place, so it is removed at once.
		// An adopted cluster keeps its pools, and Config Connector would refuse any initial node count but the one that it has.
		spec.InitialNodeCount = new(int32(1))
		configconnector.Annotate(obj, configconnector.RemoveDefaultNodePoolAnnotation, "true")
	}
	return configconnector.MergeSpec(obj, spec)
}

// Endpoint is a ContainerCluster's, once it has one.
func Endpoint(obj *unstructured.Unstructured) fleetv1.Endpoint {
	if host := configconnector.StringField(obj, "status", "endpoint"); host != "" {
		return fleetv1.Endpoint{Host: host, Port: apiServerPort}
	}
	return fleetv1.Endpoint{}
}

// CertificateAuthority is a ContainerCluster's, in PEM, once it has one.
func CertificateAuthority(obj *unstructured.Unstructured) []byte {
	text := configconnector.StringField(obj, "status", "observedState", "masterAuth", "clusterCaCertificate")
	decoded, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return []byte(text) // Whoever parses it says what is wrong.
	}
	return decoded
}
