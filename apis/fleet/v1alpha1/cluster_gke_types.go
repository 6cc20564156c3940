package v1alpha1

// GKESpec describes a cluster at Google. A field that is left out takes its
// default from controllers.cluster.gke in the manager's configuration.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.projectID) || (has(self.projectID) && self.projectID == oldSelf.projectID)",message="gke.projectID is immutable: Google cannot change it, so register a new Cluster instead"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.location) || (has(self.location) && self.location == oldSelf.location)",message="gke.location is immutable: Google cannot change it, so register a new Cluster instead"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.name) || (has(self.name) && self.name == oldSelf.name)",message="gke.name is immutable: Google cannot change it, so register a new Cluster instead"
type GKESpec struct {
	// ProjectID is the Google Cloud project. It is immutable.
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:Pattern=`^([a-z][-.a-z0-9]*:)?[a-z][-a-z0-9]*[a-z0-9]$`
	// +optional
	ProjectID string `json:"projectID,omitempty"`

	// Location is a region or a zone. It is immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*[a-z0-9]$`
	// +optional
	Location string `json:"location,omitempty"`

	// Name is the cluster's name at Google; a cluster that already has it is adopted. It
	// defaults to the Cluster's name with a hash of its namespace and name, and is immutable.
	// +kubebuilder:validation:MaxLength=40
	// +kubebuilder:validation:Pattern=`^[a-z]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	Name string `json:"name,omitempty"`

	// NodePool describes the cluster's nodes.
	// +kubebuilder:default={}
	// +optional
	NodePool NodePool `json:"nodePool,omitzero"`
}

// NodePool describes the nodes of a GKE cluster. Counts are for each zone of its location.
//
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.machineType) || (has(self.machineType) && self.machineType == oldSelf.machineType)",message="gke.nodePool.machineType is immutable: Google cannot change it, so register a new Cluster instead"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.diskSizeGB) || (has(self.diskSizeGB) && self.diskSizeGB == oldSelf.diskSizeGB)",message="gke.nodePool.diskSizeGB is immutable: Google cannot change it, so register a new Cluster instead"
type NodePool struct {
	// MachineType is a Compute Engine machine type. It is immutable.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z][-a-z0-9]*[a-z0-9]$`
	// +optional
	MachineType string `json:"machineType,omitempty"`

	// DiskSizeGB is the size of each node's disk. It is immutable.
	// +kubebuilder:validation:Minimum=10
	// +optional
	DiskSizeGB int32 `json:"diskSizeGB,omitempty"`

	// NodeCount is the number of nodes. With autoscaling, it is the number that a new pool starts with.
	// +kubebuilder:validation:Minimum=0
	// +optional
	NodeCount *int32 `json:"nodeCount,omitempty"`

	// Autoscaling lets GKE choose the number of nodes. Removing it switches autoscaling off, and resizes the pool to nodeCount.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`
}

// Autoscaling bounds the number of nodes.
//
// +kubebuilder:validation:XValidation:rule="self.minNodeCount <= self.maxNodeCount",message="minNodeCount cannot be above maxNodeCount"
type Autoscaling struct {
	// MinNodeCount is the minimum number of nodes.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinNodeCount int32 `json:"minNodeCount"`

	// MaxNodeCount is the maximum number of nodes.
	// +kubebuilder:validation:Minimum=1
	MaxNodeCount int32 `json:"maxNodeCount"`
}

// GKEStatus holds the spec with its defaults filled in, so that a later change
// of the fleet's defaults applies to new clusters only.
type GKEStatus struct {
	// ProjectID is the Google Cloud project.
	// +kubebuilder:validation:MaxLength=100
	// +optional
	ProjectID string `json:"projectID,omitempty"`

	// Location is the region or zone.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Location string `json:"location,omitempty"`

	// Name is the cluster's name at Google.
	// +kubebuilder:validation:MaxLength=40
	// +optional
	Name string `json:"name,omitempty"`

	// MachineType is the nodes' machine type.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	MachineType string `json:"machineType,omitempty"`

	// DiskSizeGB is the size of each node's disk.
	// +optional
	DiskSizeGB int32 `json:"diskSizeGB,omitempty"`

	// NodeCount is the number of nodes that was last asked for, in each zone.
	// +optional
	NodeCount int32 `json:"nodeCount,omitempty"`

	// ClusterOrigin says whether Tender creates the cluster or adopts it. Tender assumes that a cluster named in spec.gke.name
	// exists, and that any other is new. This field is set only after Google has shown that assumption to be wrong.
	// +optional
	ClusterOrigin GKEOrigin `json:"clusterOrigin,omitempty"`

	// NodePoolOrigin says the same of the node pool, which Tender assumes to be new.
	// +optional
	NodePoolOrigin GKEOrigin `json:"nodePoolOrigin,omitempty"`
}

// GKEOrigin says whether something at Google is new or existed before. Only a new cluster or pool is given an initial node count.
// +kubebuilder:validation:Enum=Created;Adopted
type GKEOrigin string

// The origins of a GKE cluster or node pool.
const (
	GKEOriginCreated GKEOrigin = "Created"
	GKEOriginAdopted GKEOrigin = "Adopted"
)
