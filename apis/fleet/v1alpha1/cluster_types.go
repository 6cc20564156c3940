package v1alpha1

import (
	"net"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ClusterTypeGKE is the one type of cluster that Tender creates itself.
const ClusterTypeGKE = "GKE"

// DeletionPolicy says whether deleting an object on the hub also deletes what it manages: a Cluster's infrastructure, or a
// SyncedObject's objects on the clusters.
// +kubebuilder:validation:Enum=Orphan;Delete
type DeletionPolicy string

// The deletion policies.
const (
	DeletionPolicyOrphan DeletionPolicy = "Orphan"
	DeletionPolicyDelete DeletionPolicy = "Delete"
)

// ClusterSpec describes one cluster of the fleet.
//
// +kubebuilder:validation:XValidation:rule="self.type != 'GKE' || has(self.gke)",message="type GKE needs spec.gke; write gke: {} to take every default from the manager's configuration"
// +kubebuilder:validation:XValidation:rule="self.type == 'GKE' || !has(self.gke)",message="gke is only for type GKE: remove it, or change the type"
// +kubebuilder:validation:XValidation:rule="self.type != 'GKE' || !(has(self.infrastructureRef) || has(self.controlPlaneRef))",message="a GKE cluster has no provider: remove infrastructureRef and controlPlaneRef"
type ClusterSpec struct {
	// Type is GKE for a cluster that Tender creates at Google. Any other word, such as k3s, describes a cluster that it does not
	// create. It is immutable.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="type is immutable: register a new Cluster instead"
	// +kubebuilder:validation:XValidation:rule="self == 'GKE' || self.lowerAscii() != 'gke'",message="write the type as GKE, in capitals"
	Type string `json:"type"`

	// Paused stops Tender from changing the cluster, which keeps running what it has.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// DeletionPolicy says what deleting the Cluster does to its infrastructure: Orphan leaves it running, and Delete deletes it.
	// +kubebuilder:default=Orphan
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// Values are strings that SyncedObjects read as ${cluster.values.KEY}.
	// +kubebuilder:validation:MaxProperties=256
	// +optional
	Values map[string]string `json:"values,omitempty"`

	// TimeZone is the cluster's own, such as Europe/Berlin. Maintenance windows and freezes are in this time. It defaults to UTC.
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^([A-Z][-+A-Za-z0-9_]*(/[-+A-Za-z0-9_]+)*)?$') && self != 'Local'",message="timeZone is a name from the tz database, such as Europe/Berlin or America/New_York"
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// ControlPlaneEndpoint is where the cluster's API server listens. It overrides the endpoint that GKE or a provider reports.
	// +kubebuilder:validation:XValidation:rule="self.host.matches('^[-A-Za-z0-9_.]+$') || self.host.matches('^[0-9A-Fa-f]*:[0-9A-Fa-f]*:[0-9A-Fa-f:.]*$')",message="host is a DNS name or an IP address, with no scheme, port or brackets",fieldPath=.host
	// +optional
	ControlPlaneEndpoint Endpoint `json:"controlPlaneEndpoint,omitzero"`

	// InfrastructureRef names the Cluster API provider's object, in this namespace, that manages the cluster's infrastructure.
	// +optional
	InfrastructureRef *ProviderRef `json:"infrastructureRef,omitempty"`

	// ControlPlaneRef names the Cluster API provider's object, in this namespace, that manages the cluster's control plane.
	// +optional
	ControlPlaneRef *ProviderRef `json:"controlPlaneRef,omitempty"`

	// GKE describes the cluster at Google. It is required if the type is GKE, and not allowed otherwise.
	// +optional
	GKE *GKESpec `json:"gke,omitempty"`

	// PollInterval is how often the cluster checks for changes, from 1s to 24h. It overrides the hub's delivery.pollInterval.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="pollInterval is a duration from 1s to 24h, with the units s, m and h, such as 15m"
	// +optional
	PollInterval *metav1.Duration `json:"pollInterval,omitempty"`

	// LongPoll says whether the cluster keeps a request open, so that it hears of a change at once. It overrides the hub's
	// delivery.longPoll.enabled.
	// +optional
	LongPoll *bool `json:"longPoll,omitempty"`

	// Token controls the credential with which the cluster reaches the hub.
	// +kubebuilder:default={}
	// +optional
	Token Token `json:"token,omitzero"`
}

// Endpoint is the address of a cluster's API server.
type Endpoint struct {
	// Host is a DNS name or an IP address, with no scheme, port or brackets.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Host string `json:"host"`

	// Port is the API server's port.
	// +kubebuilder:default=6443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`
}

// IsZero reports whether no endpoint is known.
func (e Endpoint) IsZero() bool { return e.Host == "" }

// URL returns the endpoint as the server address of a kubeconfig.
func (e Endpoint) URL() string {
	return "https://" + net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port)))
}

