package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The metadata of a SyncedObjectRevision.
const (
	// SyncedObjectLabel names the SyncedObject. A name that is too long for a label is shortened: see [SyncedObjectLabelValue].
	SyncedObjectLabel = Group + "/synced-object"
	// OutcomeLabel is Complete, Failed, Halted or RolledBack. It is absent while the rollout goes on, and if a later edit overtook it.
	OutcomeLabel = Group + "/outcome"
	// StrategyAnnotation names the RolloutStrategy that the revision was created under, for a hub that is restored without statuses.
	// It is empty for a revision that went everywhere at once.
	StrategyAnnotation = Group + "/rollout-strategy"
	// ChangeCauseAnnotation says why the change was made. It is copied from the SyncedObject.
	ChangeCauseAnnotation = "kubernetes.io/change-cause"
	// ChartAnnotation has the name and the version of the Helm chart, with a space between them.
	// For objects that were rendered from one, it is copied from the SyncedObject.
	ChartAnnotation = Group + "/chart"
)

// AuthorAnnotation on a SyncedObject is the hash of its content, a space, and the user who wrote that content. The admission webhook sets it.
const AuthorAnnotation = Group + "/author"

// SyncedObjectRevisionSpec is one version of a SyncedObject's content and selector.
type SyncedObjectRevisionSpec struct {
	// SyncedObject is the name of the SyncedObject.
	// +kubebuilder:validation:MaxLength=253
	SyncedObject string `json:"syncedObject"`

	// Number counts the SyncedObject's revisions from 1.
	// +kubebuilder:validation:Minimum=1
	Number int32 `json:"number"`

	// Hash identifies the content and the selector that the SyncedObject's spec had.
	// +kubebuilder:validation:MaxLength=64
	Hash string `json:"hash"`

	// ContentOf is set if a Secret changed while that spec was rolled back. The content and the selector are then an earlier revision's.
	// +optional
	ContentOf *EarlierContent `json:"contentOf,omitempty"`

	// Author is the user who made the change. If the admission webhook did not see it, this is the field manager that wrote it.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Author string `json:"author,omitempty"`

	// CreatedAt is when the change was recorded. Unlike the creation timestamp, it survives a backup and restore.
	CreatedAt metav1.Time `json:"createdAt"`

	// ClusterSelector is the SyncedObject's at this revision.
	// +optional
	ClusterSelector *metav1.LabelSelector `json:"clusterSelector,omitempty"`

	// ClusterName is the SyncedObject's at this revision.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClusterName string `json:"clusterName,omitempty"`

	// AllClusters is the SyncedObject's at this revision.
	// +optional
	AllClusters bool `json:"allClusters,omitempty"`

	// Content is the SyncedObject's spec as gzipped JSON in base64, without the fields that always come from the live
	// object: release, priority, paused, deletionPolicy, rolloutStrategy and revisionHistoryLimit.
	// ---
	// It is declared as a plain string, because the API server's CEL cannot read the standard base64 of the format byte.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=string
	Content []byte `json:"content"`
}

// SyncedObjectRevision is an immutable record of one valid change of a SyncedObject. The manager creates and deletes them.
// Manifests may hold Secrets, so reading revisions needs the same trust as reading SyncedObjects.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=tsr
// +kubebuilder:printcolumn:name="SyncedObject",type=string,JSONPath=`.spec.syncedObject`
// +kubebuilder:printcolumn:name="Number",type=integer,JSONPath=`.spec.number`
// +kubebuilder:printcolumn:name="Outcome",type=string,JSONPath=`.metadata.labels.tenderfleet\.io/outcome`
// +kubebuilder:printcolumn:name="Author",type=string,JSONPath=`.spec.author`
// +kubebuilder:printcolumn:name="Cause",type=string,JSONPath=`.metadata.annotations.kubernetes\.io/change-cause`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.spec.createdAt`
type SyncedObjectRevision struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec is the recorded change. It cannot be edited.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a revision is immutable: edit the SyncedObject, or run `tenderctl rollout undo`"
	Spec SyncedObjectRevisionSpec `json:"spec"`

	// Secrets has a keyed hash of each shared Secret, by name. It is empty for one that is not staged.
	// The manager sets it once on a revision that lacks it.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="a revision is immutable: edit the Secret"
	// +optional
	Secrets SecretHashes `json:"secrets,omitzero"`
}

// ContentHash identifies the content and the selector that the revision delivers.
func (r *SyncedObjectRevision) ContentHash() string {
	if r.Spec.ContentOf != nil {
		return r.Spec.ContentOf.Hash
	}
	return r.Spec.Hash
}

// Outcome is how the revision's rollout ended, or empty.
func (r *SyncedObjectRevision) Outcome() RolloutPhase { return RolloutPhase(r.Labels[OutcomeLabel]) }

// SyncedObjectRevisionList is a list of SyncedObjectRevisions.
//
// +kubebuilder:object:root=true
type SyncedObjectRevisionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []SyncedObjectRevision `json:"items"`
}
