package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// DefaultRevisionHistoryLimit is the default of spec.revisionHistoryLimit.
const DefaultRevisionHistoryLimit = 10

// The bounds of spec.repairInterval.
const (
	MinRepairInterval = 10 * time.Second
	MaxRepairInterval = 24 * time.Hour
)

// ManifestsInArchive is a spec.manifests that is ignored beside an archive. Stored SyncedObjects and revisions have it.
const ManifestsInArchive = "in spec.archive"

// SyncedObjectSpec is a set of objects, and the clusters that get them.
//
// +kubebuilder:validation:XValidation:rule="[has(self.clusterSelector), has(self.clusterName), has(self.allClusters) && self.allClusters].exists_one(set, set)",message="set exactly one of clusterSelector, clusterName and allClusters: true"
type SyncedObjectSpec struct {
	// ClusterSelector selects Clusters of this namespace by label. It cannot be empty.
	// +kubebuilder:validation:XValidation:rule="(has(self.matchLabels) && size(self.matchLabels) > 0) || (has(self.matchExpressions) && size(self.matchExpressions) > 0)",message="clusterSelector is empty: to select every cluster, set allClusters: true"
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// ClusterName selects one Cluster of this namespace.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterName string `json:"clusterName,omitempty"`

	// AllClusters selects every Cluster of this namespace.
	// +optional
	AllClusters bool `json:"allClusters,omitempty"`

	// Release is the name under which clusters get the objects. If several SyncedObjects have the same release, a cluster gets one
	// of them, and moving to another updates the objects in place. It defaults to the SyncedObject's name, and is immutable.
	// +kubebuilder:validation:MaxLength=56
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	// +optional
	Release string `json:"release,omitempty"`

	// Priority decides which SyncedObject a cluster gets when several of the same release select it. The highest priority wins,
	// and the first by name breaks a tie.
	// +optional
	Priority int32 `json:"priority,omitempty"`

	// Objects are Kubernetes objects, inline.
	// +listType=atomic
	// +kubebuilder:validation:items:XPreserveUnknownFields
	// +optional
	Objects []runtime.RawExtension `json:"objects,omitempty"`

	// Manifests are Kubernetes objects as YAML text, which may have several documents, lists and anchors.
	// +optional
	Manifests string `json:"manifests,omitempty"`

	// Archive is manifests, compressed with gzip, of up to 16 MiB. `tenderctl sync` uses it for a text that does not fit in
	// manifests. It cannot be combined with objects or manifests.
	// +optional
	Archive []byte `json:"archive,omitempty"`

	// Helm is a chart that each cluster installs with Helm. The other objects are applied beside it.
	// +optional
	Helm *HelmSpec `json:"helm,omitempty"`

	// SourceRef names a source of Flux on the hub that supplies the manifests or, beside helm, the chart. Each change of those is a revision.
	// +optional
	SourceRef *SourceRef `json:"sourceRef,omitempty"`

	// SecretRefs names Secrets of this namespace to copy to the clusters and keep up to date. Each must have the label
	// tenderfleet.io/syncable: "true".
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	// +optional
	SecretRefs []SecretRef `json:"secretRefs,omitempty"`

	// TargetNamespace is the namespace for objects that specify none and whose kind is known to be namespaced.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// Substitute replaces ${cluster.name}, ${cluster.namespace}, ${cluster.labels.KEY} and ${cluster.values.KEY} in the objects'
	// strings with each cluster's own values.
	// +optional
	Substitute bool `json:"substitute,omitempty"`

	// RestartOnChange restarts the release's workloads when a ConfigMap or a Secret of the release that they refer to changes.
	// +optional
	RestartOnChange bool `json:"restartOnChange,omitempty"`

	// DependsOn names releases that a cluster must have applied before this one.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	// +optional
	DependsOn []ReleaseRef `json:"dependsOn,omitempty"`

	// Wait makes the release count as applied only once its objects are healthy.
	// +kubebuilder:default=true
	// +optional
	Wait *bool `json:"wait,omitempty"`

	// Timeout limits one attempt to apply the objects and see them healthy. Flux treats less than 30s as 30s.
	// +kubebuilder:default="2m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$')",message="timeout needs a number and a unit, such as 90s or 5m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// RepairInterval is how often a cluster applies the release again to undo drift, and reports on it. It is between 10s and 24h,
	// and 10m if it is not set.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('10s') && duration(self) <= duration('24h')",message="repairInterval is a number and a unit between 10s and 24h, such as 5m"
	// +optional
	RepairInterval *metav1.Duration `json:"repairInterval,omitempty"`

	// Paused stops delivery of the release. Its clusters keep what they have.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// DeletionPolicy says what happens to the objects on a cluster that is no longer selected, and on every cluster when the
	// SyncedObject is deleted: Orphan leaves them, and Delete removes them.
	// +kubebuilder:default=Orphan
	// +optional
	DeletionPolicy DeletionPolicy `json:"deletionPolicy,omitempty"`

	// RolloutStrategy names the RolloutStrategy of this namespace that changes follow. If it is not set, they follow
	// the strategy named default. If there is none of that name either, they reach every cluster at once.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-.a-z0-9]*[a-z0-9])?)?$`
	// +optional
	RolloutStrategy string `json:"rolloutStrategy,omitempty"`

	// RevisionHistoryLimit is how many of the newest revisions are kept. The newest revision, the stable
	// one, and any that a cluster runs or is offered are kept in any case.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	RevisionHistoryLimit *int32 `json:"revisionHistoryLimit,omitempty"`
}