// ProviderRef names an object whose kind follows Cluster API's contract. The
// version comes from the contract label of the kind's CRD.
type ProviderRef struct {
	// APIGroup is the kind's group, without a version.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="!self.contains('/')",message="apiGroup has no version: the contract label of the kind's CRD gives that"
	APIGroup string `json:"apiGroup"`

	// Kind is the object's kind.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z][-A-Za-z0-9]*$`
	Kind string `json:"kind"`

	// Name is the object's name.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`
}

// GroupKind is the kind that is referred to.
func (r ProviderRef) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.APIGroup, Kind: r.Kind}
}

// String names the object for a message.
func (r ProviderRef) String() string { return r.Kind + " " + r.Name }

// ClusterPhase summarizes a Cluster for display. Programs should read the conditions instead.
// +kubebuilder:validation:Enum=Pending;Provisioning;Provisioned;Deleting;Failed
type ClusterPhase string

// The phases of a Cluster.
const (
	// ClusterPending waits for something that a person must supply, such as a CRD or a referenced object.
	ClusterPending ClusterPhase = "Pending"
	// ClusterProvisioning waits for Config Connector or a provider.
	ClusterProvisioning ClusterPhase = "Provisioning"
	// ClusterProvisioned has its infrastructure and its control plane.
	ClusterProvisioned ClusterPhase = "Provisioned"
	// ClusterDeleting waits until the objects that are deleted with the Cluster are gone.
	ClusterDeleting ClusterPhase = "Deleting"
	// ClusterFailed has a failure that Config Connector or a provider reported.
	ClusterFailed ClusterPhase = "Failed"
)

// ClusterStatus is the observed state of a cluster.
type ClusterStatus struct {
	// Phase summarizes the conditions, for display.
	// +optional
	Phase ClusterPhase `json:"phase,omitempty"`

	// ControlPlaneEndpoint is the endpoint in the spec, or else the one that GKE or a provider reports.
	// +structType=atomic
	// +optional
	ControlPlaneEndpoint Endpoint `json:"controlPlaneEndpoint,omitzero"`

	// FailureReason is copied from the provider or from Config Connector.
	// +optional
	FailureReason string `json:"failureReason,omitempty"`

	// FailureMessage is copied from the provider or from Config Connector.
	// +optional
	FailureMessage string `json:"failureMessage,omitempty"`

	// GKE has the settings that the cluster was created with at Google, including defaults.
	// +structType=atomic
	// +optional
	GKE GKEStatus `json:"gke,omitzero"`

	// Kubeconfig says when the kubeconfig in the Secret <cluster>-kubeconfig expires and is renewed.
	// +structType=atomic
	// +optional
	Kubeconfig KubeconfigStatus `json:"kubeconfig,omitzero"`

	// Plugins lists the plugins that run on the Cluster, and those that used to.
	// +listType=atomic
	// +optional
	Plugins []PluginStatus `json:"plugins,omitempty"`

	// Conditions describe the cluster's state. The message of a false condition gives the cause and the fix.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Delivery lists the releases that the cluster is offered, and what it has reported about them.
	// +structType=atomic
	// +optional
	Delivery DeliveryStatus `json:"delivery,omitzero"`
}

// KubeconfigStatus says when a kubeconfig expires and is renewed.
type KubeconfigStatus struct {
	// ExpiresAt is when the first of its certificates expires.
	// +optional
	ExpiresAt metav1.Time `json:"expiresAt,omitzero"`

	// RenewAt is when Tender will replace the client certificate. It is absent if Tender does not renew this kubeconfig.
	// +optional
	RenewAt metav1.Time `json:"renewAt,omitzero"`
}

// Cluster is one member of the fleet.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tcl,categories=tender
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="a Cluster's name has at most 63 characters, since it is used as a label value"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.gke) || !has(oldSelf.status) || !has(oldSelf.status.gke) || ((!has(self.spec.gke.projectID) || has(oldSelf.spec.gke.projectID) || self.spec.gke.projectID == oldSelf.status.gke.projectID) && (!has(self.spec.gke.location) || has(oldSelf.spec.gke.location) || self.spec.gke.location == oldSelf.status.gke.location) && (!has(self.spec.gke.name) || has(oldSelf.spec.gke.name) || self.spec.gke.name == oldSelf.status.gke.name) && (!has(self.spec.gke.nodePool.machineType) || has(oldSelf.spec.gke.nodePool.machineType) || self.spec.gke.nodePool.machineType == oldSelf.status.gke.machineType) && (!has(self.spec.gke.nodePool.diskSizeGB) || has(oldSelf.spec.gke.nodePool.diskSizeGB) || self.spec.gke.nodePool.diskSizeGB == oldSelf.status.gke.diskSizeGB))",message="projectID, location, name, machineType and diskSizeGB are immutable: the cluster was created with the values in status.gke"
// +kubebuilder:printcolumn:name="Type",type=string,JSONPath=`.spec.type`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Connected",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].status`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].status`
// +kubebuilder:printcolumn:name="Endpoint",type=string,JSONPath=`.status.controlPlaneEndpoint.host`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec describes the cluster.
	Spec ClusterSpec `json:"spec"`
	// Status is the observed state of the cluster.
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
