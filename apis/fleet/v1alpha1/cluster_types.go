package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DeletionPolicy says whether deleting an object on the hub also removes what
// it stands for.
// +kubebuilder:validation:Enum=Orphan;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// ClusterSpec describes one cluster of the fleet.
type ClusterSpec struct {
	// Type is GKE, or any other word for a cluster that Tender does not create. It is immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="type is immutable: register a new Cluster instead"
	Type string `json:"type"`

	// Paused stops every change to the cluster: it keeps what it has.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// DeletionPolicy is Delete if deleting the Cluster deletes its infrastructure.
	// +kubebuilder:default=Orphan
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Values are strings that SyncedObjects read as ${cluster.values.KEY}.
	// +kubebuilder:validation:MaxProperties=256
	// +optional
	Values map[string]string `json:"values,omitempty"`

	// Token controls the credential with which the cluster reaches the hub.
	// +kubebuilder:default={}
	// +optional
	Token Token `json:"token,omitzero"`
}

// ClusterStatus is what the hub knows of a cluster.
type ClusterStatus struct {
	// Conditions say what holds, what does not, and what to do about it.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Delivery is what the cluster is offered, and what it has reported.
	// +optional
	Delivery DeliveryStatus `json:"delivery,omitzero"`
}

// Cluster is one member of the fleet.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tcl,categories=tender
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Connected",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].status`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the cluster.
	Spec ClusterSpec `json:"spec"`
	// Status is what the hub knows of it.
	// +optional
	Status ClusterStatus `json:"status,omitzero"`
}

// ClusterList is a list of Clusters.
//
// +kubebuilder:object:root=true
type ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Cluster `json:"items"`
}