// UsesSecrets reports whether the spec reads any Secret of the hub.
func (s *SyncedObjectSpec) UsesSecrets() bool {
	return len(s.SecretRefs) > 0 || s.Helm != nil && len(s.Helm.ValuesFrom) > 0
}

// SecretRef copies one Secret from the hub. Its fields may use ${cluster...}.
type SecretRef struct {
	// Name is the Secret's name on the hub.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// TargetNamespace is the copy's namespace. It defaults to the spec's targetNamespace.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TargetNamespace string `json:"targetNamespace,omitempty"`

	// TargetName is the copy's name. It defaults to name.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TargetName string `json:"targetName,omitempty"`

	// Staged makes a change of the Secret a new revision, which goes through the stages and can be rolled back. With false, the
	// change ramps up instead. It defaults to true, except for a Secret of the type kubernetes.io/tls. A Secret whose name has a
	// placeholder cannot be staged.
	// +optional
	Staged *bool `json:"staged,omitempty"`
}

// ReleaseRef names a release.
type ReleaseRef struct {
	// Name is the release's name.
	// +kubebuilder:validation:MaxLength=56
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Name string `json:"name"`
}

// SyncedObjectStatus summarizes what the targeted clusters report.
type SyncedObjectStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// ObservedClusters identifies the Clusters that this status counts, as observedGeneration identifies the spec.
	// +structType=atomic
	// +optional
	ObservedClusters ObservedClusters `json:"observedClusters,omitzero"`

	// Clusters counts the targeted clusters by state.
	// +structType=atomic
	// +optional
	Clusters ClusterCounts `json:"clusters"`

	// Problems lists up to ten clusters on which the release is not running, worst first.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10
	// +optional
	Problems []Problem `json:"problems,omitempty"`

	// Rollout is the state of the newest revision's rollout. The SyncedObjects that Tender generates have none.
	// +structType=atomic
	// +optional
	Rollout *RolloutStatus `json:"rollout,omitempty"`

	// Source is what the hub has read from spec.sourceRef.
	// +structType=atomic
	// +optional
	Source *SourceStatus `json:"source,omitempty"`

	// Conditions are Ready, Applied and RolledOut.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ObservedClusters lets a client tell whether a status was written before or after a change to the Clusters.
type ObservedClusters struct {
	// Hash is opaque. It changes when a Cluster becomes or stops being targeted, is paused or resumed, or changes the values that
	// are substituted for it.
	Hash string `json:"hash"`
	// WatchFilter is the manager's cache.watchFilter. If it is set, only Clusters with that watch-filter label are counted.
	// +optional
	WatchFilter string `json:"watchFilter,omitempty"`
}

// ClusterCounts counts the targeted clusters. Each is in exactly one of the states.
type ClusterCounts struct {
	// Targeted counts the selected clusters on which no other SyncedObject of the release wins.
	Targeted int32 `json:"targeted"`
	// Applied counts the clusters that have reported this content as applied.
	Applied int32 `json:"applied"`
	// Pending counts the connected clusters that have not reported yet.
	Pending int32 `json:"pending"`
	// Offline counts the clusters that are not connected and have not applied this content.
	Offline int32 `json:"offline"`
	// Failed counts the connected clusters that have reported a failure of the release or of their index. Pausing does not clear a
	// failure.
	Failed int32 `json:"failed"`
	// Held counts the clusters, connected or not, that are offered no update and keep what they have.
	Held int32 `json:"held"`
	// Waiting counts those that are not offered this content yet, because of their stage, their window, a dependency, a halt or a rollback.
	// +optional
	Waiting int32 `json:"waiting"`
}

// ProblemState is a ReleaseState, or Offline.
// +kubebuilder:validation:Enum=Failed;Held;Pending;Offline
type ProblemState string

// ProblemOffline is a cluster that is not connected and has not applied the release.
const ProblemOffline ProblemState = "Offline"

// Problem is one cluster where a release is not running.
type Problem struct {
	// Cluster is the Cluster's name.
	Cluster string `json:"cluster"`
	// State is Failed, Held, Pending or Offline.
	State ProblemState `json:"state"`
	// Message explains the state.
	Message string `json:"message"`
}

// SyncedObject delivers Kubernetes objects to the Clusters that it selects.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tso,categories=tender
// +kubebuilder:validation:XValidation:rule="has(self.spec.release) || size(self.metadata.name) <= 56",message="a release's name has at most 56 characters: shorten the name, or set spec.release"
// +kubebuilder:validation:XValidation:rule="(has(self.spec.release) ? self.spec.release : self.metadata.name) == (has(oldSelf.spec.release) ? oldSelf.spec.release : oldSelf.metadata.name)",message="release is immutable: create a SyncedObject for the new release instead"
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Applied",type=string,JSONPath=`.status.conditions[?(@.type=="Applied")].status`
// +kubebuilder:printcolumn:name="Targeted",type=integer,JSONPath=`.status.clusters.targeted`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.clusters.failed`
// +kubebuilder:printcolumn:name="Held",type=integer,JSONPath=`.status.clusters.held`
// +kubebuilder:printcolumn:name="Waiting",type=integer,priority=1,JSONPath=`.status.clusters.waiting`
// +kubebuilder:printcolumn:name="Revision",type=integer,JSONPath=`.status.rollout.revision`
// +kubebuilder:printcolumn:name="Rollout",type=string,JSONPath=`.status.rollout.phase`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Applied")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type SyncedObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is what to deliver, and where.
	Spec SyncedObjectSpec `json:"spec"`
	// Status summarizes what the clusters report.
	// +optional
	Status SyncedObjectStatus `json:"status,omitzero"`
}

// ReleaseName is the release that the object supplies.
func (s *SyncedObject) ReleaseName() string { return cmp.Or(s.Spec.Release, s.Name) }

// IsGenerated reports whether a controller or plugin of Tender keeps the SyncedObject for one Cluster. Such an object has no revisions.
func (s *SyncedObject) IsGenerated() bool {
	return s.Spec.ClusterName != "" && s.Labels[ComponentLabel] != "" && s.Labels[ClusterLabel] != ""
}

// SyncedObjectList is a list of SyncedObjects.
//
// +kubebuilder:object:root=true
type SyncedObjectList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []SyncedObject `json:"items"`
}
